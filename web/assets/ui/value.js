// Renders a JSON value as a tree or as raw JSON.

import { h, setChildren } from "../lib/dom.js";
import { formatCount } from "../lib/format.js";
import { appendPointer, formatJson, getJsonType, getOwnProperty, isObject, toText } from "../lib/json.js";
import { renderBadge, renderCodeBlock, renderCollapsible, renderDefinitionList } from "./components.js";
import { renderIconButton, renderSegmentedControl, showToast } from "./controls.js";

/** @import { Child } from "../lib/dom.js" */
/** @typedef {{[pointer: string]: Api.ValueOrigin}} Origins */

/** Array or object entries beyond this count are collapsed. */
const MAX_VISIBLE_ENTRIES = 50;
const MAX_PREVIEW_LENGTH = 160;
const ORIGIN_LABELS = {
  text: "from the text",
  arguments: "from the arguments",
  world: "from the world",
  derived: "derived",
  invented: "invented",
};

/**
 * Renders `value` in a titled section with the Formatted/JSON toggle.
 * @param {string} title
 * @param {unknown} value
 * @param {Origins} [origins]
 */
export function renderValueSection(title, value, origins) {
  const body = h("div");
  const showView = (/** @type {string} */ view) => {
    localStorage.setItem("view", view);
    setChildren(body, view === "JSON" ? renderCodeBlock(formatJson(value)) : renderValue(value, origins));
  };
  const view = localStorage.getItem("view") ?? "Formatted";
  showView(view);
  const copyValue = () => navigator.clipboard.writeText(formatJson(value)).then(() => showToast("Copied"));
  const controls = [
    renderSegmentedControl(`View of ${title}`, ["Formatted", "JSON"], view, showView),
    navigator.clipboard && renderIconButton("copy", `Copy ${title}`, copyValue),
  ];
  return h("section.section", h("header", h("h3", title), h("div.row", controls)), body);
}

/**
 * Renders `value` as a key-value tree, with a badge on each leaf that is in `origins`.
 * @param {unknown} value
 * @param {Origins} [origins]
 */
export function renderValue(value, origins) {
  /** @param {unknown} value @param {string} pointer @returns {Child} */
  const renderNode = (value, pointer) => {
    const entries = isObject(value) || Array.isArray(value) ? Object.entries(value) : [];
    if (entries.length) return renderEntries(entries, pointer, Array.isArray(value));
    const origin = getOwnProperty(origins, pointer);
    return h("div.leaf", renderLeaf(value), origin && renderBadge(origin, ORIGIN_LABELS[origin]));
  };
  /**
   * @param {[string, unknown][]} entries
   * @param {string} pointer
   * @param {boolean} isNumbered
   * @returns {Child}
   */
  const renderEntries = (entries, pointer, isNumbered) => {
    const renderEntry = (/** @type {[string, unknown]} */ [key, childValue]) =>
      /** @type {const} */ ([
        isNumbered ? Number(key) + 1 : key,
        renderNode(childValue, appendPointer(pointer, key)),
      ]);
    const rest = entries.slice(MAX_VISIBLE_ENTRIES);
    return [
      renderDefinitionList(
        entries.slice(0, MAX_VISIBLE_ENTRIES).map(renderEntry),
        isNumbered ? "tree.numbered" : "tree",
      ),
      rest.length > 0 &&
        renderCollapsible(`${formatCount(rest.length, "more value")}`, () =>
          renderEntries(rest, pointer, isNumbered),
        ),
    ];
  };
  return h("div.value", renderNode(value, ""));
}

/** @param {unknown} value */
function renderLeaf(value) {
  const type = getJsonType(value);
  const isEmpty = value === "" || type === "array" || type === "object";
  return isEmpty ? h("span.null", "empty") : h(`span.verbatim.${type}`, toText(value));
}

/** Formats `value` as one line, truncated to `MAX_PREVIEW_LENGTH`. @param {unknown} value */
export function formatPreview(value) {
  const pairs =
    isObject(value) && Object.entries(value).map(([key, childValue]) => `${key}: ${toText(childValue)}`);
  const text = pairs ? pairs.join(", ") : toText(value);
  return text.length > MAX_PREVIEW_LENGTH ? `${text.slice(0, MAX_PREVIEW_LENGTH)}…` : text;
}
