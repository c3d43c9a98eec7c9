// One column's chart: its terms, its rates, any fuzzy sets and its histogram, under its cuts.

import { handles, placeOf } from "./cuts.js";
import { shortened, svg } from "./dom.js";
import { estimatePanel, setsPanel, weightPanel } from "./panels.js";

const LEFT = 52;
const ASIDE_WIDTH = 64;
const GAP = 28;

/** Where each bin begins and ends. Missing and special values stand apart, on the right. */
function layoutOf(view, width) {
  const bins = view.bins.filter((bin) => !bin.is_aside);
  const apart = view.bins.filter((bin) => bin.is_aside && bin.share > 0);
  const slot = Math.min(ASIDE_WIDTH, width / 3 / apart.length);
  const end = width - 4;
  const right = end - (apart.length ? slot * apart.length + 10 : 0);
  const x = (place) => LEFT + place * (right - LEFT);
  const isCut = view.kind === "intervals";
  const ends = bins.map((bin, code) => (isCut ? (bin.cut?.at ?? 1) : (code + 1) / bins.length));
  const inset = isCut ? 0 : Math.min(10, (right - LEFT) / bins.length / 8);
  const spans = new Map(
    ends.map((at, code) => [code, [x(ends[code - 1] ?? 0) + inset, x(at) - inset]]),
  );
  for (const [index, bin] of apart.entries()) {
    const from = right + 10 + index * slot;
    spans.set(bin.code, [from + slot / 10, from + slot - slot / 10]);
  }
  return { width, left: LEFT, right, end, x, spans };
}

function labels(view, layout, y) {
  const found = [];
  let reached = -Infinity;
  for (const { at, text } of view.ticks ?? []) {
    const half = 3.3 * text.length;
    const x = layout.x(at);
    if (x - half < reached + 8 || x + half > layout.right + 12) continue;
    reached = x + half;
    found.push(svg("text", { class: "cw-x", x, y }, text));
  }
  for (const bin of view.bins) {
    if (!layout.spans.has(bin.code) || (view.ticks && !bin.is_aside)) continue;
    const [from, to] = layout.spans.get(bin.code);
    const text = bin.name ?? bin.label;
    const short = shortened(text, Math.floor((to - from + 12) / 6.2));
    found.push(
      svg("text", { class: "cw-x", x: (from + to) / 2, y }, short, svg("title", {}, text)),
    );
  }
  return found;
}

export function chart(context, width) {
  const { store, root } = context;
  const { view, isStale } = store.shown;
  const layout = layoutOf(view, width);
  const isCut = view.kind === "intervals";
  const start = isCut ? 48 : 0;
  const panels = [];
  let bottom = start;
  const add = (height, panel) => {
    panels.push(panel(bottom + GAP, height));
    bottom += GAP + height;
  };
  for (const key of ["term", "rate"]) {
    if (!view.bins.some((bin) => bin[key] && layout.spans.has(bin.code))) continue;
    const isOld = isStale && key === "term";
    add(118, (...box) => estimatePanel(key, view, store.state.view, layout, ...box, isOld));
  }
  if (view.curves) add(56, (...box) => setsPanel(view, layout, ...box));
  add(panels.length ? 56 : 150, (...box) => weightPanel(view, layout, ...box));

  const shaded = [...store.selected].filter((code) => layout.spans.has(code));
  const ondblclick = (event) => {
    const at = placeOf(event, root, layout);
    if (isCut && at > 0 && at < 1) store.edit({ action: "add", at });
  };
  const height = bottom + 24;
  return svg(
    "svg",
    {
      class: "cw-chart",
      viewBox: `0 0 ${width} ${height}`,
      role: "group",
      "aria-label": `Chart of ${view.name}`,
      ondblclick,
    },
    shaded.map((code) => {
      const [from, to] = layout.spans.get(code);
      const box = { x: from, width: to - from, y: start, height: bottom - start };
      return svg("rect", { class: "cw-selected", ...box });
    }),
    // The cuts cross the bars, but not the numbers of the other panels.
    panels.at(-1),
    isCut && handles(context, view, layout, bottom),
    svg("g", { class: "cw-panels" }, panels.slice(0, -1)),
    labels(view, layout, bottom + 16),
  );
}
