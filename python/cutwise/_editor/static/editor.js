// The editor, whatever carries its messages. It computes nothing: Python sends every number.

import { chart } from "./chart.js";
import { html, redraw, withKey } from "./dom.js";
import { codeBlock, columnList, footer, header, tiles } from "./frame.js";
import { heatmap } from "./heatmap.js";
import { Store } from "./store.js";
import { table } from "./table.js";
import { followTheme } from "./theme.js";
import { merge, outputMenu, toolbar } from "./toolbar.js";

const HINTS = {
  intervals:
    "Drag a cut, or move it with ← → and Enter. Double-click to add a cut, or on one to remove it.",
  groups: "Drag a level to another group, or move it with ↑ ↓. N gives it a group of its own.",
  pair: "Orange is more risk or a greater amount, and blue less. The grid follows its columns' bins.",
};

function content(context, width) {
  const { store } = context;
  const { view } = store.shown;
  if (view.kind === "note") return [];
  const hint = html("p", { class: "cw-hint" }, HINTS[view.kind]);
  if (view.kind === "pair") return [outputMenu(store, view), heatmap(view, width), hint];
  return [toolbar(context), chart(context, width), hint, table(context)];
}

function main(context, width) {
  const { view } = context.store.shown;
  return html(
    "section",
    { class: "cw-view" },
    html(
      "div",
      { class: "cw-heading" },
      html("div", {}, html("h3", {}, view.name), view.note && html("p", {}, view.note)),
      tiles(view.measures ?? []),
    ),
    content(context, width),
  );
}

function notices({ store }) {
  const dismiss = () => {
    store.error = null;
    if (store.state) store.state.warnings = [];
    store.onchange();
  };
  const errors = [store.file.unsaved, store.error].filter(Boolean);
  const notice = (name) => (text) =>
    html("p", { class: name, role: "alert", title: "Click to close", onclick: dismiss }, text);
  const found = [
    ...errors.map(notice("cw-error")),
    ...(store.state?.warnings ?? []).map(notice("cw-warning")),
  ];
  return html("div", { class: "cw-notices" }, found);
}

function screen(context, width) {
  const { store } = context;
  if (!store.state)
    return [notices(context), html("p", { class: "cw-end" }, "Waiting for Python…")];
  if (store.file.finished) {
    const words = `Saved to ${store.file.saved}. You can close this tab.`;
    return [html("div", { class: "cw-end" }, html("h3", {}, words), codeBlock(store.state.code))];
  }
  const body = html("div", { class: "cw-body" }, columnList(context), main(context, width));
  return [header(context), notices(context), body, footer(context)];
}

function shortcut(event, { store, root }) {
  // A notebook has keys of its own, some of which delete cells.
  event.stopPropagation();
  if (!store.state || event.target.type === "text" || event.altKey) return;
  const key = event.key.toLowerCase();
  if (event.ctrlKey || event.metaKey) {
    if (key !== "z" && key !== "y") return;
    store.travel(key === "y" || event.shiftKey ? "redo" : "undo");
  } else if (event.target.tagName === "SELECT") {
    return;
  } else if (key === "m") {
    merge(store);
  } else if (key === "a") {
    withKey(root, "add")?.focus();
  } else {
    return;
  }
  event.preventDefault();
}

/** `send` takes a request and promises its reply. It returns the store, and a function to end it. */
export function mount(host, send) {
  const root = html("div", {
    class: "cutwise-editor",
    tabindex: -1,
    "data-lm-suppress-shortcuts": "true",
    onkeydown: (event) => shortcut(event, context),
    // A move by the arrow keys that was not confirmed must not look as if it had been made.
    onfocusout: () => store.gesture?.steps && !root.matches(".is-redrawn") && store.cancel(),
  });
  // A live region is only read out if it outlasts the drawing.
  const spoken = html("div", { class: "cutwise-spoken", role: "status" });
  let width = 0;
  const measured = () => Math.max(root.querySelector(".cw-heading")?.clientWidth ?? 0, 320);
  const draw = ({ onlyBusy } = {}) => {
    root.setAttribute("aria-busy", onlyBusy || store.nWaiting > 0);
    if (onlyBusy) return;
    redraw(root, screen(context, width || measured()));
    if (width !== measured()) {
      width = measured();
      redraw(root, screen(context, width));
    }
    const last = store.state?.history.findLast((step) => step.is_done);
    const words = last ? `${last.column}: ${last.text}` : "";
    if (spoken.textContent !== words) spoken.textContent = words;
  };
  const store = new Store(send, draw);
  const context = { store, root };
  host.append(root, spoken);
  const theme = followTheme(root, host);
  const resizing = new ResizeObserver(() => {
    theme.update();
    if (width !== measured()) requestAnimationFrame(() => draw());
  });
  resizing.observe(host);
  draw();
  store.look();
  const end = () => {
    resizing.disconnect();
    theme.stop();
  };
  return { store, end };
}
