// A row for each bin, in which it is chosen for a merge, named, or given its cut as text.

import { button, capitalized, classes, field, html, menu, shortened } from "./dom.js";
import { chips } from "./levels.js";

function titleOf(bin) {
  return shortened(bin.name ?? bin.label, 28);
}

/** Where missing, special or unseen values go. */
function placeMenu(store, view, bin) {
  const hosts = view.bins.filter((other) => other.host === null && other.code !== bin.code);
  const byPolicy = bin.host !== null && !bin.is_placed;
  const options = [
    [null, byPolicy ? `as fitted: with ${titleOf(view.bins[bin.host])}` : "on its own"],
    ...hosts.map((other) => [other.code, `with ${titleOf(other)}`]),
  ];
  const choose = (to) => store.edit({ action: "place", code: bin.code, to });
  const chosen = bin.is_placed ? bin.host : null;
  return menu(`place ${bin.code}`, `Place of ${bin.label}`, options, chosen, choose);
}

function cutCell(store, { code, cut }) {
  const move = (text) => store.edit({ action: "move", cut: code, text });
  const remove = () => store.edit({ action: "remove", cut: code });
  const label = `Remove the cut ${cut.text}`;
  return html(
    "span",
    { class: "cw-cut-cell" },
    field(`typed ${code}`, `Value of cut ${code + 1}`, cut.text, move),
    button(`remove ${code}`, "×", remove, { class: "cw-quiet", title: label, "aria-label": label }),
  );
}

function estimateCell(estimate, isStale) {
  return [
    html("td", { class: classes("cw-number", isStale && "is-stale") }, estimate?.text),
    html("td", { class: classes("cw-beside", isStale && "is-stale") }, estimate?.interval),
  ];
}

function row(context, view, bin, shows) {
  const { store } = context;
  const isHosted = bin.host !== null;
  const onchange = (event) => {
    store.selected[event.target.checked ? "add" : "delete"](bin.code);
    store.onchange();
  };
  const tick = {
    type: "checkbox",
    checked: store.selected.has(bin.code),
    "data-key": `select ${bin.code}`,
    "aria-label": `Select ${bin.label}`,
    onchange,
  };
  const rename = (text) => store.edit({ action: "rename", code: bin.code, text });
  const guests = view.bins.filter((other) => other.host === bin.code);
  const place = bin.is_aside && placeMenu(store, view, bin);
  return html(
    "tr",
    {
      class: classes(tick.checked && "is-selected", (isHosted || !bin.share) && "is-idle"),
      "data-group": bin.levels && bin.code,
    },
    html("td", { class: "cw-tick" }, !isHosted && html("input", tick)),
    html(
      "th",
      { scope: "row" },
      bin.levels ? chips(context, bin) : html("bdi", {}, bin.label),
      guests.map((guest) => html("small", {}, ` + ${guest.label}`)),
      view.kind === "groups" && place,
    ),
    view.kind === "intervals" && html("td", {}, place || (bin.cut && cutCell(store, bin))),
    html(
      "td",
      {},
      !isHosted &&
        field(`name ${bin.code}`, `Name of ${bin.label}`, bin.name ?? "", rename, {
          placeholder: "no name",
        }),
    ),
    html("td", { class: "cw-number" }, bin.weight),
    html("td", { class: "cw-beside" }, !isHosted && bin.share_text),
    shows.rate && estimateCell(bin.rate),
    shows.term && estimateCell(bin.term, store.shown.isStale),
  );
}

export function table(context) {
  const { view } = context.store.shown;
  const shows = { rate: view.rate, term: view.bins.some((bin) => bin.term) };
  const head = (text, beside) => [
    html("th", { scope: "col", class: beside && "cw-number" }, capitalized(text)),
    beside && html("th", { scope: "col", class: "cw-beside" }, beside),
  ];
  const heads = [
    html("td"),
    head(view.kind === "groups" ? "group" : "bin"),
    view.kind === "intervals" && head("ends at"),
    head("name"),
    head(view.weight, "share"),
    shows.rate && head(view.rate.name, "95%"),
    shows.term && head(view.term.name, "95%"),
  ]
    .flat()
    .filter(Boolean);
  const rows = view.bins.map((bin) => row(context, view, bin, shows));
  if (view.kind === "groups") {
    const hint = html("td", { colspan: heads.length - 1 }, "Drop a level here for a new group");
    const fresh = html("tr", { class: "cw-new-group", "data-group": "new" }, html("td"), hint);
    rows.splice(view.bins.filter((bin) => !bin.is_aside).length, 0, fresh);
  }
  return html(
    "div",
    { class: "cw-scrolls", "data-key": "table" },
    html(
      "table",
      { class: `cw-bins is-${view.kind}` },
      html("thead", {}, html("tr", {}, heads)),
      html("tbody", {}, rows),
    ),
  );
}
