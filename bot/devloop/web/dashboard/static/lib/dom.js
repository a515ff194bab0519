// Views describe a page with `h`, and `patch` makes the document match. An element that is still wanted is kept, and
// with it whatever a person did there: focus, typing, selection, scrolling, opening. Strings only ever become text,
// but for the prop `html`.

const SVG = "http://www.w3.org/2000/svg";
const TERMINAL_CODE = /\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(\x07|\x1b\\)|\(B)/g;
const OWN_PROPS = ["key", "drawn", "follow", "still"];
const described = new WeakMap();

/**
 * Describes an element, as in `h("a.big", {href}, "text")`.
 * A `key` names an item of a list; `on…` listens; `drawn` is told of each patch;
 * `follow` keeps the end in view, unless the reader has scrolled away from it.
 * While `still` stays the same, the children are left as they are; as a function they are not even described.
 * `html` stands in for children, and is only for Markdown that the server has rendered and cleaned.
 */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const hasProps = rest[0]?.constructor === Object;
  const props = { ...(hasProps ? rest.shift() : {}) };
  props.class = [...classes, props.class].filter(Boolean).join(" ") || undefined;
  return new Described(tag, props, rest);
}

class Described {
  constructor(tag, props, children) {
    Object.assign(this, { tag, props, children });
  }
}

export function patch(parent, children) {
  const wanted = new Map(keyed(children));
  const kept = new Map();
  for (const node of [...parent.childNodes]) {
    const key = described.get(node)?.key;
    if (wanted.has(key)) kept.set(key, node);
    else node.remove();
  }
  let next = parent.firstChild;
  for (const [key, child] of wanted) {
    const node = kept.get(key) ?? create(child, parent);
    // Moving an element takes its focus, so there the neighbours move instead.
    if (node === next || node.contains(document.activeElement)) next = node.nextSibling;
    else parent.insertBefore(node, next);
    update(node, key, child);
  }
}

// A child with no key is known by its place, which a neighbour that comes or goes doesn't change.
function* keyed(child, place = "") {
  if (Array.isArray(child)) for (const [index, each] of child.entries()) yield* keyed(each, `${place}/${index}`);
  else if (typeof child === "function") yield* keyed(child(), place);
  else if (child instanceof Described) yield [`${child.tag} ${child.props.key ?? place}`, child];
  else if (child || child === 0) yield [place, String(child).replace(TERMINAL_CODE, "")];
}

function create(child, parent) {
  if (typeof child === "string") return document.createTextNode("");
  const isDrawing = child.tag === "svg" || parent.namespaceURI === SVG;
  return isDrawing ? document.createElementNS(SVG, child.tag) : document.createElement(child.tag);
}

function update(node, key, child) {
  const before = described.get(node)?.props;
  described.set(node, { key, props: child.props });
  if (typeof child === "string") return setText(node, child);
  for (const name of Object.keys({ ...before, ...child.props })) {
    if (child.props[name] !== before?.[name]) setProp(node, name, child.props[name], !before);
  }
  if (child.props.follow) followEnd(node);
  const { still, html } = child.props;
  if (!html && (still === undefined || still !== before?.still)) patch(node, child.children);
  child.props.drawn?.(node, !before);
}

function followEnd(node) {
  const height = node.scrollHeight;
  if (height - node.scrollTop - node.clientHeight > 24) return;
  queueMicrotask(() => node.scrollHeight === height || node.scrollTo(0, node.scrollHeight)); // once the patch is done
}

function setText(node, text) {
  if (!text.startsWith(node.data)) node.data = text;
  else if (text !== node.data) node.appendData(text.slice(node.length)); // which keeps a selection
}

function setProp(node, name, value, isNew) {
  if (OWN_PROPS.includes(name)) return;
  if (name === "open" && !isNew) return; // from then on, that is the reader's to say
  if (name === "html") node.innerHTML = value;
  else if (name.startsWith("on")) node[name] = value;
  else if (name === "style") for (const pair of Object.entries(value ?? {})) node.style.setProperty(...pair);
  else if (name.startsWith("aria-") && value != null) node.setAttribute(name, value);
  else if (value == null || value === false) node.removeAttribute(name);
  else node.setAttribute(name, value === true ? "" : value);
}
