// Renders a run's overview: grades, records and the configuration snapshot.

import { encodePath } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { formatCount, humanizeName } from "../lib/format.js";
import { toText } from "../lib/json.js";
import {
  renderBadge,
  renderCollapsible,
  renderDefinitionList,
  renderMessage,
  renderNotice,
  renderSection,
  renderTable,
  renderVerbatimText,
} from "../ui/components.js";
import { formatPreview, renderValueSection } from "../ui/value.js";
import { renderModelRequest } from "./call.js";

/** @param {Api.Trace} trace */
export function renderOverview(trace) {
  const { grades = [], invented = [], cause } = trace.grading;
  const externalSystems = trace.scenario.external_systems;
  const shouldShowReason = trace.reason && !(trace.verdict === "failed" && grades.length);
  return [
    shouldShowReason &&
      renderNotice(
        trace.verdict === "failed" ? "bad" : "warn",
        cause && h("strong", `${humanizeName(cause)}: `),
        renderMessage(`${trace.reason}`),
      ),
    trace.pending.length > 0 &&
      renderSection(
        "Pending calls",
        h(
          "ul",
          trace.pending.map((call) => h("li", h("code", `${call.tool} ${JSON.stringify(call.arguments)}`))),
        ),
      ),
    grades.length > 0 && renderSection("Expectations", h("ul.grades", grades.map(renderGrade))),
    trace.left_out.length > 0 && renderSection("What the text left out", renderOmissions(trace.left_out)),
    invented.length > 0 &&
      renderSection("Invented values that the agent saw", renderInventedValues(invented)),
    renderSection(
      "External systems",
      externalSystems
        ? renderVerbatimText(externalSystems)
        : h("p.muted", "No text, so any plausible answer is right."),
    ),
    renderDefinitionList([
      ["Clock", `${trace.clock} (${trace.time_zone})`],
      ["Forked from", renderForkSource(trace)],
      ["Run", h("code", trace.id)],
    ]),
    Object.keys(trace.records).length > 0 &&
      renderSection("The world", Object.entries(trace.records).map(renderRecordKind)),
    renderSection("As frozen when the run began", renderSnapshot(trace)),
    renderOtherRequests(trace),
  ];
}

/** @param {Api.Grade} grade */
const renderGrade = ({ verdict, expectation, step, reason, quote }) =>
  h(
    "li",
    renderBadge(verdict),
    h(
      "div",
      h("p", h("strong", expectation), step && h("span.muted", ` · step ${step}`)),
      h("p.muted", renderMessage(reason)),
      quote && h("blockquote", quote),
    ),
  );

/** @param {Api.UnspecifiedFields[]} omissions */
const renderOmissions = (omissions) =>
  renderTable(
    "Left out",
    ["Tool", "Arguments", "To add to the text"],
    omissions.map((omission) => [
      h("code", omission.tool),
      formatPreview(omission.arguments),
      omission.fields.join(", ") || "the whole call",
    ]),
  );

/** @param {Api.InventedValue[]} values */
const renderInventedValues = (values) =>
  renderTable(
    "Invented values",
    ["Call", "Field", "Value"],
    values.map(({ call, tool, pointer, value }) => [
      h("a", { href: `?at=call-${call}` }, tool),
      pointer,
      toText(value),
    ]),
  );

/** @param {Api.Trace} trace */
function renderForkSource({ events }) {
  const run = events.flatMap(({ event }) => (event.type === "forked" ? event.run : [])).at(-1);
  return run && h("a", { href: encodePath`/runs/${run}` }, run);
}

/** @param {[string, object]} kind */
const renderRecordKind = ([name, records]) =>
  renderCollapsibleValue(`${name} · ${formatCount(Object.keys(records).length, "record")}`, records);

/** @param {Api.Trace} trace */
const renderSnapshot = ({ snapshot, scenario, variables }) => [
  renderCollapsibleValue("Scenario", scenario),
  Object.entries(snapshot.mock_sets).map(([name, set]) => renderCollapsibleValue(`Mock set ${name}`, set)),
  renderCollapsibleValue("Policy", snapshot.policy),
  Object.keys(variables).length > 0 && renderCollapsibleValue("Variables, as the run leaves them", variables),
];

/** @param {string} title @param {unknown} value */
const renderCollapsibleValue = (title, value) =>
  renderCollapsible(title, () => renderValueSection("Contents", value));

/**
 * Renders the model requests for bindings, the simulated user and the judge.
 * @param {Api.Trace} trace
 */
function renderOtherRequests({ events }) {
  const requests = events.flatMap(({ event }) => ("requests" in event ? (event.requests ?? []) : []));
  return requests.length > 0 && renderSection("Other model requests", requests.map(renderModelRequest));
}
