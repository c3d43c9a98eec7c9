// A pair's grid.

import { classes, html, shortened, svg } from "./dom.js";

const HEIGHT = 34;

function described(view, cell, down, across) {
  return [
    `${view.columns[0]}: ${down}`,
    `${view.columns[1]}: ${across}`,
    `${view.term.name}: ${cell.text}${cell.interval ? ` (${cell.interval})` : ""}`,
    `${view.weight}: ${cell.weight}`,
    cell.rate && `${view.rate.name}: ${cell.rate}`,
  ]
    .filter(Boolean)
    .join("\n");
}

export function heatmap(view, available) {
  const longest = (texts) => Math.max(...texts.map((text) => text.length));
  const left = 34 + 6.6 * Math.min(longest(view.down), 24);
  const size = Math.min(Math.max((available - left) / view.across.length, 52), 130);
  const isSlanted = 6.4 * longest(view.across) > size - 4;
  const top = isSlanted ? 36 + 4 * Math.min(longest(view.across), 24) : 48;
  const [right, bottom] = [left + size * view.across.length, top + HEIGHT * view.down.length];
  const label = (text, attributes) =>
    svg("text", attributes, shortened(text, 24), svg("title", {}, text));
  const cells = view.cells.map((cellsOfRow, row) =>
    cellsOfRow.map((cell, column) => {
      const [x, y] = [left + column * size, top + row * HEIGHT];
      const box = { x: x + 1, y: y + 1, width: size - 2, height: HEIGHT - 2, rx: 3 };
      const text = described(view, cell, view.down[row], view.across[column]);
      return svg(
        "g",
        { class: classes("cw-cell", cell.is_empty && "is-empty"), role: "img", "aria-label": text },
        svg("title", {}, text),
        svg("rect", { ...box, class: "cw-ground" }),
        svg("rect", {
          ...box,
          class: cell.tint > 0 ? "cw-more" : "cw-less",
          "fill-opacity": cell.is_empty ? 0 : 0.6 * Math.abs(cell.tint),
        }),
        svg("text", { x: x + size / 2, y: y + HEIGHT / 2 + 4 }, cell.text),
      );
    }),
  );
  const heads = view.across.map((text, column) => {
    const [x, y] = [left + (column + 0.5) * size, top - 8];
    const slant = { class: "cw-slanted", transform: `rotate(32 ${x} ${y})` };
    return label(text, { x, y, ...(isSlanted ? slant : { class: "cw-x" }) });
  });
  const side = `translate(12 ${(top + bottom) / 2}) rotate(-90)`;
  const grid = svg(
    "svg",
    {
      class: "cw-heatmap",
      width: right,
      height: bottom + 4,
      role: "group",
      "aria-label": view.name,
    },
    label(view.columns[1], { class: "cw-axis-name", x: (left + right) / 2, y: 16 }),
    label(view.columns[0], { class: "cw-axis-name", transform: side }),
    heads,
    view.down.map((text, row) =>
      label(text, { class: "cw-y", x: left - 8, y: top + (row + 0.5) * HEIGHT + 4 }),
    ),
    cells,
  );
  return html("div", { class: "cw-scrolls", "data-key": "grid" }, grid);
}
