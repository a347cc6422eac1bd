// Trace page: a run's timeline and the details of the selected entry.

import { api, encodePath } from "../lib/api.js";
import { caller } from "../lib/caller.js";
import { h, replaceKeepingFocus, setChildren } from "../lib/dom.js";
import { formatDuration, formatNumber, shortenId, sumTokens } from "../lib/format.js";
import { toText } from "../lib/json.js";
import { getLastPathSegment, getParam, setParams } from "../lib/url.js";
import { forkRun, saveAsScenario } from "../run/actions.js";
import { subscribeToRun } from "../run/subscription.js";
import { buildEntries, renderEntryDetails, renderEntryRow } from "../run/timeline.js";
import { renderBadge, renderStats, renderTime } from "../ui/components.js";
import { bindToParam, matchesSearch, renderButton, renderSearchBox, renderSelect } from "../ui/controls.js";
import { renderDeleteButton } from "../ui/dialog.js";
import { mountPage, renderHeading } from "../ui/page.js";
import { Picker } from "../ui/picker.js";

/** @import { TimelineItem } from "../run/timeline.js" */

/** @type {{[name: string]: (entry: TimelineItem) => unknown}} */
const FILTERS = {
  calls: ({ call }) => call,
  messages: ({ call }) => !call,
  errors: ({ call }) => call?.is_error,
  unanswered: ({ call }) => call?.outcome === "unanswered",
  live: ({ call }) => call?.outcome === "live",
};

const runId = getLastPathSegment();
const headerElement = h("div.stack");
const pane = h("div.pane", { role: "region", "aria-label": "Details", tabindex: 0 });
/** @type {Picker<TimelineItem>} */
const picker = new Picker("Timeline", {
  getLabel: (entry) => entry.title,
  renderRow: renderEntryRow,
  onSelect: showDetails,
  getVersion: (entry) => entry.version,
});
/** @type {TimelineItem[]} */
let entries = [];
/** @type {TimelineItem | undefined} */
let displayedEntry;

mountPage(async () => {
  await subscribeToRun(runId, showTrace);
  const kindSelect = renderSelect(
    [["", "Everything"], ...Object.keys(FILTERS)],
    getParam("only"),
    bindToParam("only", applyFilters),
    {
      "aria-label": "Show",
    },
  );
  const list = h(
    "div.list",
    h("div.toolbar", renderSearchBox("Search the timeline", applyFilters), kindSelect),
    picker.element,
  );
  requestAnimationFrame(() => picker.selectEntry(picker.selectedId));
  return [headerElement, h("div.split", list, pane)];
});

/** @param {Api.Trace} trace */
function showTrace(trace) {
  replaceKeepingFocus(headerElement, renderHeader(trace), renderSummary(trace));
  entries = buildEntries(trace);
  const selectedEntry = entries.find((entry) => entry.id === getParam("at")) ?? entries[0];
  picker.selectedId = selectedEntry?.id ?? "";
  applyFilters();
  if (selectedEntry) showDetails(selectedEntry);
}

function applyFilters() {
  const matchesKind = FILTERS[getParam("only")] ?? (() => true);
  const matchesText = (/** @type {TimelineItem} */ { title, text, call }) =>
    !getParam("search") || matchesSearch(title, text, toText(call?.arguments), toText(call?.result));
  picker.setEntries(entries.filter((entry) => !entry.id || (matchesKind(entry) && matchesText(entry))));
}

/** @param {TimelineItem} entry */
function showDetails(entry) {
  if (displayedEntry?.id === entry.id && displayedEntry.version === entry.version) return;
  if (displayedEntry?.id !== entry.id) pane.scrollTop = 0;
  displayedEntry = entry;
  setParams({ at: entry.id });
  setChildren(pane, renderEntryDetails(entry));
}

/** @param {Api.Trace} trace */
function renderHeader({ name, verdict, started_at }) {
  const deleteRun = () => api.delete(encodePath`/api/runs/${runId}`).then(() => location.assign("/runs"));
  return renderHeading(name ?? `Run ${shortenId(runId)}`, {
    parent: ["Runs", "/runs"],
    titleSuffix: [renderBadge(verdict ?? "open"), h("span.muted", renderTime(started_at))],
    actions: caller.canEdit && [
      renderButton("Fork", () => forkRun(runId)),
      renderButton("Save as scenario", () => saveAsScenario(runId)),
      renderDeleteButton("this run", "Its trace and its stops are deleted for good.", deleteRun),
    ],
  });
}

/** @param {Api.Trace} trace */
function renderSummary({ calls, events, started_at, ...trace }) {
  const lastEventTime = Math.max(
    ...[calls.at(-1)?.at, events.at(-1)?.at].map((timestamp) => Date.parse(timestamp ?? started_at)),
  );
  const formatCallCount = (/** @type {(call: Api.TracedCall) => boolean} */ predicate) =>
    formatNumber(calls.filter(predicate).length);
  return renderStats([
    ["Calls", formatNumber(calls.length)],
    ["Tool errors", formatCallCount((call) => call.is_error)],
    ["Unanswered", formatCallCount((call) => call.outcome === "unanswered")],
    ["Agent turns", formatNumber(trace.agent_requests)],
    ["Agent tokens", formatNumber(sumTokens(trace.agent_usage))],
    ["Other tokens", formatNumber(sumTokens(trace.usage))],
    ["Duration", formatDuration(lastEventTime - Date.parse(started_at))],
  ]);
}
