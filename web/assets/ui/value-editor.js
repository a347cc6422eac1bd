// Editor for a JSON value, with a form view and a raw JSON view.

import { h, setChildren } from "../lib/dom.js";
import { formatJson, parseJson } from "../lib/json.js";
import { renderMessage } from "./components.js";
import { renderSegmentedControl, renderTextarea } from "./controls.js";
import { ANY_FIELD, createEmptyValue, renderControl } from "./form.js";

export class ValueEditor {
  element = h("div.stack.editor");
  #body = h("div");
  #errorElement = h("p.problem", { role: "alert" });
  /** @type {unknown} */
  #value;
  /** The JSON view's parse error, or empty if its text is valid. */
  #parseError = "";

  /**
   * @param {string} label
   * @param {Api.FormField | null} field null allows any value
   * @param {{value?: unknown, onChange?: (value: unknown) => void}} [options]
   */
  constructor(label, field, { value, onChange = () => {} } = {}) {
    this.label = label;
    this.field = field ?? ANY_FIELD;
    this.onChange = onChange;
    this.setValue(value === undefined ? createEmptyValue(this.field) : value);
  }

  /** Returns the value. Throws if the JSON view contains invalid JSON. */
  getValue() {
    if (this.#parseError) throw new Error(`${this.label} is not JSON: ${this.#parseError}`);
    return this.#value;
  }

  /** @param {unknown} value */
  setValue(value) {
    this.#value = value;
    this.#parseError = "";
    const view = value === undefined && this.field === ANY_FIELD ? "JSON" : "Form";
    const viewSelector = renderSegmentedControl(
      `View of ${this.label}`,
      ["Form", "JSON"],
      view,
      (selectedView) => {
        this.getValue();
        this.#showView(selectedView);
      },
    );
    setChildren(this.element, h("header", h("h3", this.label), viewSelector), this.#body, this.#errorElement);
    this.#showView(view);
  }

  /**
   * Shows each violation next to its field, or below the form if its pointer has no input.
   * @param {Api.SchemaViolation[]} violations
   */
  showViolations(violations) {
    const errorElements = [...this.#body.querySelectorAll("[data-pointer]")];
    const getPointer = (/** @type {Element} */ errorElement) => errorElement.getAttribute("data-pointer");
    for (const errorElement of errorElements) {
      const fieldViolations = violations.filter(({ pointer }) => pointer === getPointer(errorElement));
      setChildren(
        errorElement,
        renderMessage(fieldViolations.map((violation) => violation.message).join("; ")),
      );
      this.#body
        .querySelector(`[aria-describedby="${errorElement.id}"]`)
        ?.setAttribute("aria-invalid", `${fieldViolations.length > 0}`);
    }
    const unmatchedViolations = violations.filter(
      ({ pointer }) => !errorElements.some((errorElement) => getPointer(errorElement) === pointer),
    );
    setChildren(
      this.#errorElement,
      unmatchedViolations.map(({ pointer, message }) => `${pointer || this.label}: ${message}`).join("\n"),
    );
  }

  /** Focuses the first invalid input, or else the first input. */
  focus() {
    const focusTarget =
      this.#body.querySelector('[aria-invalid="true"]') ??
      this.#body.querySelector("input, select, textarea");
    if (focusTarget instanceof HTMLElement) focusTarget.focus();
  }

  /** @param {string} view */
  #showView(view) {
    const setValue = (/** @type {unknown} */ value) => {
      this.#value = value;
      this.onChange(value);
    };
    const binding = { field: this.field, value: this.#value, pointer: "", setValue };
    setChildren(this.#body, view === "JSON" ? this.#renderJsonView() : renderControl(binding, this.label));
    setChildren(this.#errorElement);
  }

  #renderJsonView() {
    const onInput = (/** @type {string} */ text) => {
      try {
        this.#value = parseJson(text);
        this.#parseError = "";
      } catch (error) {
        this.#parseError = /** @type {Error} */ (error).message;
      }
      setChildren(this.#errorElement, this.#parseError);
      textarea.setCustomValidity(this.#parseError);
      this.onChange(this.#value);
    };
    const props = { class: "code", "aria-label": `${this.label} as JSON`, spellcheck: "false" };
    const textarea = renderTextarea(formatJson(this.#value), onInput, props);
    return textarea;
  }
}
