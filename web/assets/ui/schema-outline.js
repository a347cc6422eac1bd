// Renders a read-only outline of a schema's fields and types.

import { h } from "../lib/dom.js";
import { toText } from "../lib/json.js";

/** @import { Child } from "../lib/dom.js" */

/** @param {Api.FormField} field */
export const renderSchemaOutline = (field) =>
  h(
    "div.outline",
    (field.items || !renderFieldList(field)) && h("p.muted", formatFieldType(field)),
    renderFieldList(field),
  );

/**
 * Renders the fields of an object, or of an array's items.
 * @param {Api.FormField} field
 * @returns {Child}
 */
function renderFieldList({ fields, items }) {
  const renderFieldItem = (/** @type {[string, Api.FormField]} */ [name, field]) =>
    h(
      "li",
      h("code", name),
      h("span.muted", ` ${formatFieldType(field)}${field.required ? "" : ", optional"}`),
      field.description && h("p.muted", field.description),
      renderFieldList(field),
    );
  const entries = Object.entries(fields);
  return entries.length ? h("ul", entries.map(renderFieldItem)) : items && renderFieldList(items);
}

/** @param {Api.FormField} field @returns {string} */
function formatFieldType({ types, choices, format, items }) {
  const formatType = (/** @type {string} */ type) => {
    if (type === "array") return items ? `list of ${formatFieldType(items)}` : "list";
    return (type === "string" && format) || type;
  };
  return (choices.length ? choices.map(toText) : types.map(formatType)).join(" | ") || "anything";
}
