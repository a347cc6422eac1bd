// Modal dialogs.

import { generateId, h, setChildren } from "../lib/dom.js";
import { renderMessage, renderNotice } from "./components.js";
import { renderButton, renderField, renderIconButton, renderPrimaryButton } from "./controls.js";

/** @import { Child } from "../lib/dom.js" */
/** @typedef {{label: string, onConfirm: () => unknown, isDangerous?: boolean}} DialogAction */

/**
 * Opens a modal dialog. If `action.onConfirm` throws, it stays open and shows the error.
 * @param {string} title @param {Child} body @param {DialogAction} [action]
 */
export function openDialog(title, body, action) {
  const id = generateId();
  /** @type {() => void} */
  const closeDialog = () => element.close();
  const form = h("form.stack", { onsubmit: (/** @type {Event} */ event) => event.preventDefault() }, body);
  const element = h(
    "dialog",
    { "aria-labelledby": id, onclose: () => element.remove() },
    h("h2", { id }, title),
    form,
    renderIconButton("close", "Close", closeDialog),
  );
  if (action) form.append(...renderFooter(form, action, closeDialog));
  document.body.append(element);
  element.showModal();
}

/** @param {HTMLFormElement} form @param {DialogAction} action @param {() => void} closeDialog */
function renderFooter(form, { label, onConfirm, isDangerous }, closeDialog) {
  const errorElement = h("div", { role: "alert" });
  const submitForm = async () => {
    if (!form.reportValidity()) return;
    try {
      await onConfirm();
      closeDialog();
    } catch (error) {
      setChildren(errorElement, renderError(error));
    }
  };
  const submitButton = renderPrimaryButton(label, submitForm, {
    type: "submit",
    ...(isDangerous && { class: "danger" }),
  });
  return [errorElement, h("div.row.end", renderButton("Cancel", closeDialog), submitButton)];
}

/** Renders `error` as an inline notice. @param {unknown} error */
export function renderError(error) {
  const [firstLine = "", ...excerpt] = (error instanceof Error ? error.message : `${error}`).split("\n");
  return renderNotice(
    "bad",
    h("p", renderMessage(firstLine)),
    excerpt.length > 0 && h("pre", excerpt.join("\n")),
  );
}

/**
 * @param {string} title
 * @param {string} label
 * @param {(name: string) => unknown} onConfirm
 * @param {string} [value]
 */
export function promptForName(title, label, onConfirm, value = "") {
  const nameInput = h("input", { required: true, autocomplete: "off", value });
  openDialog(title, renderField("Name", nameInput), {
    label,
    onConfirm: () => onConfirm(nameInput.value.trim()),
  });
}

/**
 * Renders a Delete button that opens a confirmation dialog.
 * @param {string} resourceName
 * @param {string} consequence
 * @param {() => unknown} onConfirm
 */
export const renderDeleteButton = (resourceName, consequence, onConfirm) =>
  renderButton("Delete", () =>
    openDialog(`Delete ${resourceName}?`, h("p", consequence), {
      label: "Delete",
      onConfirm,
      isDangerous: true,
    }),
  );
