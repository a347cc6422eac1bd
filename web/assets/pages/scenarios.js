// Scenario list page.

import { api } from "../lib/api.js";
import { caller } from "../lib/caller.js";
import { h, renderIcon } from "../lib/dom.js";
import { getScenarioUrl } from "../lib/url.js";
import { runScenario } from "../scenario/run.js";
import { renderBadge, renderEmptyState, renderNamedLink, renderTag } from "../ui/components.js";
import { renderButton, renderPrimaryButton } from "../ui/controls.js";
import { promptForName } from "../ui/dialog.js";
import { mountPage, renderHeading } from "../ui/page.js";
import { renderSearchList } from "../ui/search-list.js";

const SCENARIO_TEMPLATE = `# What the systems behind the tools hold and do. Empty is the happy path.
external_systems: ""
steps:
  - user: Hello.
`;

mountPage(async () => {
  /** @type {Api.ScenarioList} */
  const { scenarios } = await api.get("/api/scenarios");
  const actions =
    caller.canEdit && renderPrimaryButton([renderIcon("plus"), "New scenario"], openCreateDialog);
  const list = renderSearchList("Scenarios", scenarios, {
    headers: ["Name", "File", "Steps", "Tags", h("span.unseen", "Actions")],
    renderRow: renderScenarioRow,
    getSearchTexts: ({ name, file, description, tags }) => [name, file, description, ...tags],
  });
  return [
    renderHeading("Scenarios", {
      description: "Test cases: what the systems hold, what the user says, and what should happen.",
      actions,
    }),
    scenarios.length
      ? list
      : renderEmptyState(
          "scenarios",
          "No scenarios yet",
          "Write one here, or save a conversation in the playground.",
        ),
  ];
});

/** @param {Api.ScenarioSummary} scenario */
function renderScenarioRow(scenario) {
  const { name, file, description, steps, tags, mistake: validationError } = scenario;
  const runButton = renderButton([renderIcon("play"), "Run"], () => runScenario(scenario), {
    "aria-label": `Run ${name}`,
  });
  return [
    renderNamedLink(getScenarioUrl(file), name, description),
    h("code", file),
    steps,
    h("div.row", tags.map(renderTag)),
    h("div.row.end", validationError ? renderBadge("invalid", "has a mistake") : caller.canEdit && runButton),
  ];
}

function openCreateDialog() {
  promptForName("New scenario", "Create", async (name) => {
    /** @type {Api.StoredDefinition} */
    const stored = await api.post("/api/scenarios", { name, text: SCENARIO_TEMPLATE });
    location.assign(getScenarioUrl(stored.file));
  });
}
