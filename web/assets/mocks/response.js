// Editor for one response of a case, a fault or `otherwise`.

import { api, encodePath } from "../lib/api.js";
import { h, renderIcon, replaceKeepingFocus, setChildren } from "../lib/dom.js";
import { cloneJson, getOwnProperty, isObject, parseJsonOrText, setOwnProperty, toText } from "../lib/json.js";
import {
  renderButton,
  renderField,
  renderInput,
  renderSelect,
  renderTextarea,
  showErrorToast,
} from "../ui/controls.js";
import { openDialog } from "../ui/dialog.js";
import { PRESET_RESPONSES } from "../ui/responses.js";
import { ValueEditor } from "../ui/value-editor.js";

/** @import { EditorContext, RawResponse } from "./types.js" */

const KEEP_LOOKING = "keep_looking";
/** @type {[keyof Api.ResponseSpec, string][]} */
const BODY_KINDS = [
  ["json", "A result"],
  ["text", "A text"],
  ["error", "An error"],
  ["timeout", "A time-out"],
];
/** @type {[string, string][]} */
const RESPONSE_KINDS = [...BODY_KINDS, ...PRESET_RESPONSES];
/** @type {[string, string][]} */
export const OTHERWISE_KINDS = [
  [KEEP_LOOKING, "Keep looking: the next set, or the policy"],
  ...RESPONSE_KINDS,
];
/** @type {{[kind: string]: RawResponse}} */
const INITIAL_RESPONSES = {
  text: { text: "" },
  error: { error: "The call failed" },
  timeout: { timeout: "30s" },
};

/**
 * Fetches a schema-valid initial response, or returns `{json: {}}` for an undefined tool.
 * @param {EditorContext} context
 * @returns {Promise<RawResponse>}
 */
export const fetchSkeletonResponse = async ({ tool, forms }) =>
  forms ? api.post(encodePath`/api/tools/${tool}/skeleton`) : { json: {} };

/**
 * @param {EditorContext} context
 * @param {RawResponse | undefined} rawResponse
 * @param {(response: RawResponse | undefined) => void} setResponse
 * @param {[string, string][]} [kinds] the selectable response kinds
 */
export function renderResponseEditor(context, rawResponse, setResponse, kinds = RESPONSE_KINDS) {
  const element = h("div.stack");
  /** @type {ResponseCallbacks} */
  const callbacks = {
    saveResponse(response) {
      setResponse(response);
      context.onChange();
    },
    replaceResponse(response) {
      callbacks.saveResponse(response);
      replaceKeepingFocus(element, renderResponseInputs(context, response, kinds, callbacks));
    },
  };
  return setChildren(element, renderResponseInputs(context, rawResponse, kinds, callbacks));
}

/**
 * `replaceResponse` saves and also re-renders the inputs.
 * @typedef {{[name in "saveResponse" | "replaceResponse"]:
 *   (response: RawResponse | undefined) => void}} ResponseCallbacks
 */

/**
 * @param {EditorContext} context
 * @param {RawResponse | undefined} rawResponse
 * @param {[string, string][]} kinds
 * @param {ResponseCallbacks} changes
 */
function renderResponseInputs(context, rawResponse, kinds, { saveResponse, replaceResponse }) {
  const response = /** @type {Api.ResponseSpec} */ (
    typeof rawResponse === "object" ? rawResponse : { use: rawResponse ?? KEEP_LOOKING }
  );
  /** @type {string} */
  const kind = response.use ?? BODY_KINDS.find(([key]) => key in response)?.[0] ?? "error";
  /** @type {PropertySetter} */
  const setProperty = (key, value) => {
    setOwnProperty(response, key, value);
    saveResponse(response);
  };
  const kindSelect = renderSelect(kinds, kind, (kind) =>
    createInitialResponse(context, kind).then(replaceResponse, showErrorToast),
  );
  const suggestButton =
    kind === "json" &&
    context.forms &&
    renderButton([renderIcon("agent"), "Suggest"], () => openSuggestionDialog(context, replaceResponse));
  return [
    h(
      "div.response",
      renderField("Respond with", kindSelect),
      kind !== KEEP_LOOKING && renderStatusAndDelay(response, setProperty),
      suggestButton,
    ),
    renderBodyInput(context, kind, response, setProperty),
  ];
}

/**
 * Returns the initial response for `kind`.
 * @param {EditorContext} context
 * @param {string} kind
 * @returns {Promise<RawResponse | undefined>}
 */
async function createInitialResponse(context, kind) {
  if (kind === KEEP_LOOKING) return undefined;
  return kind === "json"
    ? fetchSkeletonResponse(context)
    : cloneJson(getOwnProperty(INITIAL_RESPONSES, kind) ?? kind);
}

/** @typedef {(key: string, value: unknown) => void} PropertySetter */

/** @param {Api.ResponseSpec} response @param {PropertySetter} setProperty */
function renderStatusAndDelay({ status, delay }, setProperty) {
  const setStatus = (/** @type {string} */ text) => setProperty("status", text ? Number(text) : undefined);
  return [
    renderField(
      "Status",
      renderInput(`${status ?? ""}`, setStatus, { type: "number", min: 200, max: 599, placeholder: "usual" }),
    ),
    renderField(
      "Delay",
      renderInput(toText(delay ?? ""), (text) => setProperty("delay", text || undefined), {
        placeholder: "none",
      }),
    ),
  ];
}

/**
 * @param {EditorContext} context
 * @param {string} kind
 * @param {Api.ResponseSpec} response
 * @param {PropertySetter} setProperty
 */
function renderBodyInput({ forms }, kind, response, setProperty) {
  const setError = (/** @type {string} */ text) =>
    setProperty("error", isObject(parseJsonOrText(text)) ? parseJsonOrText(text) : text);
  const onChange = (/** @type {unknown} */ value) => setProperty("json", value ?? null);
  switch (kind) {
    case "json":
      return new ValueEditor("Result", forms?.result ?? null, { value: response.json, onChange }).element;
    case "text":
      return renderField(
        "Text",
        renderTextarea(response.text ?? "", (text) => setProperty("text", text)),
      );
    case "error":
      return renderField("Message, or the whole body as JSON", renderInput(toText(response.error), setError));
    case "timeout":
      return renderField(
        "Fails after",
        renderInput(toText(response.timeout), (text) => setProperty("timeout", text), { required: true }),
      );
    default:
      return null;
  }
}

/** @param {EditorContext} context @param {(response: RawResponse) => void} onSuggestion */
function openSuggestionDialog({ tool }, onSuggestion) {
  const descriptionInput = h("input", {
    placeholder: "An order that was refunded last week",
    autocomplete: "off",
  });
  const onConfirm = () =>
    api.post(encodePath`/api/tools/${tool}/suggestion`, { wish: descriptionInput.value }).then(onSuggestion);
  openDialog(
    "Suggest a response",
    renderField("What should it be like?", descriptionInput, "Leave this empty for any plausible one."),
    { label: "Suggest", onConfirm },
  );
}
