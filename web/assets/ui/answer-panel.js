// The panel for answering a stop, used by the inbox and the playground.

import { api, createStaleFilter, encodePath } from "../lib/api.js";
import { caller } from "../lib/caller.js";
import { h, renderIcon, setChildren } from "../lib/dom.js";
import { isSendKey } from "../lib/keys.js";
import { renderChangeList } from "./changes.js";
import { renderSection } from "./components.js";
import { renderButton, renderCheckbox, renderPrimaryButton, renderSegmentedControl } from "./controls.js";
import { openDialog, renderError } from "./dialog.js";
import { createErrorForm } from "./error-form.js";
import { ValueEditor } from "./value-editor.js";

const PREVIEW_DEBOUNCE_MS = 250;
/** @type {[string, string][]} */
const ANSWER_KINDS = [
  ["result", "It works"],
  ["error", "It fails"],
];

/** @param {Api.StopReview} stop @param {() => unknown} onAnswered */
export async function createAnswerPanel(stop, onAnswered) {
  /** @type {Api.ToolForms} */
  const forms = await api.get(encodePath`/api/stops/${stop.id}/forms`);
  const panel = new AnswerPanel(stop, forms.result, onAnswered);
  // Without a response schema, the form's fields are inferred from a suggested result.
  if (!forms.result) panel.buttons.suggest.click();
  return panel;
}

export class AnswerPanel {
  #body = h("div");
  #previewElement = h("div", { "aria-live": "polite" });
  #errorElement = h("div", { role: "alert" });
  #discardStale = createStaleFilter();
  #previewTimer = 0;
  #editCount = 0;
  #isError = false;
  /** Schema violations are shown only after the first submit. */
  #wasSubmitted = false;
  #remember = false;
  /**
   * The HTTP status of a suggested result, if it is not the default.
   * @type {number | null | undefined}
   */
  #status;

  /**
   * @param {Api.StopReview} stop
   * @param {Api.FormField | null} resultField
   * @param {() => unknown} onAnswered
   */
  constructor(stop, resultField, onAnswered) {
    this.stop = stop;
    this.onAnswered = onAnswered;
    this.editor = new ValueEditor("Result", resultField, { onChange: () => this.#handleChange() });
    this.errorForm = createErrorForm(() => this.#handleChange());
    this.kindSelector = renderSegmentedControl("Kind of answer", ANSWER_KINDS, "result", (kind) =>
      this.#showKind(kind),
    );
    this.buttons = {
      suggest: renderButton([renderIcon("agent"), "Suggest"], () =>
        this.#reportErrors(this.#suggestAnswer()),
      ),
      engine: renderButton(stop.live ? "Run the real tool" : "Let Mockwright answer", () =>
        this.#delegateToEngine(),
      ),
      send: renderPrimaryButton(["Send answer", h("kbd", { "aria-hidden": true }, "Ctrl ↵")], () =>
        this.#reportErrors(this.#submitAnswer()),
      ),
    };
    this.element = this.#renderPanel();
    this.#showKind("result");
  }

  /** @param {boolean} isError */
  focusEditor(isError) {
    this.#selectKind(isError);
    (isError ? this.errorForm : this.editor).focus();
  }

  /** Uses no `<form>`, so that Enter in a field does not submit. */
  #renderPanel() {
    const { suggest, engine, send } = this.buttons;
    const remember = renderCheckbox("Use this answer for every call like it", false, (checked) => {
      this.#remember = checked;
    });
    const onkeydown = (/** @type {KeyboardEvent} */ event) => {
      if (!isSendKey(event)) return;
      event.preventDefault();
      event.stopPropagation();
      send.click();
    };
    return h(
      "div.answer",
      { role: "group", "aria-label": `Answer ${this.stop.tool}`, onkeydown },
      h("div.row.apart", this.kindSelector, suggest),
      [this.#body, this.#previewElement, this.#errorElement],
      !this.stop.live && remember,
      h("div.row.end", engine, send),
    );
  }

  /** @param {boolean} isError */
  #selectKind(isError) {
    this.kindSelector.querySelectorAll("button")[Number(isError)]?.click();
  }

  /** @param {string} kind */
  #showKind(kind) {
    this.#isError = kind === "error";
    setChildren(this.#body, (this.#isError ? this.errorForm : this.editor).element);
    this.#handleChange();
  }

  #readResponse() {
    if (this.#isError) return this.errorForm.getValue();
    const json = this.editor.getValue();
    if (json === undefined) throw new Error("write the result first");
    return { json, status: this.#status };
  }

  #handleChange() {
    this.#editCount += 1;
    clearTimeout(this.#previewTimer);
    const updatePreview = () =>
      this.#discardStale(this.#fetchPreview()).then((preview) => preview && this.#showPreview(preview));
    this.#previewTimer = window.setTimeout(
      () => updatePreview().catch(() => setChildren(this.#previewElement)),
      PREVIEW_DEBOUNCE_MS,
    );
  }

  /** @returns {Promise<Api.ResponsePreview>} */
  async #fetchPreview() {
    return api.post(encodePath`/api/stops/${this.stop.id}/preview`, this.#readResponse());
  }

  /** @param {Api.ResponsePreview} preview */
  #showPreview({ violations, changes }) {
    if (this.#wasSubmitted) this.editor.showViolations(violations);
    const emptyText = violations.length ? "This shows once the result is complete." : "No record changes.";
    setChildren(
      this.#previewElement,
      renderSection(
        "What this answer changes",
        changes.length ? renderChangeList(changes) : h("p.muted", emptyText),
      ),
    );
  }

  /** Fetches a suggested answer, and discards it if the reviewer edited during the request. */
  async #suggestAnswer() {
    const editCount = this.#editCount;
    /** @type {Api.ResponseSpec} */
    const { json, status } = await api.post(encodePath`/api/stops/${this.stop.id}/draft`);
    if (editCount !== this.#editCount) return;
    const isError = (status ?? 0) >= 400;
    if (isError) {
      this.errorForm.setValue(json, Number(status));
    } else {
      this.#status = status;
      this.editor.setValue(json);
    }
    this.#selectKind(isError);
  }

  async #submitAnswer() {
    this.#wasSubmitted = true;
    const response = this.#readResponse();
    const preview = await this.#fetchPreview();
    this.#showPreview(preview);
    if (preview.violations.length) return this.editor.focus();
    await this.#postAnswer(response);
  }

  #delegateToEngine() {
    const onConfirm = () => this.#postAnswer({ engine: true });
    if (!this.stop.live) return this.#reportErrors(onConfirm());
    const warning = h("p", `${this.stop.tool} will run against the real system, and may change real data.`);
    return openDialog("Run the real tool?", warning, { label: "Run it", onConfirm, isDangerous: true });
  }

  /** @param {object} response */
  async #postAnswer(response) {
    const by = caller.name ?? localStorage.getItem("reviewer");
    await api.post(encodePath`/api/stops/${this.stop.id}/answer`, {
      ...response,
      remember: this.#remember,
      by,
    });
    clearTimeout(this.#previewTimer);
    await this.onAnswered();
  }

  /** @param {Promise<unknown>} action */
  #reportErrors(action) {
    setChildren(this.#errorElement);
    return action.catch((error) => setChildren(this.#errorElement, renderError(error)));
  }
}
