// Renders a tool's traffic profile and its drift.

import { h } from "../lib/dom.js";
import { formatDuration, formatNumber, formatPercent, humanizeName } from "../lib/format.js";
import { renderBadge, renderCard, renderSection, renderStats, renderTable } from "../ui/components.js";

/** @import { Child } from "../lib/dom.js" */

/** @param {Api.Profile | null} profile @param {Api.ToolDrift | null} drift */
export function renderProfileCard(profile, drift) {
  if (!profile) {
    const hint = [
      "None yet. With one, generated answers look like real ones. ",
      h("code", "mockwright profile build LOG"),
      " makes it.",
    ];
    return renderCard("Traffic profile", null, h("p.muted", hint));
  }
  const { calls, window, latency_ms, statuses, success } = profile;
  const fields = success?.shape ? renderFieldRows(success.shape, "") : [];
  return renderCard(
    "Traffic profile",
    h("span.muted", `Built on ${window.to}`),
    renderStats([
      ["Calls", formatNumber(calls)],
      ["Median time", latency_ms && formatDuration(latency_ms.p50)],
      ...Object.entries(statuses).map(
        ([status, ratio]) => /** @type {const} */ ([`Status ${status}`, formatPercent(ratio)]),
      ),
    ]),
    renderSection("Drift", renderDriftList(drift)),
    fields.length > 0 && renderSection("Results", renderTable("Fields", ["Field", "Type", "Seen"], fields)),
  );
}

/** @param {Api.ToolDrift | null} drift */
function renderDriftList(drift) {
  if (!drift?.since) return h("p.muted", "This shows once the profile has been rebuilt from newer traffic.");
  if (!drift.changes.length) return h("p.muted", `Nothing notable since the profile of ${drift.since}.`);
  const rows = drift.changes.map(({ change, place: fieldPath, detail }) => [
    renderBadge("warning", humanizeName(change)),
    fieldPath,
    detail,
  ]);
  return renderTable("Drift", [`Since ${drift.since}`, "Where", "Detail"], rows);
}

/** @param {Api.Shape} shape @param {string} path @returns {Child[][]} */
function renderFieldRows(shape, path) {
  const childRows = Object.entries(shape.fields ?? {}).flatMap(([name, field]) =>
    renderFieldRows(field, path ? `${path}.${name}` : name),
  );
  const itemRows = shape.items ? renderFieldRows(shape.items, `${path}[]`) : [];
  const currentRows = path
    ? [[h("code", path), formatDistribution(shape.types), formatShapeStats(shape)]]
    : [];
  return [...currentRows, ...childRows, ...itemRows];
}

/** @param {{[name: string]: number | undefined} | undefined} distribution */
const formatDistribution = (distribution = {}) =>
  Object.entries(distribution)
    .map(([name, ratio = 0]) => (ratio < 1 ? `${name} ${formatPercent(ratio)}` : name))
    .join(", ");

/** @param {Api.Shape} shape */
const formatShapeStats = ({ values, patterns, format, range, length, present }) =>
  [
    formatDistribution(values),
    formatDistribution(patterns),
    format,
    range?.join(" to "),
    length && `${length.join(" to ")} items`,
    present && `in ${formatPercent(present)}`,
  ]
    .filter(Boolean)
    .join("; ");
