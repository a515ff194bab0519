// Shows a version's files, and what it changed in each.

import { h } from "../lib/dom.js";
import { counted, whole } from "../lib/format.js";
import { redraw } from "../lib/screen.js";
import { card, empty, icon, loaded } from "./parts.js";
import { fileDiff, fileText, leftOut, markdown } from "./source.js";

const FEW_FILES = 5;
const MANY_FILES = 40; // past that, the list comes first
const OPEN_FILES = 8;
const OPEN_LINES = 300;
const MOST_ROWS = 500;
const GENERATED = /(^|\/)([^/]*[.-]lock(\.json|\.yaml)?|go\.sum|docs\/(PRD|DESIGN)\.md)$/;

export function filesView(project, _, { tag }, names) {
  const href = (...path) => project.href("versions", tag, "files", ...path);
  const crumb = (name, index) => [" / ", h("a", { href: href(...names.slice(0, index + 1)) }, name)];
  const entry = ({ name, is_folder }) =>
    h("a.row.line.entry", { key: name, href: href(...names, name) }, icon(is_folder ? "folder" : "file"), name);
  // Between slashes, so that the spaces at a name's ends are kept.
  const source = project.fixed(["versions", tag, "files"], { path: `/${names.join("/")}/` });
  const html = source.value?.html;
  const content = (found) =>
    found.kind === "folder"
      ? [h("div", { still: found }, () => found.entries.map(entry)), leftOut(found.left_out, "name")]
      : [found.kind === "link" && h("p.footnote.faint", "This is a symbolic link to:"), fileText(found)];
  const rendered = html && h("div.padded", markdown(html));
  return source.value?.kind === "folder" || !html
    ? [files(), html && card("README.md", null, rendered)]
    : [card("Preview", null, rendered), files()];

  function files() {
    return card("Files", h("p.path", h("a", { href: href() }, "Top"), names.map(crumb)), loaded(source, content));
  }
}

export function changesView(project, detail, { tag, previous_tag }, [wanted]) {
  const since = wanted === "base" ? wanted : "previous";
  const link = (each, title) =>
    h(
      "a",
      { href: project.href("versions", tag, "changes", each), "aria-current": each === since ? "page" : null },
      title,
    );
  const choice =
    previous_tag &&
    h(
      "nav.switch",
      { "aria-label": "Compare" },
      link("previous", "Since the version before"),
      link("base", detail.change ? "Since the base" : "From the start"),
    );
  const changes = project.changes(tag, since);
  const list = (all) => {
    const words = changes.filter.trim().toLowerCase();
    const matching = all.filter(({ path }) => path.toLowerCase().includes(words));
    const oninput = ({ target }) => ((changes.filter = target.value), redraw());
    const drawn = (field, isNew) => isNew && (field.value = changes.filter);
    const total = (name) => all.reduce((sum, file) => sum + file[name], 0);
    changes.opened ??= new Set(all.length > MANY_FILES ? [] : all.filter(isWorthOpening).slice(0, OPEN_FILES));
    return [
      h(
        "div.ends.padded",
        h("p.meta", h("strong", counted(all.length, "file")), counts(total("added"), total("removed"))),
        all.length > FEW_FILES &&
          h("input", { type: "search", placeholder: "Filter", "aria-label": "Filter files", oninput, drawn }),
      ),
      matching.slice(0, MOST_ROWS).map((file) => changedFile(project, { tag, since }, file, changes.opened)),
      matching.length > MOST_ROWS && empty(`${whole(matching.length - MOST_ROWS)} more: find one with the filter.`),
      matching.length === 0 && empty(all.length ? "No file matches." : "No file has changed."),
    ];
  };
  return card("Changes", choice, loaded(changes, list));
}

const isWorthOpening = ({ path, status, added, removed }) =>
  status !== "removed" && added + removed > 0 && added + removed <= OPEN_LINES && !GENERATED.test(path);

function counts(added, removed) {
  return h("span.counts", h("span.good", `+${whole(added)}`), h("span.bad", `−${whole(removed)}`));
}

/** Draws one file's row. Its diff is fetched only once the row is open. */
function changedFile(project, { tag, since }, file, opened) {
  const { path, old_path, status, added, removed, mode } = file;
  const open = opened.has(file);
  const ontoggle = ({ target }) => (opened[target.open ? "add" : "delete"](file), redraw());
  const note = [status === "renamed" ? `was ${old_path}` : status !== "changed" && status, mode && `now ${mode}`];
  return h("details.row.file", { key: path, open, ontoggle, still: open ? undefined : file }, () => [
    h(
      "summary",
      h("span.what", h("code", path), h("span.faint", note.filter(Boolean).join(", "))),
      added === null ? h("span.faint.aside", "not shown") : counts(added, removed),
    ),
    open && loaded(project.fixed(["versions", tag, "diff"], { since, path: `/${path}/` }), fileDiff),
  ]);
}
