// Draws the unit graph. Its boxes are links, in build order; the lines are drawn behind them.

import { h } from "../lib/dom.js";
import { ancestry, curve, layOut } from "../lib/layout.js";
import { redraw } from "../lib/screen.js";
import { UNIT, unitStanding } from "../lib/words.js";
import { icon } from "./parts.js";

let width = 800;
let pointedAt;

export function graph(project, detail) {
  const { isDense, height, box, boxes, lines } = layOut(detail.units, width);
  const units = new Map(detail.units.map((unit) => [unit.id, unit]));
  const above = ancestry(detail.units);
  const isAside = (id) =>
    units.has(pointedAt) && id !== pointedAt && !above.get(pointedAt).has(id) && !above.get(id).has(pointedAt);
  const line = ({ from, to, implied, points }) => {
    const isLit = from === pointedAt || to === pointedAt;
    const look = isLit ? "lit" : isAside(from) || isAside(to) ? "aside" : "";
    return (isLit || !implied) && h("path", { key: `${from} ${to}`, class: look, d: curve(points) });
  };
  const node = ({ id, x, y }) => {
    const style = { left: `${x - box.width / 2}px`, top: `${y}px`, width: `${box.width}px`, height: `${box.height}px` };
    return unitBox(project, detail, units.get(id), { style, "data-aside": isAside(id) });
  };
  return h(
    "div.graph",
    { class: isDense && "dense", style: { height: `${height}px` }, drawn: measure },
    h("svg", { width, height, "aria-hidden": true }, lines.map(line)),
    boxes.map(node),
  );
}

function unitBox(project, detail, unit, props) {
  const [label, tone] = unitStanding(unit, detail);
  const attempt =
    unit.retries > 0 &&
    ["coding", "testing", "failed"].includes(unit.status) &&
    ` · try ${unit.retries + 1}/${unit.retry_budget}`;
  const [enter, leave] = [() => pointAt(unit.id), () => pointAt(undefined)];
  const pointing = { onpointerenter: enter, onfocus: enter, onpointerleave: leave, onblur: leave, onclick: leave };
  return h(
    "a.unit",
    {
      key: unit.id,
      class: tone,
      href: project.href("units", unit.id),
      title: `${unit.id}: ${label}`,
      "data-status": unit.status,
      ...pointing,
      ...props,
    },
    icon(tone),
    h("strong", unit.id),
    h("span.state", label, attempt, unit.id === detail.entry && !attempt && " · entry"),
    unit.depends_on.length > 0 && h("span.unseen", `Depends on ${unit.depends_on.join(", ")}`),
  );
}

export function tally(detail) {
  const labels = detail.units.map((unit) => unitStanding(unit, detail));
  const part = ([label, tone]) => {
    const count = labels.filter(([each]) => each === label).length;
    return count > 0 && h("span", { key: label, class: tone }, `${count} ${label.toLowerCase()}`);
  };
  const all = new Map([...Object.values(UNIT).toReversed(), ...labels]);
  return h("p.tally", [...all].map(part));
}

function pointAt(id) {
  pointedAt = id;
  redraw();
}

function measure(element) {
  queueMicrotask(() => {
    if (!element.clientWidth || element.clientWidth === width) return;
    width = element.clientWidth;
    redraw();
  });
}
