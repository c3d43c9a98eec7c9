// The handles of the cuts, for the pointer and for the keyboard.

import { classes, follow, svg } from "./dom.js";

const ARROWS = { ArrowLeft: -1, ArrowRight: 1, ArrowDown: -1, ArrowUp: 1 };

/** The chart is looked up each time, since a drag draws it anew. */
export function placeOf(event, root, layout) {
  const box = root.querySelector(".cw-chart").getBoundingClientRect();
  const x = ((event.clientX - box.left) * layout.width) / box.width;
  return (x - layout.left) / (layout.right - layout.left);
}

function drag(press, { store, root }, layout, cut, start) {
  if (press.button) return;
  // A cut does not jump to the point at which its handle was taken.
  const offset = start - placeOf(press, root, layout);
  const moveTo = (event) => ({ action: "move", cut, at: placeOf(event, root, layout) + offset });
  follow(press, {
    onmove: (event) => store.propose(moveTo(event)),
    ondrop: (event) => store.edit(moveTo(event)),
    oncancel: () => store.cancel(),
  });
}

function press(event, { store }, cut) {
  const pending = store.gesture?.cut === cut && "steps" in store.gesture ? store.gesture : null;
  if (event.key in ARROWS) {
    const steps = (pending?.steps ?? 0) + ARROWS[event.key] * (event.shiftKey ? 5 : 1);
    store.propose({ action: "move", cut, steps });
  } else if (event.key === "Delete" || event.key === "Backspace") {
    store.edit({ action: "remove", cut });
  } else if (pending && (event.key === "Enter" || event.key === "Tab")) {
    store.edit(pending);
  } else if (event.key === "Escape") {
    store.cancel();
  } else {
    return;
  }
  if (event.key !== "Tab") event.preventDefault();
}

export function handles(context, view, layout, bottom) {
  const cuts = view.bins.filter((bin) => bin.cut).map((bin) => bin.cut);
  const moving = context.store.gesture?.cut;
  // Labels take turns on two lines. One that finds no room is a bare knob until it is pointed at.
  const reached = [-Infinity, -Infinity];
  const labels = cuts.map(({ at, text }) => {
    const x = layout.x(at);
    const width = 6.8 * text.length + 16;
    const middle = Math.min(Math.max(x, width / 2 + 1), layout.width - width / 2 - 1);
    const line = reached.findIndex((end) => end < middle - width / 2 - 2);
    if (line >= 0) reached[line] = middle + width / 2;
    return { x, width, middle, line };
  });
  return cuts.map(({ at, text }, cut) => {
    const { x, width, middle, line } = labels[cut];
    const top = line === 1 ? 2 : 24;
    // The line from an upper label passes behind a lower one.
    const isBehind = (other) => other.line === 0 && Math.abs(other.middle - x) < other.width / 2;
    const start = labels.some(isBehind) ? 43 : top + 19;
    return svg(
      "g",
      {
        class: classes("cw-cut", line < 0 && "is-crowded", moving === cut && "is-moving"),
        "data-key": `cut ${cut}`,
        tabindex: 0,
        role: "slider",
        "aria-label": `Cut ${cut + 1} of ${view.name}`,
        "aria-valuenow": Math.round(100 * at),
        "aria-valuetext": text,
        onpointerdown: (event) => drag(event, context, layout, cut, at),
        onkeydown: (event) => press(event, context, cut),
        ondblclick: (event) => {
          event.stopPropagation();
          context.store.edit({ action: "remove", cut });
        },
      },
      svg("rect", { class: "cw-grip", x: x - 6, width: 12, y: 43, height: bottom - 43 }),
      svg("line", { x1: x, x2: x, y1: start, y2: bottom }),
      svg("circle", { cx: x, cy: 47, r: 3 }),
      svg("rect", { class: "cw-pill", x: middle - width / 2, width, y: top, height: 19, rx: 9.5 }),
      svg("text", { x: middle, y: top + 13.5 }, text),
    );
  });
}
