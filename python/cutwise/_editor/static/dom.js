// Elements are only ever built here, from text nodes, so a user's name or level cannot be markup.

const SVG = "http://www.w3.org/2000/svg";

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value === null || value === undefined || value === false) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

export function html(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  return filled(document.createElementNS(SVG, tag), attributes, children);
}

export function classes(...names) {
  return names.filter(Boolean).join(" ");
}

/** The key lets the focus find the same control after the next drawing. */
export function button(key, label, onclick, attributes = {}) {
  return html("button", { type: "button", "data-key": key, onclick, ...attributes }, label);
}

/** Each option is a value and its label. */
export function menu(key, label, options, chosen, onchoose) {
  const onchange = (event) => onchoose(options[event.target.selectedIndex][0]);
  // On a closed menu, an arrow key would make an edit of every option that it passes.
  const onkeydown = (event) => {
    if (event.target !== event.currentTarget || !event.key.startsWith("Arrow")) return;
    event.target.showPicker?.();
    if (event.target.showPicker) event.preventDefault();
  };
  return html(
    "select",
    { "data-key": key, "aria-label": label, onchange, onkeydown },
    options.map(([value, text]) => html("option", { selected: value === chosen }, text)),
  );
}

/** Text that takes effect on Enter or on leaving it. Escape puts the old text back. */
export function field(key, label, value, oncommit, attributes = {}) {
  let committed = value;
  const commit = ({ target }) => {
    if (target.value === committed || target.closest(".is-redrawn")) return;
    committed = target.value;
    target.defaultValue = committed;
    oncommit(committed);
  };
  const onkeydown = (event) => {
    if (event.key === "Enter") commit(event);
    if (event.key === "Escape") event.target.value = committed;
  };
  const handlers = { onkeydown, onblur: commit };
  const plain = { type: "text", spellcheck: "false", autocomplete: "off", maxlength: 1000 };
  return html("input", {
    ...plain,
    ...handlers,
    value,
    "data-key": key,
    "aria-label": label,
    ...attributes,
  });
}

export function capitalized(text) {
  return text[0].toUpperCase() + text.slice(1);
}

export function shortened(text, length) {
  const letters = [...text];
  return letters.length > length ? `${letters.slice(0, Math.max(length - 1, 1)).join("")}…` : text;
}

export function withKey(root, key) {
  return [...root.querySelectorAll("[data-key]")].find((element) => element.dataset.key === key);
}

/** Replaces all children, but keeps the focus, any unfinished text, and how far lists are scrolled. */
export function redraw(root, children) {
  const active = root.contains(root.getRootNode().activeElement)
    ? root.getRootNode().activeElement
    : null;
  const scrolled = [...root.querySelectorAll(".cw-scrolls")].map((list) => [
    list.dataset.key,
    list.scrollTop,
    list.scrollLeft,
  ]);
  root.classList.add("is-redrawn");
  root.replaceChildren(...children.filter(Boolean));
  root.classList.remove("is-redrawn");
  for (const [key, top, left] of scrolled) withKey(root, key)?.scrollTo(left, top);
  if (!active) return;
  const next = withKey(root, active.dataset.key);
  (next && !next.disabled ? next : root).focus({ preventScroll: true });
  if (active?.type === "text" && next?.dataset.key === active.dataset.key) {
    if (active.value !== active.defaultValue) next.value = active.value;
    next.setSelectionRange(active.selectionStart, active.selectionEnd);
  }
}

/** Follows a pressed pointer, whichever elements are drawn anew meanwhile. */
export function follow(press, { onmove, ondrop, oncancel }) {
  const stopper = new AbortController();
  const options = { signal: stopper.signal, capture: true };
  let hasMoved = false;
  const ending = (handler) => (event) => {
    stopper.abort();
    if (hasMoved) handler(event);
  };
  const move = (event) => {
    hasMoved ||= Math.hypot(event.clientX - press.clientX, event.clientY - press.clientY) > 2;
    if (hasMoved) onmove(event);
  };
  const cancel = ending(oncancel);
  window.addEventListener("pointermove", move, options);
  window.addEventListener("pointerup", ending(ondrop), options);
  window.addEventListener("pointercancel", cancel, options);
  window.addEventListener("keydown", (event) => event.key === "Escape" && cancel(event), options);
}
