// The panels of a column's chart, which share their horizontal layout.

import { capitalized, classes, svg } from "./dom.js";

function ticksFor(low, high) {
  const rough = (high - low) / 5.5;
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * [1, 2, 5, 10].find((factor) => unit * factor >= rough);
  const first = Math.ceil(low / step);
  const count = Math.floor(high / step) - first + 1;
  return Array.from({ length: count }, (_, index) => (first + index) * step);
}

function tickText(value, isShare) {
  const number = Number((isShare ? 100 * value : value).toPrecision(10));
  const notation = Math.abs(number) >= 1e5 ? "compact" : "standard";
  const text = number.toLocaleString("en", { notation, maximumSignificantDigits: 6 });
  return text.replace("-", "−") + (isShare ? "%" : "");
}

/** It has room for every value, but a very wide interval may run off it. */
function rangeOf(estimates, isShare) {
  const values = estimates.map((estimate) => estimate.value);
  let [low, high] = [Math.min(...values), Math.max(...values)];
  const reach = (high - low) / 3 || Math.abs(high) / 2 || 1;
  const ends = estimates.flatMap((estimate) => [estimate.low ?? low, estimate.high ?? high]);
  low = Math.max(Math.min(...ends), low - reach) - reach / 5;
  high = Math.min(Math.max(...ends), high + reach) + reach / 2;
  return isShare ? [Math.max(low < reach ? 0 : low, 0), Math.min(high, 1.15)] : [low, high];
}

function caption(layout, top, text) {
  return svg("text", { class: "cw-caption", x: layout.left, y: top - 7 }, text);
}

function path(points) {
  return points.map(([x, y], index) => `${index ? "L" : "M"}${x},${y}`).join("");
}

function step(estimate, [from, to], y) {
  const width = Math.max(to - from, 0);
  const level = y(estimate.value);
  const hasRoom = width > 6.5 * estimate.text.length + 2;
  return [
    "low" in estimate &&
      svg("rect", {
        class: "cw-band",
        x: from,
        width,
        y: y(estimate.high),
        height: y(estimate.low) - y(estimate.high),
      }),
    svg("line", { class: "cw-step", x1: from, x2: to, y1: level, y2: level }),
    hasRoom && svg("text", { class: "cw-value", x: (from + to) / 2, y: level - 6 }, estimate.text),
  ];
}

function brokenLine({ at, term: [values, lows, highs] }, layout, y) {
  const points = (line) => line.map((value, index) => [layout.x(at[index]), y(value)]);
  const outline = [...points(highs), ...points(lows).reverse()];
  return [
    !lows.includes(null) && svg("path", { class: "cw-band", d: `${path(outline)}Z` }),
    svg("path", { class: "cw-step", d: path(points(values)) }),
  ];
}

function fineRates({ edges, shares, rates }, layout, y, [low, high]) {
  const greatest = Math.max(...shares);
  return rates.map(
    (rate, index) =>
      rate !== null &&
      rate >= low &&
      rate <= high &&
      svg("circle", {
        class: "cw-dot",
        cx: layout.x((edges[index] + edges[index + 1]) / 2),
        cy: y(rate),
        r: 1 + 2 * Math.sqrt(shares[index] / greatest),
      }),
  );
}

/** The key is "rate" or "term". The scale has the settled view too, so a drag seldom moves it. */
export function estimatePanel(key, view, settled, layout, top, height, isStale) {
  const isShare = view[key].is_share;
  const drawn = view.bins.filter((bin) => bin[key] && layout.spans.has(bin.code));
  const earlier = settled.bins.filter((bin) => bin[key] && layout.spans.has(bin.code));
  let range = rangeOf(
    (earlier.length ? earlier : drawn).map((bin) => bin[key]),
    isShare,
  );
  if (drawn.some((bin) => bin[key].value < range[0] || bin[key].value > range[1])) {
    range = rangeOf(
      [...earlier, ...drawn].map((bin) => bin[key]),
      isShare,
    );
  }
  const [low, high] = range;
  const y = (value) => top + height * Math.min(Math.max((high - value) / (high - low), 0), 1);
  const isLine = key === "term" && view.curves?.term;
  const hasIntervals = drawn.some((bin) => "low" in bin[key]);
  return svg(
    "g",
    { class: classes(`cw-${key}`, isStale && "is-stale") },
    caption(
      layout,
      top,
      capitalized(view[key].name) + (hasIntervals ? ", with 95% intervals" : ""),
    ),
    ticksFor(low, high).map((tick) => [
      svg("line", { class: "cw-grid", x1: layout.left, x2: layout.end, y1: y(tick), y2: y(tick) }),
      svg("text", { class: "cw-y", x: layout.left - 8, y: y(tick) + 4 }, tickText(tick, isShare)),
    ]),
    key === "rate" && view.bars && fineRates(view.bars, layout, y, range),
    isLine && brokenLine(view.curves, layout, y),
    drawn.map((bin) => (!isLine || bin.is_aside) && step(bin[key], layout.spans.get(bin.code), y)),
  );
}

export function setsPanel({ curves }, layout, top, height) {
  const lines = curves.sets.map((degrees, index) => {
    const points = degrees.map((degree, at) => [
      layout.x(curves.at[at]),
      top + height * (1 - degree),
    ]);
    const isNearSet = (at) => [-1, 0, 1].some((side) => degrees[at + side] > 0);
    const floor = [layout.right, layout.left].map((x) => [x, top + height]);
    return svg(
      "g",
      { class: index % 2 ? "cw-term" : "cw-rate" },
      svg("path", { class: "cw-band", d: `${path([...points, ...floor])}Z` }),
      svg("path", { class: "cw-curve", d: path(points.filter((_, at) => isNearSet(at))) }),
    );
  });
  const ends = [0, 1].map((degree) =>
    svg("text", { class: "cw-y", x: layout.left - 8, y: top + height * (1 - degree) + 4 }, degree),
  );
  return svg("g", {}, caption(layout, top, "Fuzzy sets"), ends, lines);
}

/** The fine histogram. What is not along the axis has a bar for its whole share. */
export function weightPanel(view, layout, top, height) {
  const bar = (from, to, part, name = "cw-bar") =>
    svg("rect", {
      class: name,
      x: from,
      width: Math.max(to - from, 0.5),
      y: top + height * (1 - part),
      height: height * part,
    });
  const whole = view.bins.filter(
    (bin) => layout.spans.has(bin.code) && (bin.is_aside || !view.bars),
  );
  const greatest = Math.max(...view.bins.map((bin) => bin.share));
  const bars = whole.map((bin) => {
    const [from, to] = layout.spans.get(bin.code);
    const part = (0.78 * bin.share) / greatest;
    const label = { class: "cw-x", x: (from + to) / 2, y: top + height * (1 - part) - 4 };
    return [bar(from, to, part), to - from > 34 && svg("text", label, bin.share_text)];
  });
  if (view.bars) {
    const { edges, shares } = view.bars;
    const tallest = Math.max(...shares) || 1;
    for (const [index, share] of shares.entries()) {
      const [from, to] = [layout.x(edges[index]), layout.x(edges[index + 1])];
      const gap = Math.min(Math.max((to - from) / 12, 0.5), 4);
      if (share) bars.push(bar(from + gap, to - gap, Math.max(share / tallest, 0.015)));
    }
  }
  const floor = { x1: layout.left, x2: layout.end, y1: top + height, y2: top + height };
  return svg(
    "g",
    {},
    caption(layout, top, capitalized(view.weight)),
    bars,
    svg("line", { class: "cw-floor", ...floor }),
  );
}
