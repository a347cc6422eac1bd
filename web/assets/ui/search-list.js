// A table of definitions, filtered by a search input.

import { h, setChildren } from "../lib/dom.js";
import { renderEmptyState, renderTable } from "./components.js";
import { matchesSearch, renderSearchBox } from "./controls.js";

/** @import { Child } from "../lib/dom.js" */

/**
 * @template T
 * @param {string} label
 * @param {T[]} items
 * @param {object} options
 * @param {Child[]} options.headers
 * @param {(item: T) => Child[]} options.renderRow
 * @param {(item: T) => (string | null)[]} options.getSearchTexts
 */
export function renderSearchList(label, items, { headers, renderRow, getSearchTexts }) {
  const body = h("div");
  const showMatches = () => {
    const matches = items.filter((item) => matchesSearch(...getSearchTexts(item)));
    setChildren(
      body,
      matches.length
        ? renderTable(label, headers, matches.map(renderRow))
        : renderEmptyState("runs", "Nothing matches", "Try another search."),
    );
  };
  showMatches();
  return [h("div.toolbar", renderSearchBox("Search by name or tag", showMatches)), body];
}
