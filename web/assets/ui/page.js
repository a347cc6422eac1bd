// Shared page setup: mounting, the heading, the error page and the inbox counter.

import { api } from "../lib/api.js";
import { getElement, h, setChildren } from "../lib/dom.js";
import { registerShortcut, shortcuts } from "../lib/keys.js";
import { startPolling } from "../lib/live-updates.js";
import { renderDefinitionList } from "./components.js";
import { openDialog, renderError } from "./dialog.js";

/** @import { Child } from "../lib/dom.js" */

const COUNT_POLL_INTERVAL_MS = 4000;

/**
 * Mounts the result of `renderContent`, or an error page if it rejects.
 * @param {() => Promise<Child>} renderContent
 */
export async function mountPage(renderContent) {
  const main = getElement("main");
  registerShortcut("?", "Show the shortcuts", showShortcuts);
  getElement("#shortcuts").onclick = showShortcuts;
  setChildren(main, await renderContent().catch(renderErrorPage));
  main.ariaBusy = "false";
  startPolling(COUNT_POLL_INTERVAL_MS, refreshWaitingCount);
  refreshWaitingCount().catch(() => {});
}

/** @param {Error & {status?: number}} error */
function renderErrorPage(error) {
  const title = error.status === 404 ? "Not found" : "This page could not be loaded";
  const retryLink = h("a.button", { href: location.pathname + location.search }, "Try again");
  return [renderHeading(title), renderError(error), h("div", retryLink)];
}

/**
 * Renders the page heading and sets `document.title`.
 * @param {string} title
 * @param {{parent?: [string, string], titleSuffix?: Child, description?: Child,
 *   actions?: Child}} [options]
 */
export function renderHeading(title, { parent, titleSuffix, description, actions } = {}) {
  document.title = `${title} · Mockwright`;
  return h(
    "header.heading",
    h(
      "div.titles",
      h("div.row", parent && h("a.parent", { href: parent[1] }, parent[0]), h("h1", title), titleSuffix),
      description && h("p.muted", description),
    ),
    h("div.row", actions),
  );
}

/**
 * Asks for confirmation before unload while `isDirty` returns true.
 * @param {() => boolean} isDirty
 */
export function guardUnsavedChanges(isDirty) {
  window.addEventListener("beforeunload", (event) => isDirty() && event.preventDefault());
}

/** @param {number} total */
export function showWaitingCount(total) {
  setChildren(getElement("#waiting"), total).hidden = total === 0;
}

async function refreshWaitingCount() {
  /** @type {Api.StopList} */
  const { total } = await api.get("/api/stops?limit=1");
  showWaitingCount(total);
}

function showShortcuts() {
  const keys = [...shortcuts].map(
    ([key, { description }]) => /** @type {const} */ ([h("kbd", key), description]),
  );
  openDialog("Shortcuts", renderDefinitionList(keys));
}
