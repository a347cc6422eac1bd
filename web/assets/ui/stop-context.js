// Renders a stop's context for the reviewer: conversation, arguments and records.

import { encodePath } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { formatCount, formatRelativeTime, getMessageText, humanizeName } from "../lib/format.js";
import { isObject } from "../lib/json.js";
import { renderCollapsible, renderNotice, renderSection, renderVerbatimText } from "./components.js";
import { renderValue } from "./value.js";

/** Number of trailing messages shown. Earlier ones are collapsed. */
const RECENT_MESSAGE_COUNT = 3;

/** @param {Api.StopReview} stop */
export function renderStopContext(stop) {
  const { records, deadline } = stop;
  const traceLink = h(
    "a",
    { href: encodePath`/runs/${stop.run}?at=call-${stop.call}` },
    stop.scenario ? `Trace of ${stop.scenario}` : "Open the trace",
  );
  const explanation = `${stop.definition.description ?? ""} You are asked because ${stop.reason}.`;
  return [
    h(
      "div",
      h("header", h("h2", `The agent wants to ${humanizeName(stop.tool)}`), traceLink),
      h("p.muted", explanation),
    ),
    deadline &&
      stop.status === "waiting" &&
      renderNotice("warn", `If nobody answers, this goes on by itself ${formatRelativeTime(deadline)}.`),
    renderConversation(stop.conversation ?? []),
    renderSection("The request", renderValue(stop.arguments)),
    stop.external_systems &&
      renderSection("What is true in this test", renderVerbatimText(stop.external_systems)),
    isObject(records) &&
      Object.keys(records).length > 0 &&
      renderCollapsible("Records that bear on it", () => renderValue(records)),
  ];
}

/** @param {Api.ChatMessage[]} messages */
function renderConversation(messages) {
  const textMessages = messages.filter(({ role, content }) => role !== "tool" && content);
  const renderChatMessage = (/** @type {Api.ChatMessage} */ message) =>
    h(
      "p.said.verbatim",
      h("strong", message.role === "user" ? "User" : "Agent"),
      h("span", getMessageText(message)),
    );
  const earlierMessages = textMessages.slice(0, -RECENT_MESSAGE_COUNT);
  return (
    textMessages.length > 0 &&
    renderSection(
      "The conversation",
      earlierMessages.length > 0 &&
        renderCollapsible(formatCount(earlierMessages.length, "earlier message"), () =>
          earlierMessages.map(renderChatMessage),
        ),
      textMessages.slice(-RECENT_MESSAGE_COUNT).map(renderChatMessage),
    )
  );
}
