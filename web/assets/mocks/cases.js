// Editor for a tool's cases, in match order.

import { h } from "../lib/dom.js";
import { cloneJson, setOwnProperty, toArray } from "../lib/json.js";
import { renderSection } from "../ui/components.js";
import { renderAddButton, renderIconButton, renderInput } from "../ui/controls.js";
import { ConditionEditor } from "./conditions.js";
import { createListSetter, renderEditableList } from "./list.js";
import { fetchSkeletonResponse, renderResponseEditor } from "./response.js";

/** @import { Case, EditorContext, ToolMocks, RawResponse } from "./types.js" */

/** @param {EditorContext} context @param {ToolMocks} mocks */
export function renderCaseList(context, mocks) {
  const cases = mocks.cases ?? [];
  return renderEditableList(cases, createListSetter(context, mocks, "cases"), (spliceItems) => {
    const swapCases = (/** @type {number} */ firstIndex) =>
      spliceItems(firstIndex, 2, ...cases.slice(firstIndex, firstIndex + 2).reverse());
    const renderActions = (/** @type {Case} */ mockCase, /** @type {number} */ index) => [
      renderIconButton("up", "Move up", () => swapCases(index - 1), { disabled: index === 0 }),
      renderIconButton("down", "Move down", () => swapCases(index), { disabled: index === cases.length - 1 }),
      renderIconButton("copy", "Duplicate the case", () => spliceItems(index + 1, 0, cloneJson(mockCase))),
      renderIconButton("close", "Remove the case", () => spliceItems(index, 1)),
    ];
    return [
      cases.map((mockCase, index) =>
        renderCaseCard(context, mockCase, index, renderActions(mockCase, index)),
      ),
      renderAddButton("Add a case", async () =>
        spliceItems(cases.length, 0, { respond: await fetchSkeletonResponse(context) }),
      ),
    ];
  });
}

/**
 * @param {EditorContext} context
 * @param {Case} mockCase
 * @param {number} index
 * @param {HTMLElement[]} actions
 */
function renderCaseCard(context, mockCase, index, actions) {
  const setLabel = (/** @type {string} */ label) => {
    setOwnProperty(mockCase, "label", label || undefined);
    context.onChange();
  };
  const label = renderInput(mockCase.label ?? "", setLabel, { placeholder: "Label", "aria-label": "Label" });
  return h(
    "section.card",
    { "aria-label": `Case ${index + 1}` },
    h("header", h("div.row", h("h2", `Case ${index + 1}`), label), h("div.row.tight", actions)),
    renderSection("When", new ConditionEditor(context, mockCase).element),
    renderSection("Then", renderResponseList(context, mockCase)),
  );
}

/** @param {EditorContext} context @param {Case} mockCase */
function renderResponseList(context, mockCase) {
  const responses = toArray(mockCase.respond);
  const saveResponses = () => {
    setOwnProperty(mockCase, "respond", responses.length === 1 ? responses[0] : responses);
    context.onChange();
  };
  const renderEditor = (/** @type {RawResponse} */ response, /** @type {number} */ index) =>
    renderResponseEditor(context, response, (updatedResponse) => {
      setOwnProperty(responses, `${index}`, updatedResponse);
      saveResponses();
    });
  return renderEditableList(responses, saveResponses, (spliceItems) => [
    responses.map((response, index) => {
      if (responses.length === 1) return renderEditor(response, index);
      const title = `Call ${index + 1}${index === responses.length - 1 ? " and later" : ""}`;
      const removeButton = renderIconButton("close", `Remove response ${index + 1}`, () =>
        spliceItems(index, 1),
      );
      return h("div.item", h("fieldset", h("legend", title), renderEditor(response, index)), removeButton);
    }),
    renderAddButton("Answer the next call differently", () =>
      spliceItems(responses.length, 0, cloneJson(responses.at(-1) ?? "not_found")),
    ),
  ]);
}
