// Renders links to the scenarios that use a mock set.

import { h } from "../lib/dom.js";
import { getScenarioUrl } from "../lib/url.js";

/** @param {Api.SetUsage[]} usages */
export function renderUsages(usages) {
  const renderUsageLink = (/** @type {Api.SetUsage} */ { scenario, file, step }) => {
    const href = file.startsWith("tables") ? "/tables" : getScenarioUrl(file);
    return h("li", h("a", { href, title: file }, scenario, step && `, step ${step}`));
  };
  return usages.length ? h("ul.row", usages.map(renderUsageLink)) : h("p.muted", "No scenario");
}
