// Chat view: messages and tool calls in chronological order.

import { api, encodePath } from "../lib/api.js";
import { createKeyedList, h, renderIcon } from "../lib/dom.js";
import { capitalizeFirst, humanizeName } from "../lib/format.js";
import { forkRun } from "../run/actions.js";
import { renderCallBadges, renderCallExchange } from "../run/call.js";
import { formatHistoryMessage } from "../run/timeline.js";
import { createAnswerPanel } from "../ui/answer-panel.js";
import { renderCollapsible, renderEmptyState, renderMessage, renderNotice } from "../ui/components.js";
import { renderIconButton } from "../ui/controls.js";
import { renderError } from "../ui/dialog.js";
import { formatPreview, renderValue } from "../ui/value.js";

/** @typedef {{entry: Api.TimelineEntry, trace: Api.Trace}} ChatItem */

/** The chat auto-scrolls while it is within this many pixels of the bottom. */
const AUTO_SCROLL_THRESHOLD_PX = 120;

export class Chat {
  #itemList = h("div.lines");
  #emptyState = renderEmptyState(
    "playground",
    "Try your agent on systems that do not exist",
    "Describe the external systems, then write as the user would. With no model named, you can still call a tool by hand.",
  );
  element = h(
    "div.chat",
    { role: "log", "aria-label": "Conversation", tabindex: 0 },
    this.#emptyState,
    this.#itemList,
  );
  #updateList = createKeyedList(
    this.#itemList,
    (/** @type {ChatItem} */ { entry }, index) => ("seq" in entry ? `${entry.seq}` : `earlier ${index}`),
    (item) => this.#renderItem(item),
  );

  /** @param {() => unknown} onAnswered */
  constructor(onAnswered) {
    this.onAnswered = onAnswered;
    let shouldAutoScroll = true;
    const { element } = this;
    element.onscroll = () => {
      shouldAutoScroll =
        element.scrollHeight - element.scrollTop - element.clientHeight < AUTO_SCROLL_THRESHOLD_PX;
    };
    new ResizeObserver(() => shouldAutoScroll && element.scrollTo(0, element.scrollHeight)).observe(
      this.#itemList,
    );
  }

  /** @param {Api.Trace} trace */
  showTrace(trace) {
    const entries = trace.timeline.filter((entry, index) => isVisibleEntry(entry, trace.timeline[index - 1]));
    this.#emptyState.hidden = entries.length > 0;
    this.#updateList(entries.map((entry) => ({ entry, trace })));
  }

  /** @param {ChatItem} line */
  #renderItem({ entry, trace }) {
    switch (entry.type) {
      case "earlier":
        return renderBubble(
          entry.message.role === "user" ? "user" : "agent",
          formatHistoryMessage(entry.message),
        );
      case "user":
        return renderBubble(
          "user",
          entry.text,
          renderIconButton("fork", `Fork from turn ${entry.turn}`, () => forkRun(trace.id, entry.turn)),
        );
      case "agent":
        return renderBubble("agent", entry.text);
      case "call":
        return this.#renderCall(/** @type {Api.TracedCall} */ (trace.calls[entry.index]), trace.id);
      case "turn_ended":
        return renderTurnEnd(entry.turn);
    }
  }

  /** @param {Api.TracedCall} call @param {string} runId */
  #renderCall(call, runId) {
    const summary = [
      renderIcon("call"),
      h("strong", call.tool),
      h("span.clip.muted", call.outcome !== "waiting" && formatPreview(call.arguments)),
      h("span.badges", renderCallBadges(call)),
    ];
    if (call.outcome !== "waiting") {
      const traceLink = h(
        "a",
        { href: encodePath`/runs/${runId}?at=call-${call.call}` },
        "See how this was decided",
      );
      return h(
        "div.called",
        renderCollapsible(summary, () => [renderCallExchange(call), traceLink]),
      );
    }
    const element = h("div.called.stopped", h("div.row", summary), renderValue(call.arguments));
    api
      .get(encodePath`/api/stops/${call.stop ?? ""}`)
      .then(async (stop) => (await createAnswerPanel(stop, this.onAnswered)).element)
      .catch(renderError)
      .then((panel) => element.append(panel));
    return element;
  }
}

/**
 * Hides empty agent messages, and a `turn_ended` that duplicates the preceding model reply. An
 * external agent's reply appears only in `turn_ended`.
 * @param {Api.TimelineEntry} entry
 * @param {Api.TimelineEntry} [previous]
 */
function isVisibleEntry(entry, previous) {
  if (entry.type === "agent") return entry.text !== "";
  return entry.type !== "turn_ended" || entry.turn.ending !== "replied" || previous?.type !== "agent";
}

/** @param {"user" | "agent"} role @param {string} text @param {HTMLElement} [action] */
const renderBubble = (role, text, action) =>
  h(`div.bubble.${role}`, action, h("p.verbatim", h("span.unseen", `${capitalizeFirst(role)}: `), text));

/** @param {Api.Turn} turn */
function renderTurnEnd({ ending, text, reason }) {
  if (ending === "replied") return renderBubble("agent", text);
  return renderNotice(
    "warn",
    h("strong", `${capitalizeFirst(humanizeName(ending))}. `),
    reason && renderMessage(reason),
  );
}
