// The levels of a group, which are dragged to another row or sent there by the arrow keys.

import { follow, html } from "./dom.js";

function rowAt(event, root) {
  const found = root.getRootNode().elementFromPoint(event.clientX, event.clientY);
  const row = found?.closest("[data-group]");
  return row && root.contains(row) ? row : null;
}

function drag(press, { store, root }, level) {
  if (press.button) return;
  const chip = press.currentTarget;
  const mark = (row) => {
    root.querySelector(".is-target")?.classList.remove("is-target");
    row?.classList.add("is-target");
  };
  const putBack = () => {
    mark(null);
    chip.classList.remove("is-lifted");
    chip.style.transform = "";
  };
  follow(press, {
    onmove: (event) => {
      const [right, down] = [event.clientX - press.clientX, event.clientY - press.clientY];
      chip.classList.add("is-lifted");
      chip.style.transform = `translate(${right}px, ${down}px)`;
      mark(rowAt(event, root));
    },
    ondrop: (event) => {
      const group = rowAt(event, root)?.dataset.group;
      putBack();
      if (group) store.edit({ action: "level", level, to: group === "new" ? null : Number(group) });
    },
    oncancel: putBack,
  });
}

function press(event, { store }, level, code) {
  const nGroups = store.state.view.bins.filter((bin) => !bin.is_aside).length;
  const to = { ArrowUp: code - 1, ArrowDown: code + 1, n: nGroups }[event.key];
  if (to === undefined || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  if (to >= 0) store.edit({ action: "level", level, to: to < nGroups ? to : null });
}

export function chips(context, bin) {
  const { rate, weight } = context.store.state.view;
  const chip = (level) =>
    html(
      "button",
      {
        type: "button",
        class: "cw-chip",
        "data-key": `level ${level.text}`,
        title: `${level.text}\n${weight}: ${level.weight}${level.rate ? `, ${rate.name}: ${level.rate}` : ""}`,
        onpointerdown: (event) => drag(event, context, level.index),
        onkeydown: (event) => press(event, context, level.index, bin.code),
      },
      html("bdi", {}, level.text),
      level.rate && html("small", {}, level.rate),
    );
  const more = bin.n_more > 0 && html("small", {}, `${bin.n_more.toLocaleString("en")} more`);
  return html("div", { class: "cw-chips" }, bin.levels.map(chip), more);
}
