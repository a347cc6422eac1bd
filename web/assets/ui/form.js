// Generates form inputs from a schema, or from the value where the schema has no type.

import { generateId, h, replaceKeepingFocus, setChildren } from "../lib/dom.js";
import { capitalizeFirst, humanizeName } from "../lib/format.js";
import {
  appendPointer,
  getJsonType,
  getOwnProperty,
  isJsonEqual,
  isObject,
  parseJsonOrText,
  setOwnProperty,
  toText,
} from "../lib/json.js";
import { renderCollapsible } from "./components.js";
import { renderAddButton, renderIconButton, renderInput, renderSelect, renderTextarea } from "./controls.js";

/**
 * Binds a form control to a value. `setValue` replaces it; undefined means omitted.
 * @typedef {{field: Api.FormField, value: unknown, pointer: string, setValue: (value: unknown) => void}}
 *   FieldBinding
 */

/** @type {Api.FormField} */
export const ANY_FIELD = {
  types: [],
  required: false,
  description: null,
  format: null,
  choices: [],
  fields: {},
  items: null,
};

/** @type {{[format: string]: string}} */
const FORMAT_PLACEHOLDERS = { date: "YYYY-MM-DD", "date-time": "YYYY-MM-DDThh:mm:ssZ", time: "hh:mm:ssZ" };

/**
 * Returns the initial value of an empty form for `field`.
 * @param {Api.FormField} field
 * @returns {unknown}
 */
export function createEmptyValue(field) {
  if (!field.required) return undefined;
  if (field.types.includes("null")) return null;
  if (field.choices.length === 1) return field.choices[0];
  if (field.types.includes("array")) return [];
  if (!field.types.includes("object") && !Object.keys(field.fields).length) return undefined;
  const entries = Object.entries(field.fields).map(([name, childField]) => [
    name,
    createEmptyValue(childField),
  ]);
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}

/** @param {FieldBinding} binding @param {string} label @returns {HTMLElement} */
export function renderControl(binding, label) {
  const kind = getControlKind(binding);
  const errorElement = h("p.problem", { id: generateId(), "data-pointer": binding.pointer });
  const hint = binding.field.description && h("small", binding.field.description);
  if (kind === "object" && binding.pointer && binding.value == null) {
    // Rendered lazily, since a large schema can have thousands of fields that stay unset.
    return h(
      "div.group",
      renderCollapsible(label, () => [hint, renderObjectControls(binding)]),
      errorElement,
    );
  }
  if (kind === "object" || kind === "array") {
    const body = kind === "object" ? renderObjectControls(binding) : renderArrayControls(binding, label);
    return binding.pointer
      ? h("fieldset", h("legend", label), hint, body, errorElement)
      : h("div", body, errorElement);
  }
  const element = renderScalarControl(binding, kind);
  element.id = generateId();
  element.setAttribute("aria-describedby", errorElement.id);
  const optional = !binding.field.required && binding.field !== ANY_FIELD && h("span.muted", " optional");
  return h("div.field", h("label", { for: element.id }, label, optional), element, hint, errorElement);
}

/**
 * Returns the input type: the type of `value` if `field` allows it, else the first allowed type.
 * @param {FieldBinding} slot
 */
export function getControlKind({ field, value }) {
  const type = value == null ? "" : getJsonType(value);
  const allowedTypes = field.types.filter((name) => name !== "null");
  const isContainer = type === "object" || type === "array";
  if (isContainer || (type && (!allowedTypes.length || allowedTypes.includes(type)))) return type;
  const defaultType = allowedTypes[0] ?? (Object.keys(field.fields).length ? "object" : "string");
  return type && (defaultType === "object" || defaultType === "array") ? "any" : defaultType;
}

/** @param {FieldBinding} slot @param {string} kind */
export function renderScalarControl({ field, value, setValue }, kind) {
  const emptyValue = field.required && field.types.includes("null") ? null : undefined;
  const choices = field.choices.length ? field.choices : kind === "boolean" ? [true, false] : [];
  if (choices.length) {
    const optionValues = [emptyValue, ...choices.filter((choice) => choice !== emptyValue)];
    if (value !== undefined && !optionValues.some((choice) => isJsonEqual(choice, value)))
      optionValues.push(value);
    const options = optionValues.map(
      (choice, index) => /** @type {const} */ ([`${index}`, index ? formatChoice(choice) : "–"]),
    );
    const selectedIndex = Math.max(
      0,
      optionValues.findIndex((choice) => isJsonEqual(choice, value)),
    );
    return renderSelect(options, `${selectedIndex}`, (index) => setValue(optionValues[Number(index)]));
  }
  const text = value == null ? "" : toText(value);
  const onInput = (/** @type {string} */ text) =>
    setValue(text === "" ? emptyValue : kind === "string" ? text : parseJsonOrText(text));
  const placeholder =
    getOwnProperty(FORMAT_PLACEHOLDERS, field.format ?? "") ??
    field.format ??
    (kind === "string" ? null : kind);
  return (text.includes("\n") || text.length > 80 ? renderTextarea : renderInput)(text, onInput, {
    placeholder,
  });
}

/** @param {unknown} choice */
const formatChoice = (choice) => (typeof choice === "boolean" ? (choice ? "yes" : "no") : toText(choice));

/** @param {FieldBinding} slot */
function renderObjectControls({ field, value, pointer, setValue }) {
  const object = /** @type {import("../lib/json.js").JsonObject} */ (
    isObject(value) ? value : (createEmptyValue({ ...field, required: true, types: ["object"] }) ?? {})
  );
  const names = [...new Set([...Object.keys(field.fields), ...Object.keys(object)])];
  const renderProperty = (/** @type {string} */ name) => {
    const setKey = (/** @type {unknown} */ childValue) => {
      setOwnProperty(object, name, childValue);
      setValue(Object.keys(object).length ? object : createEmptyValue(field));
    };
    const binding = {
      field: getOwnProperty(field.fields, name) ?? ANY_FIELD,
      value: getOwnProperty(object, name),
      setValue: setKey,
    };
    return renderControl(
      { ...binding, pointer: appendPointer(pointer, name) },
      capitalizeFirst(humanizeName(name)),
    );
  };
  if (!names.length) return h("p.muted", "No fields are described. Add any in the JSON view.");
  return h("div.fields", names.map(renderProperty));
}

/** @param {FieldBinding} slot @param {string} label */
function renderArrayControls({ field, value, pointer, setValue }, label) {
  const items = Array.isArray(value) ? value : [];
  const itemField = field.items ?? ANY_FIELD;
  const element = h("div.stack");
  const spliceItems = (/** @type {Parameters<unknown[]["splice"]>} */ ...spliceArguments) => {
    items.splice(...spliceArguments);
    setValue(items);
    replaceKeepingFocus(element, renderItems());
  };
  const renderItem = (/** @type {unknown} */ item, /** @type {number} */ index) => {
    const setItem = (/** @type {unknown} */ childValue) => {
      items[index] = childValue;
      setValue(items);
    };
    const name = `${label} ${index + 1}`;
    const binding = {
      field: itemField,
      value: item,
      pointer: appendPointer(pointer, index),
      setValue: setItem,
    };
    return h(
      "div.item",
      renderControl(binding, name),
      renderIconButton("close", `Remove ${name}`, () => spliceItems(index, 1)),
    );
  };
  const renderItems = () => [
    items.map(renderItem),
    renderAddButton("Add an item", () => spliceItems(items.length, 0, createEmptyValue(itemField))),
  ];
  return setChildren(element, renderItems());
}
