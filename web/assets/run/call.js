// Renders the details of one traced call.

import { h } from "../lib/dom.js";
import { formatCount, formatDuration, humanizeName, sumTokens } from "../lib/format.js";
import { toText } from "../lib/json.js";
import { renderChangeList } from "../ui/changes.js";
import {
  renderBadge,
  renderCodeBlock,
  renderCollapsible,
  renderDefinitionList,
  renderMessage,
  renderNotice,
  renderSection,
  renderTable,
  renderTag,
} from "../ui/components.js";
import { formatPreview, renderValueSection } from "../ui/value.js";

/** @import { Child } from "../lib/dom.js" */

/** @type {{[line in Api.GateStage]: string}} */
const GATE_STAGE_LABELS = {
  rules: "Rules",
  stops: "Stops",
  step_mocks: "The step's mock sets",
  scenario_mocks: "The scenario's mock sets",
  allow_live: "Allowed live",
  policy: "Policy",
  default: "Default",
};

/** Renders badges for the outcome and source of `call`. @param {Api.TracedCall} call */
export const renderCallBadges = (call) => [
  call.is_error && call.outcome !== "invalid" && renderBadge("error", `error ${call.status}`),
  call.invented_tool && renderBadge("warning", "made-up tool"),
  renderBadge(call.outcome),
  call.source !== call.outcome && renderTag(humanizeName(call.source)),
];

/**
 * Renders the arguments, result and record changes of `call`.
 * @param {Api.TracedCall} call
 * @returns {Child}
 */
export function renderCallExchange(call) {
  const isAnswered = !["waiting", "unanswered", "client"].includes(call.outcome);
  return [
    call.reason && renderNotice(call.outcome === "waiting" ? "info" : "warn", renderMessage(call.reason)),
    renderValueSection("Arguments", call.arguments),
    isAnswered && renderValueSection("Answer", call.result, call.origins),
    call.changes?.length ? renderSection("Changes to the world", renderChangeList(call.changes)) : null,
  ];
}

/**
 * Renders how `call` was resolved: near misses, gate stages and model requests.
 * @param {Api.TracedCall} call
 * @returns {Child}
 */
export const renderCallExplanation = (call) => [
  call.hidden && renderValueSection("Hidden outputs", call.hidden),
  call.masked ? renderValueSection("The error that the agent got as an empty result", call.masked) : null,
  call.near_misses && renderSection("Closest cases", call.near_misses.map(renderNearMiss)),
  renderSection("The gate", renderGateStages(call)),
  renderDefinitionList([
    ["Reasoning", call.why],
    ["Note to the agent", call.note],
    ["Recording", call.recording && h("code", call.recording)],
    ["Profile", call.profile],
  ]),
  call.requests && renderSection("Model requests", call.requests.map(renderModelRequest)),
];

/** @param {Api.TracedCall} call */
function renderGateStages(call) {
  const decisionSource = [humanizeName(call.source), call.decided_by].filter(Boolean).join(": ");
  return h(
    "ol.gate",
    call.passed?.map(({ line: stage, why: reason }) =>
      h("li", h("span", GATE_STAGE_LABELS[stage]), h("span.muted", renderMessage(reason))),
    ),
    h("li.decided", h("span", GATE_STAGE_LABELS[call.line]), h("span", `Decided by ${decisionSource}`)),
  );
}

/** @param {Api.NearMiss} miss */
function renderNearMiss({ set, case: name, mismatches }) {
  const rows = mismatches.map(({ argument, wanted: expected, actual }) => [
    h("code", argument),
    formatPreview(expected),
    toText(actual),
  ]);
  return [
    h("p", h("strong", name), h("span.muted", ` in ${set}`)),
    renderTable(name, ["Argument", "Wanted", "Actual"], rows),
  ];
}

/** @param {Api.ModelAttempt} attempt */
export function renderModelRequest({ purpose, model, prompt, reply, problems, usage, duration_ms }) {
  const summary = [
    humanizeName(purpose),
    model,
    formatCount(sumTokens(usage), "token"),
    formatDuration(duration_ms),
  ].join(" · ");
  return renderCollapsible(summary, () => [
    prompt.map(({ role, content }) => [h("h4", role), renderCodeBlock(content)]),
    reply && [h("h4", "reply"), renderCodeBlock(reply)],
    problems?.map((problem) => renderNotice("warn", renderMessage(problem))),
  ]);
}
