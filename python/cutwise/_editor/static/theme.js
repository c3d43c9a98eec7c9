// Notebooks each have their own way to say that they are dark, but all then have light text.

function hasLightText(element) {
  const probe = document.createElement("canvas").getContext("2d");
  probe.fillStyle = getComputedStyle(element).color;
  probe.fillRect(0, 0, 1, 1);
  const [red, green, blue] = probe.getImageData(0, 0, 1, 1).data;
  return 0.3 * red + 0.6 * green + 0.1 * blue > 140;
}

/** Keeps `root` in the theme of `host`. It returns `update`, and a function that stops it. */
export function followTheme(root, host) {
  const update = () => root.classList.toggle("is-dark", hasLightText(host));
  // A theme's styles may load a little after it is announced.
  const soon = () => [0, 300, 1500].map((delay) => setTimeout(update, delay));
  const observer = new MutationObserver(soon);
  observer.observe(document.body, { attributes: true });
  observer.observe(document.documentElement, { attributes: true });
  const scheme = matchMedia("(prefers-color-scheme: dark)");
  scheme.addEventListener("change", soon);
  const stop = () => {
    observer.disconnect();
    scheme.removeEventListener("change", soon);
  };
  return { update, stop };
}
