// Editable lists that support inserting, reordering and removing items.

import { h, replaceKeepingFocus } from "../lib/dom.js";
import { setOwnProperty } from "../lib/json.js";
import { validateInputs } from "../ui/save-controller.js";

/** @import { EditorContext } from "./types.js" */

/**
 * Renders `items`, and calls `renderItems` again after each `spliceItems`.
 * @template T
 * @param {T[]} items
 * @param {(items: T[]) => void} saveItems
 * @param {(spliceItems: (index: number, deleteCount: number, ...newItems: T[]) => void) =>
 *   import("../lib/dom.js").Child} renderItems
 */
export function renderEditableList(items, saveItems, renderItems) {
  const element = h("div.stack");
  const spliceItems = (
    /** @type {number} */ index,
    /** @type {number} */ deleteCount,
    /** @type {T[]} */ ...newItems
  ) => {
    if (newItems.length && !validateInputs()) return;
    items.splice(index, deleteCount, ...newItems);
    saveItems(items);
    replaceKeepingFocus(element, renderItems(spliceItems));
  };
  replaceKeepingFocus(element, renderItems(spliceItems));
  return element;
}

/** @param {EditorContext} context @param {object} parent @param {string} key */
export const createListSetter = (context, parent, key) => (/** @type {unknown[]} */ items) => {
  setOwnProperty(parent, key, items.length ? items : undefined);
  context.onChange();
};
