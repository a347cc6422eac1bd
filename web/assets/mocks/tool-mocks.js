// Editor for one tool's mocks in a mock set, with the tool's output format.

import { api, encodePath } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { parseJsonOrText, setOwnProperty, toText } from "../lib/json.js";
import { renderCard, renderNotice } from "../ui/components.js";
import { renderAddButton, renderField, renderIconButton, renderInput } from "../ui/controls.js";
import { renderSchemaOutline } from "../ui/schema-outline.js";
import { renderCaseList } from "./cases.js";
import { createListSetter, renderEditableList } from "./list.js";
import { OTHERWISE_KINDS, renderResponseEditor } from "./response.js";

/** @import { EditorContext, ToolMocks } from "./types.js" */

/**
 * @param {string} tool
 * @param {boolean} isDefined
 * @param {ToolMocks} mocks
 * @param {() => void} onChange
 */
export async function renderToolMocks(tool, isDefined, mocks, onChange) {
  /** @type {EditorContext} */
  const context = {
    tool,
    onChange,
    forms: isDefined ? await api.get(encodePath`/api/tools/${tool}/forms`) : null,
  };
  const otherwise = renderResponseEditor(
    context,
    mocks.otherwise,
    (response) => setOwnProperty(mocks, "otherwise", response),
    OTHERWISE_KINDS,
  );
  return h(
    "div.beside",
    h(
      "div.stack",
      !isDefined &&
        renderNotice("warn", `The project has no tool ${tool}. If it has a new name, re-bind these cases.`),
      renderCaseList(context, mocks),
      renderCard("When no case matches", null, otherwise),
      renderCard("Faults", null, renderFaultList(context, mocks)),
    ),
    h("aside", renderCard("Output format", null, renderOutputFormat(context.forms))),
  );
}

/** @param {Api.ToolForms | null} forms */
const renderOutputFormat = (forms) => [
  forms?.result
    ? renderSchemaOutline(forms.result)
    : h("p.muted", "There is no response schema, so any JSON will do."),
  h(
    "p.muted",
    "Any text can be a template, such as ",
    h("code.whole", "{{ arguments.id }}"),
    " or ",
    h("code.whole", "{{ today }}"),
    ".",
  ),
];

/** @param {EditorContext} context @param {ToolMocks} mocks */
function renderFaultList(context, mocks) {
  const faults = mocks.faults ?? [];
  return renderEditableList(faults, createListSetter(context, mocks, "faults"), (spliceItems) => [
    faults.map((fault, index) => {
      const setRate = (/** @type {string} */ text) => {
        fault.rate = parseJsonOrText(text);
        context.onChange();
      };
      const rate = renderInput(toText(fault.rate), setRate, {
        type: "number",
        min: 0,
        max: 1,
        step: "any",
        required: true,
      });
      const response = renderResponseEditor(context, fault.respond, (respond) =>
        setOwnProperty(fault, "respond", respond),
      );
      const removeButton = renderIconButton("close", `Remove fault ${index + 1}`, () =>
        spliceItems(index, 1),
      );
      return h(
        "div.item",
        h("div.stack", renderField("Share of calls, from 0 to 1", rate), response),
        removeButton,
      );
    }),
    renderAddButton("Fail a share of the calls", () =>
      spliceItems(faults.length, 0, { rate: 0.1, respond: "service_down" }),
    ),
  ]);
}
