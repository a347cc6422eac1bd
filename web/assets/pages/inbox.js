// Inbox page: the stops that wait for a reviewer, oldest first.

import { api, createStaleFilter, encodePath } from "../lib/api.js";
import { caller } from "../lib/caller.js";
import { h, renderIcon, setChildren } from "../lib/dom.js";
import { formatRelativeTime } from "../lib/format.js";
import { isSendKey, registerShortcut } from "../lib/keys.js";
import { startPolling } from "../lib/live-updates.js";
import { getParam, setParams } from "../lib/url.js";
import { createAnswerPanel } from "../ui/answer-panel.js";
import { renderBadge, renderEmptyState, renderNotice } from "../ui/components.js";
import { renderInput, showToast } from "../ui/controls.js";
import { renderError } from "../ui/dialog.js";
import { mountPage, renderHeading, showWaitingCount } from "../ui/page.js";
import { Picker } from "../ui/picker.js";
import { renderStopContext } from "../ui/stop-context.js";
import { formatPreview } from "../ui/value.js";

/** @import { AnswerPanel } from "../ui/answer-panel.js" */

const POLL_INTERVAL_MS = 1000;
const MAX_LISTED_STOPS = 100;

const pane = h("div.pane", { role: "region", "aria-label": "Stop", tabindex: 0 });
const overflowLabel = h("p.muted.more");
/** @type {Picker<Api.StopReview>} */
const picker = new Picker("Waiting stops", {
  getLabel: (stop) => stop.tool,
  renderRow: renderStopRow,
  onSelect: ({ id }) => openStop(id),
  getVersion: (stop) => formatRelativeTime(stop.stopped_at),
});
const splitView = h("div.split.inbox", h("div.list", picker.element, overflowLabel), pane);
const emptyState = renderEmptyState(
  "check",
  "Nothing is waiting",
  "A call appears here as soon as it stops for a person to answer it.",
);
const [discardStaleList, discardStaleStop] = [createStaleFilter(), createStaleFilter()];
/**
 * Panels cached by stop id, so that switching stops preserves unsent input.
 * @type {Map<string, AnswerPanel>}
 */
const panels = new Map();
const getSelectedPanel = () => panels.get(picker.selectedId);

mountPage(async () => {
  if (getParam("stop")) await openStop(getParam("stop"));
  await loadStops();
  startPolling(POLL_INTERVAL_MS, loadStops);
  registerShortcuts();
  const description = "Calls that wait for you to say what the system answers.";
  return [
    renderHeading("Inbox", { description, actions: !caller.name && renderNameInput() }),
    splitView,
    emptyState,
  ];
});

async function loadStops() {
  /** @type {Api.StopList | undefined} */
  const queue = await discardStaleList(api.get(`/api/stops?limit=${MAX_LISTED_STOPS}`));
  if (!queue) return;
  const { stops, total } = queue;
  const isSelected = (/** @type {Api.StopReview} */ stop) => stop.id === picker.selectedId;
  const wasSelectionRemoved = picker.entries.some(isSelected) && !stops.some(isSelected);
  picker.setEntries(stops);
  showWaitingCount(total);
  setChildren(overflowLabel, total > stops.length && `and ${total - stops.length} more`);
  // Keep a stop that another user answered selected, so keystrokes cannot reach a different stop.
  if (wasSelectionRemoved) await openStop(picker.selectedId);
  else if (!picker.selectedId && stops[0]) await openStop(stops[0].id);
  splitView.hidden = !picker.selectedId;
  emptyState.hidden = !splitView.hidden;
}

/** @param {string} id */
async function openStop(id) {
  picker.selectedId = id;
  picker.setEntries(picker.entries);
  setParams({ stop: id });
  pane.inert = true;
  const content = await discardStaleStop(renderStop(id).catch(renderError));
  if (!content) return;
  setChildren(pane, content).inert = false;
  pane.scrollTop = 0;
}

/** @param {string} id */
async function renderStop(id) {
  /** @type {Api.StopReview} */
  const stop = await api.get(encodePath`/api/stops/${id}`);
  if (stop.status !== "waiting") {
    panels.delete(id);
    const statusText = stop.answered_by
      ? `${stop.answered_by} answered this.`
      : "This waits no more: its run has moved on.";
    return [renderNotice("info", statusText), renderStopContext(stop)];
  }
  const panel = panels.get(id) ?? (await createAnswerPanel(stop, () => advanceToNextStop(stop)));
  panels.set(id, panel);
  return [renderStopContext(stop), panel.element];
}

/** @param {Api.StopReview} stop */
async function advanceToNextStop({ id, tool }) {
  showToast(`Answered ${tool}`);
  panels.delete(id);
  if (getParam("stop") !== id) return loadStops();
  const next = picker.entries[picker.entries.findIndex((stop) => stop.id === id) + 1];
  picker.selectedId = "";
  setParams({ stop: "" });
  if (next) await openStop(next.id);
  await loadStops();
}

function registerShortcuts() {
  const getActivePanel = () => (pane.inert ? undefined : getSelectedPanel());
  registerShortcut("e", "Edit the result", () => getActivePanel()?.focusEditor(false));
  registerShortcut("x", "Answer with an error", () => getActivePanel()?.focusEditor(true));
  registerShortcut("s", "Suggest an answer", () => getActivePanel()?.buttons.suggest.click());
  registerShortcut("Ctrl+Enter", "Send the answer");
  registerShortcut("Esc", "Leave a field");
  document.addEventListener("keydown", (event) => {
    if (isSendKey(event) && !document.querySelector("dialog[open]")) getActivePanel()?.buttons.send.click();
  });
}

/** @param {Api.StopReview} stop */
function renderStopRow(stop) {
  return [
    h("span.symbol.call", renderIcon("call")),
    h(
      "span.line",
      h("strong", stop.tool),
      stop.live && renderBadge("live"),
      h("small", formatRelativeTime(stop.stopped_at)),
    ),
    h("span.line.muted", h("span.clip", formatPreview(stop.arguments))),
  ];
}

/**
 * Renders the reviewer name input, which identifies the reviewer in traces when there is no token.
 */
function renderNameInput() {
  const props = { placeholder: "Your name, for the trace", "aria-label": "Your name", maxlength: 100 };
  return renderInput(
    localStorage.getItem("reviewer") ?? "",
    (name) => localStorage.setItem("reviewer", name),
    props,
  );
}
