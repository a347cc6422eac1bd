// Saves a definition, and handles version conflicts from concurrent edits.

import { ApiError } from "../lib/api.js";
import { caller } from "../lib/caller.js";
import { h, setChildren } from "../lib/dom.js";
import { registerShortcut } from "../lib/keys.js";
import { renderPrimaryButton, showToast } from "./controls.js";
import { openDialog, renderError } from "./dialog.js";
import { guardUnsavedChanges } from "./page.js";

/** @param {unknown} error */
export const isVersionConflict = (error) =>
  error instanceof ApiError && error.status === 409 && error.message.includes("has changed since");

/** Returns whether all inputs are valid. The browser reports the first invalid one. */
export const validateInputs = () =>
  [...document.querySelectorAll("main :invalid")].every((control) =>
    /** @type {HTMLInputElement} */ (control).reportValidity(),
  );

/** Manages a page's dirty state, its Save button and the element that shows save errors. */
export class SaveController {
  errorElement = h("div", { role: "alert" });
  isDirty = false;
  #editCount = 0;

  /** @param {string} resourceName @param {() => Promise<unknown>} writeResource */
  constructor(resourceName, writeResource) {
    this.resourceName = resourceName;
    this.writeResource = writeResource;
    this.button = renderPrimaryButton("Save", () => this.saveChanges(), {
      disabled: true,
      hidden: !caller.canEdit,
    });
    guardUnsavedChanges(() => this.isDirty);
    registerShortcut("Ctrl+S", "Save");
    document.addEventListener("keydown", (event) => {
      if (event.key !== "s" || !(event.ctrlKey || event.metaKey)) return;
      event.preventDefault();
      this.button.click();
    });
  }

  markDirty() {
    this.#editCount += 1;
    this.#setDirty(true);
  }

  /** Saves pending changes, and returns true if no unsaved changes remain. */
  async saveChanges() {
    if (!this.isDirty) return true;
    if (!validateInputs()) return false;
    const editCount = this.#editCount;
    setChildren(this.errorElement);
    try {
      await this.writeResource();
    } catch (error) {
      if (isVersionConflict(error)) this.#openConflictDialog();
      else setChildren(this.errorElement, renderError(error)).scrollIntoView({ block: "nearest" });
      return false;
    }
    this.#setDirty(editCount !== this.#editCount);
    showToast("Saved");
    return !this.isDirty;
  }

  /**
   * Navigates to `url`, or reloads without it, skipping the unsaved-changes prompt.
   * @param {string} [url]
   */
  navigateAway(url) {
    this.isDirty = false;
    if (url) location.assign(url);
    else location.reload();
  }

  /** @param {boolean} isDirty */
  #setDirty(isDirty) {
    this.isDirty = isDirty;
    this.button.disabled = !isDirty;
  }

  #openConflictDialog() {
    const text = `This ${this.resourceName} was changed after you opened it, so nothing was saved. Your changes stay on this page until you load the new version.`;
    openDialog("Someone saved first", h("p", text), {
      label: "Drop mine and load theirs",
      onConfirm: () => this.navigateAway(),
      isDangerous: true,
    });
  }
}
