// Draws a timeline as stacked columns, with each name's share in the legend.

import { capitalized, h, number, percent, sum } from "./dom.js";
import { tone } from "./review.js";

const HOUR = 3_600_000;
const DAY = 24 * HOUR;

export function timelineChart({ start, step, steps, counts }) {
  const series = Object.entries(counts).sort(([a], [b]) => a.localeCompare(b));
  const totals = Array.from({ length: steps }, (_, at) => sum(series.map(([, values]) => values[at])));
  const top = roundedUp(Math.max(...totals));
  const nameOf = (label) => capitalized(label || "no opinion");
  const timeOf = (at) => formatTime(start + at * step, step);

  const column = (_, at) => {
    const present = series.filter(([, values]) => values[at]);
    const title = [timeOf(at), ...present.map(([label, values]) => `${nameOf(label)}: ${number(values[at])}`)];
    const bar = ([label, values]) => h(`span.${tone(label)}`, { style: { height: percent(values[at] / top, 2) } });
    return h("div", { title: title.join("\n") }, present.map(bar));
  };
  const key = ([label, values]) => h(`span.${tone(label)}`, nameOf(label), h("b", percent(sum(values) / sum(totals))));
  const about = `${number(sum(totals))} in all, from ${timeOf(0)} to ${timeOf(steps - 1)}`;
  return h(
    "figure.chart",
    h("figcaption.legend", series.map(key)),
    h(
      "div.scale",
      [top, top / 2, 0].map((value) => h("span", value.toLocaleString("en", { notation: "compact" }))),
    ),
    h("div.columns", { role: "img", "aria-label": about }, totals.map(column)),
    h(
      "div.times",
      [0, Math.floor(steps / 2), steps - 1].map((at) => h("span", timeOf(at))),
    ),
  );
}

/** Returns a round number that is at least the value, and whose half is whole. */
function roundedUp(value) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(value, 1)));
  return [2, 4, 6, 8, 10].map((factor) => factor * unit).find((round) => round >= value);
}

function formatTime(time, step) {
  const [day, hour] = [
    { day: "numeric", month: "short" },
    { hour: "2-digit", minute: "2-digit" },
  ];
  const parts = step >= DAY ? { ...day, timeZone: "UTC" } : step >= HOUR ? { ...day, ...hour } : hour;
  return new Date(time).toLocaleString("en-GB", parts);
}
