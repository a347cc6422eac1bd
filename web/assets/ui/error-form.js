// Form for selecting a preset error or entering a custom one.

import { h } from "../lib/dom.js";
import { isObject, parseJsonOrText, toText } from "../lib/json.js";
import { renderField, renderInput, renderSelect } from "./controls.js";
import { PRESET_RESPONSES } from "./responses.js";

const CUSTOM_ERROR = "own";

/** @param {() => void} onChange */
export function createErrorForm(onChange) {
  const handleChange = () => {
    details.hidden = kindSelect.value !== CUSTOM_ERROR;
    onChange();
  };
  const kindSelect = renderSelect(
    [...PRESET_RESPONSES, [CUSTOM_ERROR, "An error in my own words"]],
    "not_found",
    handleChange,
  );
  const messageInput = renderInput("", handleChange);
  const statusInput = renderInput("400", handleChange, { type: "number", min: 400, max: 599 });
  const details = h(
    "div.fields",
    { hidden: true },
    renderField("Message", messageInput),
    renderField("Status", statusInput),
  );
  return {
    element: h("div.stack", renderField("Error", kindSelect), details),
    focus: () => kindSelect.focus(),
    getValue() {
      if (kindSelect.value !== CUSTOM_ERROR) return { use: kindSelect.value };
      if (!messageInput.value.trim()) throw new Error("write the error's message");
      const body = parseJsonOrText(messageInput.value);
      return { error: isObject(body) ? body : messageInput.value, status: Number(statusInput.value) };
    },
    /** @param {unknown} body @param {number} status */
    setValue(body, status) {
      kindSelect.value = CUSTOM_ERROR;
      messageInput.value = toText(body);
      statusInput.value = `${status}`;
      handleChange();
    },
  };
}
