// Tools page: tools grouped by source and effect, with their policy actions.

import { api } from "../lib/api.js";
import { h, replaceKeepingFocus } from "../lib/dom.js";
import { formatCount } from "../lib/format.js";
import { getParam } from "../lib/url.js";
import { PolicyDraft } from "../tools/policy-draft.js";
import { renderSourceCard } from "../tools/source.js";
import { renderEmptyState } from "../ui/components.js";
import { bindToParam, matchesSearch, renderCheckbox, renderSearchBox } from "../ui/controls.js";
import { mountPage, renderHeading } from "../ui/page.js";

const body = h("div.stack");
const draft = new PolicyDraft({ onChange: showTools, reloadPolicy: loadTools });
/** @type {Api.ToolSummary[]} */
let tools = [];

mountPage(async () => {
  await loadTools();
  const heading = renderHeading("Tools and policy", {
    description: "What each tool does when no mock set answers it.",
  });
  if (!tools.length) {
    const hint = [
      "Put function definitions, an MCP listing or an OpenAPI document in ",
      h("code", "tools/"),
      ".",
    ];
    return [heading, renderEmptyState("tools", "No tools yet", hint)];
  }
  const setUnreviewedFilter = (/** @type {boolean} */ checked) =>
    bindToParam("reviewed", showTools)(checked ? "no" : "");
  const filter = renderCheckbox("Not reviewed", getParam("reviewed") === "no", setUnreviewedFilter);
  return [
    heading,
    h("div.toolbar", renderSearchBox("Search the tools", showTools), filter),
    body,
    draft.saveBar,
  ];
});

/** Reads the policy version first, so that a save between the two requests causes a conflict. */
async function loadTools() {
  draft.version = (await api.get("/api/policy")).version;
  ({ tools } = await api.get("/api/tools"));
  showTools();
}

function showTools() {
  const isVisible = (/** @type {Api.ToolSummary} */ tool) =>
    matchesSearch(tool.name, tool.description, tool.source) &&
    !(getParam("reviewed") === "no" && tool.reviewed);
  const bySource = [...Map.groupBy(tools.filter(isVisible), (tool) => tool.source ?? "")];
  const emptyState = renderEmptyState(
    "tools",
    "No tool matches",
    `The project has ${formatCount(tools.length, "tool")}.`,
  );
  replaceKeepingFocus(
    body,
    bySource.length ? bySource.map(([source, tools]) => renderSourceCard(source, tools, draft)) : emptyState,
  );
}
