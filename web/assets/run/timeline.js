// Builds the entries of a trace's timeline, and renders their list rows and details.

import { encodePath } from "../lib/api.js";
import { caller } from "../lib/caller.js";
import { h, renderIcon } from "../lib/dom.js";
import {
  capitalizeFirst,
  formatCount,
  formatDuration,
  formatNumber,
  getMessageText,
  humanizeName,
  sumTokens,
} from "../lib/format.js";
import {
  renderBadge,
  renderDefinitionList,
  renderMessage,
  renderNotice,
  renderTag,
  renderVerbatimText,
} from "../ui/components.js";
import { renderButton } from "../ui/controls.js";
import { formatPreview } from "../ui/value.js";
import { forkRun } from "./actions.js";
import { renderCallBadges, renderCallExchange, renderCallExplanation } from "./call.js";
import { renderOverview } from "./overview.js";
import { saveAsCase } from "./save-as-case.js";

/** @import { Child } from "../lib/dom.js" */

/**
 * @typedef {object} TimelineItem
 * @property {string} id the value of the `at` query parameter
 * @property {unknown} [version] changes when the entry's content changes
 * @property {string} iconName
 * @property {string} title
 * @property {string} text searchable text, shown truncated in the row
 * @property {Api.TracedCall} [call]
 * @property {() => Child} [renderBadges]
 * @property {() => Child} [renderActions]
 * @property {() => Child} renderDetails
 * @property {number} [durationMs]
 * @property {number} [tokenCount]
 */

/** @param {Api.Trace} trace @returns {TimelineItem[]} */
export function buildEntries(trace) {
  /** @type {TimelineItem} */
  const overviewEntry = {
    id: "",
    version: `${trace.timeline.length} ${trace.events.length} ${trace.verdict}`,
    iconName: "scenarios",
    title: "Overview",
    text: "Expectations, scenario and world",
    renderDetails: () => renderOverview(trace),
  };
  return [
    overviewEntry,
    ...trace.timeline.flatMap((timelineEntry, index) => buildEntry(timelineEntry, index, trace) ?? []),
  ];
}

/**
 * @param {Api.TimelineEntry} timelineEntry
 * @param {number} index
 * @param {Api.Trace} trace
 * @returns {TimelineItem | undefined}
 */
function buildEntry(timelineEntry, index, trace) {
  switch (timelineEntry.type) {
    case "earlier":
      return buildMessageEntry(
        `earlier-${index}`,
        timelineEntry.message.role === "user",
        formatHistoryMessage(timelineEntry.message),
        {
          renderBadges: () => renderTag("before the run"),
        },
      );
    case "user":
      return buildMessageEntry(`turn-${timelineEntry.turn}`, true, timelineEntry.text, {
        renderActions: () =>
          caller.canEdit &&
          renderButton([renderIcon("fork"), "Fork from here"], () => forkRun(trace.id, timelineEntry.turn)),
      });
    case "agent":
      return buildModelTurnEntry(timelineEntry, getIncompleteReason(trace, timelineEntry.seq));
    case "call":
      return buildCallEntry(/** @type {Api.TracedCall} */ (trace.calls[timelineEntry.index]), trace);
    case "turn_ended":
      return timelineEntry.turn.ending === "replied"
        ? undefined
        : buildTurnEndEntry(timelineEntry.seq, timelineEntry.turn);
  }
}

/** @param {Api.ChatMessage} message */
export const formatHistoryMessage = (message) =>
  getMessageText(message) ||
  (message.tool_calls ?? []).map(({ function: call }) => `${call.name} ${call.arguments}`).join("\n");

/**
 * @param {string} id
 * @param {boolean} isUserMessage
 * @param {string} text
 * @param {Partial<TimelineItem>} overrides
 * @returns {TimelineItem}
 */
