// Places the unit graph's boxes and lines. What is built first is at the top. No box shrinks to fit: a level that is
// too wide for the page takes more rows, and a line that passes a row goes between its boxes.

const ROOMY = { narrowest: 140, widest: 210, height: 54, across: 16, down: 32 };
const DENSE = { narrowest: 98, widest: 170, height: 30, across: 12, down: 26 };
const MOST_ROOMY_UNITS = 12;

export function layOut(units, width) {
  const size = units.length > MOST_ROOMY_UNITS ? DENSE : ROOMY;
  const fitting = Math.max(1, Math.floor(width / (size.narrowest + size.across)));
  const rows = arranged(units, fitting);
  const pitch = Math.min(size.widest + size.across, width / Math.max(...rows.map((row) => row.length)));
  const boxes = rows.map((row, down) =>
    row.map((unit, across) => ({
      id: unit.id,
      row: down,
      x: width / 2 + (across - (row.length - 1) / 2) * pitch,
      y: down * (size.height + size.down),
      bottom: down * (size.height + size.down) + size.height,
    })),
  );
  const byId = new Map(boxes.flat().map((box) => [box.id, box]));
  return {
    isDense: size === DENSE,
    height: rows.length * (size.height + size.down) - size.down,
    box: { width: pitch - size.across, height: size.height },
    boxes: boxes.flat(),
    lines: links(units).map((link) => ({
      ...link,
      points: route(byId.get(link.from), byId.get(link.to), boxes, pitch),
    })),
  };
}

/** Finds, for each unit, all that it depends on, directly or not. */
export function ancestry(units) {
  const needs = new Map(units.map((unit) => [unit.id, unit.depends_on]));
  const found = new Map();
  const of = (id) => {
    if (!found.has(id)) found.set(id, new Set(needs.get(id).flatMap((need) => [need, ...of(need)])));
    return found.get(id);
  };
  units.forEach((unit) => of(unit.id));
  return found;
}

function links(units) {
  const above = ancestry(units);
  return units.flatMap(({ id, depends_on }) =>
    [...new Set(depends_on)].map((need) => ({
      from: need,
      to: id,
      implied: depends_on.some((other) => above.get(other).has(need)),
    })),
  );
}

function levels(units) {
  const found = [];
  const placed = new Set();
  while (placed.size < units.length) {
    const ready = units.filter((unit) => !placed.has(unit.id) && unit.depends_on.every((need) => placed.has(need)));
    ready.forEach((unit) => placed.add(unit.id));
    found.push(ready);
  }
  return found;
}

// Each unit goes as near as it can to below those that it depends on.
function arranged(units, fitting) {
  const across = new Map();
  const pull = (unit) => unit.depends_on.reduce((sum, need) => sum + across.get(need) / unit.depends_on.length, 0);
  return levels(units).flatMap((level) => {
    const count = Math.ceil(level.length / fitting);
    const sorted = level.toSorted((a, b) => pull(a) - pull(b));
    const rows = Array.from({ length: count }, (_, row) => sorted.filter((_, index) => index % count === row));
    for (const row of rows) row.forEach((unit, index) => across.set(unit.id, index - (row.length - 1) / 2));
    return rows;
  });
}

function route(from, to, rows, pitch) {
  const passed = rows.slice(from.row + 1, to.row).flatMap((row) => {
    const aim = from.x + ((to.x - from.x) * (row[0].row - from.row)) / (to.row - from.row);
    const inTheWay = row.find((box) => Math.abs(box.x - aim) < pitch / 2);
    const x = inTheWay ? inTheWay.x + (aim < inTheWay.x ? -pitch : pitch) / 2 : aim;
    return [
      [x, row[0].y],
      [x, row[0].bottom],
    ];
  });
  return [[from.x, from.bottom], ...passed, [to.x, to.y]];
}

export function curve([first, ...points]) {
  const bends = points.map(([x, y], index) => {
    const [lastX, lastY] = points[index - 1] ?? first;
    return `C${lastX} ${(lastY + y) / 2} ${x} ${(lastY + y) / 2} ${x} ${y}`;
  });
  return `M${first.join(" ")}${bends.join("")}`;
}
