// What surrounds a column: the scores, the list of columns, the edits and their code.

import { button, classes, html } from "./dom.js";

function change(found) {
  const direction = ["is-worse", "is-same", "is-better"][found.sign + 1];
  return html("span", { class: `cw-change ${direction}` }, found.text);
}

export function tiles(figures, isStale) {
  const tile = (figure) =>
    html(
      "div",
      { class: "cw-tile" },
      html("small", {}, `${figure.name}, ${figure.rows}`),
      html("b", {}, figure.text),
      figure.change && change(figure.change),
      html(
        "small",
        {},
        figure.total?.sign && figure.total.text !== figure.change?.text
          ? `${figure.total.text} in all`
          : "\u00a0",
      ),
    );
  return html("div", { class: classes("cw-tiles", isStale && "is-stale") }, figures.map(tile));
}

export function header({ store }) {
  const { history, title, rows } = store.state;
  const { saved, unsaved } = store.file;
  return html(
    "header",
    { class: "cw-header" },
    html(
      "div",
      { class: "cw-title" },
      html("b", {}, title),
      html("small", {}, rows),
      saved && html("small", { class: "cw-saved", title: saved }, `Saved to ${saved}`),
    ),
    tiles(store.shown.scores, store.shown.isStale),
    html(
      "div",
      { class: "cw-actions" },
      button("undo", "Undo", () => store.travel("undo"), {
        disabled: !history.some((step) => step.is_done),
        title: "Ctrl+Z",
      }),
      button("redo", "Redo", () => store.travel("redo"), {
        disabled: history.every((step) => step.is_done),
        title: "Ctrl+Shift+Z",
      }),
      (saved || unsaved) && button("finish", "Finish", () => store.finish(), { class: "cw-main" }),
    ),
  );
}

export function columnList(context) {
  const { store } = context;
  const { entries, view } = store.state;
  const look = (index) => store.look({ columns: entries[index].columns });
  const keyOf = (entry) => `column ${JSON.stringify(entry.columns)}`;
  const item = (entry, index) => {
    const isShown = keyOf(entry) === keyOf(view);
    const onkeydown = (event) => {
      const next = index + { ArrowUp: -1, ArrowDown: 1 }[event.key];
      if (!entries[next]) return;
      event.preventDefault();
      event.currentTarget.parentNode.querySelectorAll("button")[next].focus();
      look(next);
    };
    const meter = html("i", { style: { width: `${100 * entry.importance}%` } });
    const content = [
      html("bdi", {}, entry.name),
      entry.edits > 0 && html("span", { class: "cw-badge", title: "Edits" }, entry.edits),
      !entry.reason && html("span", { class: "cw-meter" }, meter),
    ];
    return [
      entry.reason && !entries[index - 1]?.reason && html("h4", {}, "Left out"),
      button(keyOf(entry), content, () => look(index), {
        class: classes("cw-column", entry.reason && "is-idle"),
        title: entry.reason ? `${entry.name}: ${entry.reason}` : entry.name,
        "aria-current": isShown && "true",
        tabindex: isShown ? 0 : -1,
        onkeydown,
      }),
    ];
  };
  return html(
    "nav",
    { class: "cw-columns cw-scrolls", "data-key": "columns", "aria-label": "Columns" },
    html("h4", {}, "By importance"),
    entries.map(item),
  );
}

export function codeBlock(code) {
  return html("pre", { class: "cw-code", tabindex: 0, "data-key": "code" }, code);
}

export function footer({ store }) {
  const { history, code } = store.state;
  if (!history.length) return null;
  const toggle = () => {
    store.isCodeShown = !store.isCodeShown;
    store.onchange();
  };
  const step = ({ column, text, scores, is_done }) =>
    html(
      "li",
      { class: !is_done && "is-undone" },
      html("span", {}, html("b", {}, html("bdi", {}, column)), " ", text),
      scores.map(
        (score) =>
          score.change &&
          html("span", { title: `${score.name}, ${score.rows}` }, change(score.change)),
      ),
    );
  const label = store.isCodeShown ? "Show the list" : "Show as Python";
  return html(
    "footer",
    { class: "cw-footer" },
    html(
      "div",
      {},
      html("h4", {}, "Edits"),
      button("as code", label, toggle, { class: "cw-quiet" }),
      html("span", { class: "cw-spacer" }),
      !store.isCodeShown && store.state.scores.map((score) => html("small", {}, score.rows)),
    ),
    store.isCodeShown
      ? codeBlock(code)
      : html("ol", { class: "cw-scrolls", "data-key": "history" }, history.map(step).reverse()),
  );
}
