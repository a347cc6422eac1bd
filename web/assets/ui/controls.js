// Button, input and toast components.

import { generateId, getElement, h, renderIcon, setChildren } from "../lib/dom.js";
import { registerShortcut } from "../lib/keys.js";
import { getParam, setParams } from "../lib/url.js";
import { renderMessage } from "./components.js";

/** @import { Child, Props } from "../lib/dom.js" */
/** @typedef {string | readonly [value: string, label: string]} Option */

const TOAST_DURATION_MS = { good: 3500, bad: 10_000 };

/**
 * Shows `text` in a temporary notification.
 * @param {string} text
 * @param {"good" | "bad"} [tone]
 */
export function showToast(text, tone = "good") {
  const toast = h(`p.toast.${tone}`, { onclick: () => toast.remove() }, renderMessage(text));
  setChildren(getElement("#toasts"), toast);
  setTimeout(() => toast.remove(), TOAST_DURATION_MS[tone]);
}

/** @param {Error} error */
export const showErrorToast = (error) => showToast(error.message, "bad");

/**
 * Renders a button that ignores clicks while `onClick` is pending, and shows its error in a toast.
 * @param {Child} label @param {() => unknown} onClick @param {Props} [props]
 */
export function renderButton(label, onClick, props) {
  const element = h("button", { type: "button", ...props }, label);
  element.onclick = async () => {
    if (element.ariaBusy) return;
    element.ariaBusy = "true";
    await (async () => onClick())().catch(showErrorToast);
    element.ariaBusy = null;
  };
  return element;
}

/** @param {Child} label @param {() => unknown} onClick @param {Props} [props] */
export const renderPrimaryButton = (label, onClick, props) =>
  renderButton(label, onClick, { class: "primary", ...props });

/**
 * @param {string} iconName
 * @param {string} label
 * @param {() => unknown} onClick
 * @param {Props} [props]
 */
export const renderIconButton = (iconName, label, onClick, props) =>
  renderButton(renderIcon(iconName), onClick, {
    class: "quiet square",
    "aria-label": label,
    title: label,
    ...props,
  });

/** @param {string} label @param {() => unknown} onClick */
export const renderAddButton = (label, onClick) =>
  renderButton([renderIcon("plus"), label], onClick, { class: "quiet add" });

/** @param {Child} label @param {HTMLElement} control @param {Child} [hint] */
export function renderField(label, control, hint) {
  control.id ||= generateId();
  return h("div.field", h("label", { for: control.id }, label), control, hint && h("small", hint));
}

/** @param {string} value @param {(value: string) => unknown} onInput @param {Props} [props] */
export function renderInput(value, onInput, props) {
  const element = h("input", { autocomplete: "off", ...props, value });
  element.oninput = () => onInput(element.value);
  return element;
}

/** @param {string} value @param {(value: string) => unknown} onInput @param {Props} [props] */
export function renderTextarea(value, onInput, props) {
  const element = h("textarea", { ...props, value });
  element.oninput = () => onInput(element.value);
  return element;
}

/** @param {Option} option */
const normalizeOption = (option) =>
  typeof option === "string" ? /** @type {const} */ ([option, option]) : option;

/**
 * @param {Option[]} options
 * @param {string} value
 * @param {(value: string) => unknown} onChange
 * @param {Props} [props]
 */
export function renderSelect(options, value, onChange, props) {
  const items = options.map(normalizeOption).map(([value, label]) => h("option", { value }, label));
  const element = h("select", { ...props, value }, items);
  element.onchange = () => onChange(element.value);
  return element;
}

/**
 * @param {Child} label
 * @param {boolean} checked
 * @param {(checked: boolean) => unknown} onChange
 * @param {Props} [props]
 */
export function renderCheckbox(label, checked, onChange, props) {
  const input = h("input", { type: "checkbox", checked, ...props });
  input.onchange = () => onChange(input.checked);
  return h("label.check", input, label);
}

/**
 * Renders a single-select button group. If `onChange` throws, the selection is unchanged.
 * @param {string} label
 * @param {Option[]} options
 * @param {string} value
 * @param {(value: string) => unknown} onChange
 */
export function renderSegmentedControl(label, options, value, onChange) {
  const buttons = options.map(normalizeOption).map(([optionValue, text]) => {
    const selectOption = () => {
      const result = onChange(optionValue);
      for (const other of buttons) other.ariaPressed = `${other === element}`;
      return result;
    };
    const element = renderButton(text, selectOption, { "aria-pressed": optionValue === value });
    return element;
  });
  return h("div.segmented", { role: "group", "aria-label": label }, buttons);
}

/**
 * Returns a handler that stores its value in the query parameter `name`, then calls `onChange`.
 * @param {string} name
 * @param {() => unknown} onChange
 */
export const bindToParam = (name, onChange) => (/** @type {string} */ value) => {
  setParams({ [name]: value });
  return onChange();
};

/**
 * Renders a search input bound to the `search` query parameter.
 * @param {string} label
 * @param {() => unknown} onChange
 */
export function renderSearchBox(label, onChange) {
  const props = { type: "search", placeholder: label, "aria-label": label };
  const element = renderInput(getParam("search"), bindToParam("search", onChange), props);
  registerShortcut("/", "Search", () => element.focus());
  return element;
}

/**
 * Whether any of `texts` contains the `search` query parameter, ignoring case.
 * @param {(string | null | undefined)[]} texts
 */
export function matchesSearch(...texts) {
  return texts.join("\n").toLowerCase().includes(getParam("search").trim().toLowerCase());
}
