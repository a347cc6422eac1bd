// A single-select list, controlled by click or by the j and k keys.

import { createKeyedList, h, setChildren } from "../lib/dom.js";
import { registerShortcut } from "../lib/keys.js";

/** @import { Child } from "../lib/dom.js" */

/** @template {{id: string}} T */
export class Picker {
  /** @type {T[]} */
  entries = [];
  selectedId = "";
  #updateList;

  /**
   * @param {string} label
   * @param {object} options
   * @param {(entry: T) => string} options.getLabel placeholder text until the row is rendered
   * @param {(entry: T) => Child} options.renderRow
   * @param {(entry: T) => unknown} options.getVersion a changed version re-renders the entry
   * @param {(entry: T) => unknown} options.onSelect
   */
  constructor(label, { getLabel, renderRow, getVersion, onSelect }) {
    this.element = h("ol.picker", { "aria-label": label });
    this.onSelect = onSelect;
    const renderLazily = createLazyRenderer(this.element);
    const renderItem = (/** @type {T} */ entry) => {
      const button = h(
        "button",
        { type: "button", "data-id": entry.id, onclick: () => this.selectEntry(entry.id) },
        getLabel(entry),
      );
      return renderLazily(h("li", button), () => setChildren(button, renderRow(entry)));
    };
    this.#updateList = createKeyedList(
      this.element,
      (entry) => `${entry.id} ${getVersion(entry)}`,
      renderItem,
    );
    registerShortcut("j", "Next", () => this.moveSelection(1));
    registerShortcut("k", "Previous", () => this.moveSelection(-1));
  }

  /** @param {T[]} entries */
  setEntries(entries) {
    this.entries = entries;
    this.#updateList(entries);
    this.#markSelected();
  }

  /** @param {string} id */
  selectEntry(id) {
    const entry = this.entries.find((entry) => entry.id === id);
    if (!entry) return;
    this.selectedId = id;
    this.#markSelected()?.scrollIntoView({ block: "nearest" });
    this.onSelect(entry);
  }

  /** @param {number} offset */
  moveSelection(offset) {
    const next = this.entries[this.entries.findIndex(({ id }) => id === this.selectedId) + offset];
    if (next) this.selectEntry(next.id);
  }

  #markSelected() {
    this.element.querySelector("[aria-current]")?.removeAttribute("aria-current");
    const selectedElement = this.element.querySelector(`[data-id="${CSS.escape(this.selectedId)}"]`);
    selectedElement?.setAttribute("aria-current", "true");
    return selectedElement;
  }
}

/**
 * Returns a function that defers rendering an item until it is within one `list` height of the
 * visible area.
 * @param {HTMLElement} list
 */
function createLazyRenderer(list) {
  /** @type {WeakMap<Element, () => unknown>} */
  const renderCallbacks = new WeakMap();
  const observer = new IntersectionObserver(
    (intersections) => {
      for (const { target } of intersections.filter((intersection) => intersection.isIntersecting)) {
        observer.unobserve(target);
        renderCallbacks.get(target)?.();
      }
    },
    { root: list, rootMargin: "100%" },
  );
  return (/** @type {HTMLElement} */ item, /** @type {() => unknown} */ renderContent) => {
    renderCallbacks.set(item, renderContent);
    observer.observe(item);
    return item;
  };
}
