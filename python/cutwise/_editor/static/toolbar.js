// The edits of a column that have no place in its chart or its table.

import { button, field, html, menu } from "./dom.js";

const TRENDS = [
  ["ascending", "rising"],
  ["descending", "falling"],
  ["auto", "rising or falling"],
  ["peak", "peak"],
  ["valley", "valley"],
  ["unimodal", "at most one turn"],
];

export function merge(store) {
  if (store.selected.size > 1) store.edit({ action: "merge", codes: [...store.selected] });
}

function trendMenu(store, view) {
  const choose = (trend) => store.edit({ action: "trend", trend });
  const options = view.keeps_trend
    ? [[null, "none"], ...TRENDS].map(([trend, text]) => [trend, `Trend: ${text}`])
    : [[null, "Merge to a trend…"], ...TRENDS];
  return menu("trend", `Trend of the ${view.rate.name}`, options, view.trend, choose);
}

function roundMenu(store) {
  const options = [1, 2, 3, 4].map((n) => [n, `to ${n} ${n === 1 ? "digit" : "digits"}`]);
  const choose = (digits) => digits && store.edit({ action: "round", digits });
  return menu("round", "Round the cuts", [[null, "Round…"], ...options], null, choose);
}

export function outputMenu(store, view) {
  const options = view.outputs.map((label, output) => [output, `Class: ${label}`]);
  const choose = (output) => store.look({ output });
  return options.length > 0 && menu("output", "Class shown", options, store.focus.output, choose);
}

export function toolbar({ store }) {
  const { view } = store.state;
  const isCut = view.kind === "intervals";
  const add = (text) => text.trim() && store.edit({ action: "add", text });
  const scales = [
    ["linear", "Axis: linear"],
    ["rank", "Axis: by rank"],
  ];
  const search = {
    placeholder: "Find a level",
    oninput: (event) => store.look({ search: event.target.value }),
  };
  return html(
    "div",
    { class: "cw-toolbar" },
    isCut && field("add", "Add a cut at", "", add, { placeholder: "Add a cut at…" }),
    !isCut && field("search", "Find a level", store.focus.search, () => {}, search),
    button("merge", "Merge", () => merge(store), {
      disabled: store.selected.size < 2,
      title: "Merge the ticked bins (M)",
    }),
    isCut && !view.is_time && roundMenu(store),
    view.has_trend && trendMenu(store, view),
    view.has_order &&
      button("words", "Name in words", () => store.edit({ action: "words" }), {
        title: "Call the bins low, medium, high, and so on",
      }),
    html("span", { class: "cw-spacer" }),
    outputMenu(store, view),
    isCut &&
      view.scale !== "slots" &&
      menu("scale", "Axis", scales, view.scale, (scale) => store.look({ scale })),
    button("drop", "Drop column", () => store.edit({ action: "drop" }), { class: "cw-danger" }),
  );
}
