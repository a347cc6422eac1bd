// Stateless presentational components.

import { h, renderIcon } from "../lib/dom.js";
import { formatRelativeTime, humanizeName, toSentenceCase } from "../lib/format.js";

/** @import { Child } from "../lib/dom.js" */
/** @typedef {"good" | "bad" | "warn" | "info" | "accent" | "neutral"} Tone */

/** Status names by tone. `failed` is red and `not_graded` is amber, to distinguish them. */
const TONES = Object.entries({
  good: ["passed", "read"],
  bad: ["failed", "invalid", "error", "live"],
  warn: ["not_graded", "unanswered", "blocked", "block", "write", "invented", "overridden", "warning"],
  info: ["waiting", "running", "simulated", "succeed", "text"],
  accent: ["mocked", "generate", "written"],
});

/** @param {string} name a verdict, outcome, action, effect or origin */
export const getTone = (name) => TONES.find(([, names]) => names.includes(name))?.[0] ?? "neutral";

/** @param {string} name @param {string} [label] */
export const renderBadge = (name, label = humanizeName(name)) => h(`span.badge.${getTone(name)}`, label);

/** Renders a user-defined label, without a status color. @param {string} text */
export const renderTag = (text) => h("span.tag", text);

/** @param {Tone} tone @param {Child[]} children */
export const renderNotice = (tone, ...children) => h(`div.notice.${tone}`, children);

/**
 * Renders a server message, with backtick spans as `<code>`.
 * @param {string} text
 * @returns {Child}
 */
export const renderMessage = (text) =>
  toSentenceCase(text)
    .split(/`([^`\n]+)`/)
    .map((part, index) => (index % 2 ? h("code", part) : part));

/** @param {Child} title @param {Child[]} children */
export const renderSection = (title, ...children) => h("section.section", h("h3", title), children);

/** @param {Child} title @param {Child} actions @param {Child[]} children */
export const renderCard = (title, actions, ...children) =>
  h("section.card", h("header", h("h2", title), h("div.row", actions)), children);

/**
 * Renders a `<details>` element, and calls `renderContent` when it is first opened.
 * @param {Child} summary
 * @param {() => Child} renderContent
 */
export function renderCollapsible(summary, renderContent) {
  const details = h("details.folded", h("summary", summary));
  details.addEventListener("toggle", () => details.append(h("div.stack", renderContent())), { once: true });
  return details;
}

/**
 * Renders the placeholder for an empty view, with a hint and an optional action.
 * @param {string} iconName
 * @param {string} title
 * @param {Child} hint
 * @param {Child} [action]
 */
export const renderEmptyState = (iconName, title, hint, action) =>
  h("div.empty", renderIcon(iconName), h("h2", title), h("p.muted", hint), action);

/**
 * Renders name-value `pairs` as a `<dl>`, omitting pairs with an empty value.
 * @param {(readonly [Child, Child])[]} pairs
 * @param {string} [className]
 */
export const renderDefinitionList = (pairs, className = "facts") =>
  h(
    `dl.${className}`,
    pairs.map(([name, value]) => (value || value === 0) && h("div", h("dt", name), h("dd", value))),
  );

/** Renders `pairs` as a row of statistics. @param {(readonly [Child, Child])[]} pairs */
export const renderStats = (pairs) => renderDefinitionList(pairs, "figures");

/** @param {string} label @param {Child[]} headers @param {Child[][]} rows */
export function renderTable(label, headers, rows) {
  // On narrow viewports, cells are stacked and show their header through `data-label`.
  const labels = headers.map((header) => (typeof header === "string" ? header : null));
  const renderRow = (/** @type {Child[]} */ cells) =>
    h(
      "tr",
      cells.map((cell, index) => h("td", { "data-label": labels[index] }, cell)),
    );
  const headerRow = h(
    "tr",
    headers.map((header) => h("th", { scope: "col" }, header)),
  );
  const props = { role: "group", "aria-label": label, tabindex: 0 };
  return h("div.table", props, h("table", h("thead", headerRow), h("tbody", rows.map(renderRow))));
}

/**
 * Renders a link with an optional description.
 * @param {string} href
 * @param {Child} name
 * @param {Child} [description]
 */
export const renderNamedLink = (href, name, description) => [
  h("a.name", { href }, name),
  description && h("p.muted", description),
];

/** @param {string} timestamp */
export const renderTime = (timestamp) =>
  h(
    "time",
    { datetime: timestamp, title: new Date(timestamp).toLocaleString() },
    formatRelativeTime(timestamp),
  );

/** Renders `text` with its line breaks preserved. @param {Child} text */
export const renderVerbatimText = (text) => h("p.verbatim", text);

/** @param {string} text */
export const renderCodeBlock = (text) => h("pre.code", { tabindex: 0 }, text);
