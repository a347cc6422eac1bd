// Renders verdict counts and pass rates.

import { h } from "../lib/dom.js";
import { formatNumber, formatPercent, humanizeName } from "../lib/format.js";
import { getTone } from "./components.js";

/** @type {[Api.Verdict, string][]} */
export const VERDICTS = [
  ["passed", "Passed"],
  ["failed", "Failed"],
  ["not_graded", "Not graded"],
  ["waiting", "Waiting"],
];

/** @typedef {{[verdict: string]: number}} VerdictCounts */

/** @param {VerdictCounts} counts */
export const sumCounts = (counts) => Object.values(counts).reduce((sum, count) => sum + count, 0);

/** @param {VerdictCounts} counts */
export const formatVerdictCounts = (counts) =>
  [...VERDICTS.map(([verdict]) => verdict), "pending"]
    .flatMap((name) => (counts[name] ? `${formatNumber(counts[name])} ${humanizeName(name)}` : []))
    .join(", ");

/** Renders a stacked progress bar with one segment per verdict. @param {VerdictCounts} counts */
export function renderVerdictBar(counts) {
  const renderSegment = (/** @type {string} */ verdict) =>
    h(`span.${getTone(verdict)}`, {
      style: { width: `${(100 * (counts[verdict] ?? 0)) / sumCounts(counts)}%` },
    });
  return h(
    "div.bar",
    { role: "img", "aria-label": formatVerdictCounts(counts) || "no rows" },
    VERDICTS.map(([name]) => renderSegment(name)),
  );
}

/**
 * Renders a pass rate as a bar, with its 95% confidence interval.
 * @param {Api.PassRate | undefined} rate
 * @param {string} className
 */
export function renderRateBar(rate, className) {
  if (rate?.pass_rate == null) return h("div.rate", h("div.bar"), h("span.muted", "nothing graded"));
  const [low = 0, high = 0] = rate.interval ?? [];
  const errorBar = h("i", { style: { left: `${100 * low}%`, width: `${100 * (high - low)}%` } });
  return h(
    "div.rate",
    h("div.bar", h(`span.${className}`, { style: { width: `${100 * rate.pass_rate}%` } }), errorBar),
    h(
      "span",
      h("strong", formatPercent(rate.pass_rate)),
      h("small", ` ${formatPercent(low)} to ${formatPercent(high)}`),
    ),
  );
}
