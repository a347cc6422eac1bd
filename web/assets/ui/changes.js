// Renders the record changes made by a call.

import { h } from "../lib/dom.js";
import { getOwnProperty, toText } from "../lib/json.js";
import { renderBadge, renderDefinitionList } from "./components.js";

/** @param {Api.RecordChange[]} changes */
export const renderChangeList = (changes) =>
  h("ul.changes", changes.flatMap(dropOverwrittenStaleFields).map(renderChange));

/**
 * A write marks a record's fields stale and then sets some. Removes those that are set later.
 * @param {Api.RecordChange} change @param {number} index @param {Api.RecordChange[]} changes
 */
function dropOverwrittenStaleFields(change, index, changes) {
  if (change.how !== "stale") return [change];
  const laterChanges = changes
    .slice(index + 1)
    .filter(({ kind, id }) => kind === change.kind && id === change.id);
  const stale = (change.stale ?? []).filter((name) =>
    laterChanges.every(({ fields }) => getOwnProperty(fields, name) === undefined),
  );
  return stale.length === 0 && laterChanges.length > 0 ? [] : [{ ...change, stale }];
}

/** @param {Api.RecordChange} change */
function renderChange({ kind, id, how, fields = {}, was, stale = [] }) {
  const renderFieldRow = (/** @type {[string, unknown]} */ [name, value]) => {
    const oldValue = getOwnProperty(was, name);
    const replaced = oldValue !== undefined && [h("del", toText(oldValue)), " → "];
    return /** @type {const} */ ([name, h("span", replaced, h("ins", toText(value)))]);
  };
  return h(
    "li",
    h("div.row", h("strong", `${kind} ${id}`), renderBadge(how)),
    renderDefinitionList(Object.entries(fields).map(renderFieldRow), "tree"),
    stale.length > 0 && h("p.muted", `No longer known: ${stale.join(", ")}`),
  );
}
