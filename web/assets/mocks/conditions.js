// Editor for a case's conditions, one per row.

import { generateId, h, replaceKeepingFocus } from "../lib/dom.js";
import { humanizeName } from "../lib/format.js";
import { parseJsonOrText, setOwnProperty, toText } from "../lib/json.js";
import {
  renderAddButton,
  renderCheckbox,
  renderField,
  renderIconButton,
  renderInput,
  renderSelect,
} from "../ui/controls.js";
import { ANY_FIELD, getControlKind, renderControl, renderScalarControl } from "../ui/form.js";
import {
  buildWhenClause,
  flattenArguments,
  getCaseSensitiveArguments,
  getOperators,
  parseConditionRows,
  setRowArgument,
  setRowOperator,
  TEXT_OPERATORS,
} from "./operators.js";

/** @import { Case, EditorContext } from "./types.js" */
/** @import { ConditionRow } from "./operators.js" */

export class ConditionEditor {
  element = h("div.stack");

  /** @param {EditorContext} context @param {Case} mockCase */
  constructor({ forms, onChange }, mockCase) {
    this.mockCase = mockCase;
    this.onChange = onChange;
    this.fields = new Map(forms ? flattenArguments(forms.arguments, "") : []);
    this.rows = parseConditionRows(mockCase.when);
    this.caseSensitiveArguments = getCaseSensitiveArguments(mockCase.when);
    this.argumentDatalist = h(
      "datalist",
      { id: generateId() },
      [...this.fields.keys()].map((value) => h("option", { value })),
    );
    this.#renderRows();
  }

  #saveConditions() {
    setOwnProperty(
      this.mockCase,
      "when",
      this.rows.length ? buildWhenClause(this.rows, this.caseSensitiveArguments) : undefined,
    );
    this.onChange();
  }

  /**
   * Calls `applyChange`, saves, and re-renders, for edits that require different inputs.
   * @param {() => unknown} applyChange
   */
  #applyAndRender(applyChange) {
    applyChange();
    this.#saveConditions();
    this.#renderRows();
  }

  #renderRows() {
    replaceKeepingFocus(
      this.element,
      this.rows.map((row, index) => this.#renderRow(row, index)),
      renderContainsField(this.mockCase, this.onChange) || (!this.rows.length && h("p.muted", "Every call.")),
      renderAddButton("Add a condition", () => this.#applyAndRender(() => this.#addCondition())),
      this.argumentDatalist,
    );
  }

  #addCondition() {
    const unusedArgument = [...this.fields.keys()].find((name) =>
      this.rows.every((row) => row.argument !== name),
    );
    this.rows.push(
      setRowArgument({ argument: "", operator: "", value: undefined }, unusedArgument ?? "", this.fields),
    );
  }

  /** @param {ConditionRow} row @param {number} index */
  #renderRow(row, index) {
    const argumentField = this.fields.get(row.argument) ?? ANY_FIELD;
    const operators = getOperators(argumentField);
    const comparesText = operators.includes("matches") && !["empty", "present"].includes(row.operator);
    return h(
      "div.condition",
      this.#renderArgumentInput(row),
      this.#renderOperatorSelect(row, operators),
      h(
        "div.operand",
        renderOperand(row, argumentField, () => this.#saveConditions()),
      ),
      comparesText && this.#renderMatchCaseCheckbox(row),
      renderIconButton("close", "Remove the condition", () =>
        this.#applyAndRender(() => this.rows.splice(index, 1)),
      ),
    );
  }

  /** @param {ConditionRow} row */
  #renderArgumentInput(row) {
    const element = h("input", {
      value: row.argument,
      list: this.argumentDatalist.id,
      required: true,
      "aria-label": "Argument",
    });
    // Deferred, so that focus reaches the next control before the rows are re-rendered.
    element.onchange = () =>
      setTimeout(() => this.#applyAndRender(() => setRowArgument(row, element.value.trim(), this.fields)));
    return element;
  }

  /** @param {ConditionRow} row @param {string[]} operators */
  #renderOperatorSelect(row, operators) {
    const options = [...new Set([...operators, row.operator])].map(
      (operator) => /** @type {const} */ ([operator, humanizeName(operator)]),
    );
    const element = renderSelect(
      options,
      row.operator,
      (operator) => this.#applyAndRender(() => setRowOperator(row, operator)),
      {
        "aria-label": "Test",
      },
    );
    const firstMatch = this.rows.find(
      (other) => other.argument === row.argument && other.operator === row.operator,
    );
    if (firstMatch !== row)
      element.setCustomValidity("This argument has this test already. For several values, use “one of”.");
    return element;
  }

  /** @param {ConditionRow} row */
  #renderMatchCaseCheckbox({ argument }) {
    const { caseSensitiveArguments } = this;
    return renderCheckbox("Match case", caseSensitiveArguments.has(argument), (checked) =>
      this.#applyAndRender(() =>
        checked ? caseSensitiveArguments.add(argument) : caseSensitiveArguments.delete(argument),
      ),
    );
  }
}

/**
 * Renders the inputs for the operand of `row.operator`.
 * @param {ConditionRow} row
 * @param {Api.FormField} argumentField
 * @param {() => void} saveConditions
 */
function renderOperand(row, argumentField, saveConditions) {
  const setValue = (/** @type {unknown} */ value) => {
    row.value = value;
    saveConditions();
  };
  const createField = (/** @type {string} */ type) => ({ ...ANY_FIELD, types: [type] });
  const { operator, value } = row;
  if (operator === "one_of")
    return renderControl(
      { field: { ...createField("array"), items: argumentField }, value, setValue, pointer: "" },
      "Value",
    );
  if (operator === "between" && Array.isArray(value)) {
    const renderBound = (/** @type {number} */ index, /** @type {string} */ label) =>
      renderScalarInput(
        label,
        argumentField.types.length ? argumentField : createField("number"),
        value[index],
        (bound) => setValue(Object.assign(value, { [index]: bound })),
      );
    return [renderBound(0, "From"), "and", renderBound(1, "To")];
  }
  if (operator === "empty" || operator === "present")
    return renderScalarInput("Value", createField("boolean"), value, setValue);
  if (operator === "greater" || operator === "less")
    return renderScalarInput("Value", createField("number"), value, setValue);
  return renderScalarInput(
    "Value",
    TEXT_OPERATORS.includes(operator) ? (argumentField.items ?? createField("string")) : argumentField,
    value,
    setValue,
  );
}

/**
 * @param {string} label
 * @param {Api.FormField} field
 * @param {unknown} value
 * @param {(value: unknown) => void} setValue
 */
function renderScalarInput(label, field, value, setValue) {
  const binding = { field: { ...field, required: false }, value, setValue, pointer: "" };
  const element = renderScalarControl(binding, getControlKind(binding));
  return Object.assign(element, { ariaLabel: label, required: value !== "" && value !== null });
}

/**
 * Renders the `arguments_contain` input, only if `mockCase` already has that key.
 * @param {Case} mockCase
 * @param {() => void} onChange
 */
function renderContainsField(mockCase, onChange) {
  const setValue = (/** @type {string} */ text) => {
    setOwnProperty(mockCase, "arguments_contain", text ? parseJsonOrText(text) : undefined);
    onChange();
  };
  return (
    "arguments_contain" in mockCase &&
    renderField("The arguments contain", renderInput(toText(mockCase.arguments_contain), setValue))
  );
}