function buildMessageEntry(id, isUserMessage, text, overrides) {
  const iconName = isUserMessage ? "user" : "agent";
  return {
    id,
    iconName,
    title: capitalizeFirst(iconName),
    text,
    renderDetails: () => renderVerbatimText(text),
    ...overrides,
  };
}

/**
 * Returns why the model turn at `seq` is filtered, truncated or empty.
 * @param {Api.Trace} trace
 * @param {number} seq
 */
function getIncompleteReason({ events }, seq) {
  const event = events.find((stored) => stored.seq === seq)?.event;
  return event?.type === "agent_said" ? event.cut_off : undefined;
}

/** @param {Extract<Api.TimelineEntry, {type: "agent"}>} turn @param {string | null} [incompleteReason] */
const buildModelTurnEntry = ({ seq, text, model, usage, duration_ms }, incompleteReason) =>
  buildMessageEntry(`agent-${seq}`, false, text || incompleteReason || "Calls tools", {
    renderBadges: () => incompleteReason && renderBadge("warning", "incomplete"),
    durationMs: duration_ms,
    tokenCount: sumTokens(usage),
    renderDetails: () => [
      incompleteReason && renderNotice("warn", renderMessage(incompleteReason)),
      text && renderVerbatimText(text),
      !text &&
        !incompleteReason &&
        h("p.muted", "The agent said nothing, and asked for the calls that follow."),
      renderDefinitionList([
        ["Model", model],
        ["Tokens", `${formatNumber(usage.input_tokens)} in, ${formatNumber(usage.output_tokens)} out`],
        ["Time", formatDuration(duration_ms)],
      ]),
    ],
  });

/** @param {Api.TracedCall} call @param {Api.Trace} trace @returns {TimelineItem} */
function buildCallEntry(call, trace) {
  const hasAnswer = ["mocked", "live", "simulated"].includes(call.outcome);
  return {
    id: `call-${call.call}`,
    version: call.seq,
    iconName: "call",
    title: call.tool,
    text: formatPreview(call.arguments),
    call,
    durationMs: call.duration_us / 1000 + (call.delay_ms ?? 0),
    tokenCount: call.requests?.reduce((sum, { usage }) => sum + sumTokens(usage), 0),
    renderBadges: () => renderCallBadges(call),
    renderActions: () => [
      call.outcome === "waiting" &&
        h("a.button.primary", { href: encodePath`/inbox?stop=${call.stop ?? ""}` }, "Answer it"),
      caller.canEdit && hasAnswer && renderButton("Save as case", () => saveAsCase(trace, call)),
    ],
    renderDetails: () => [renderCallExchange(call), renderCallExplanation(call)],
  };
}

/** @param {number} seq @param {Api.Turn} turn @returns {TimelineItem} */
function buildTurnEndEntry(seq, { ending, reason }) {
  const text = reason ?? "";
  const renderBadges = () => renderBadge("warning", humanizeName(ending));
  return {
    id: `end-${seq}`,
    iconName: "alert",
    title: "Turn ended",
    text,
    renderBadges,
    renderDetails: () => renderVerbatimText(renderMessage(text)),
  };
}

/** @param {TimelineItem} entry */
export function renderEntryRow({ iconName, title, text, renderBadges, durationMs, tokenCount }) {
  const metrics = [
    tokenCount && formatCount(tokenCount, "token"),
    durationMs !== undefined && formatDuration(durationMs),
  ];
  return [
    h(`span.symbol.${iconName}`, renderIcon(iconName)),
    h("span.line", h("strong", title), h("span.badges", renderBadges?.())),
    h("span.line.muted", h("span.clip", text), h("small", metrics.filter(Boolean).join(" · "))),
  ];
}

/** @param {TimelineItem} entry */
export const renderEntryDetails = ({ title, renderBadges, renderActions, renderDetails }) => [
  h("header", h("div.row", h("h2", title), renderBadges?.()), h("div.row", renderActions?.())),
  renderDetails(),
];
