// Mock set list page.

import { api, encodePath } from "../lib/api.js";
import { caller } from "../lib/caller.js";
import { h, renderIcon } from "../lib/dom.js";
import { getScenarioUrl } from "../lib/url.js";
import { renderUsages } from "../mocks/usages.js";
import { renderEmptyState, renderNamedLink, renderTag } from "../ui/components.js";
import { renderButton, renderPrimaryButton } from "../ui/controls.js";
import { promptForName } from "../ui/dialog.js";
import { mountPage, renderHeading } from "../ui/page.js";
import { renderSearchList } from "../ui/search-list.js";

mountPage(async () => {
  /** @type {Api.MockSetList} */
  const { mock_sets: sets } = await api.get("/api/mock-sets");
  const actions =
    caller.canEdit && renderPrimaryButton([renderIcon("plus"), "New mock set"], openCreateDialog);
  const list = renderSearchList("Mock sets", sets, {
    headers: ["Name", "Tools", "Cases", "Tags", "Used in"],
    renderRow: renderMockSetRow,
    getSearchTexts: (set) => [set.name, set.description, ...set.tags, ...set.tools],
  });
  return [
    renderHeading("Mock sets", {
      description: "Scripted answers, for when a test depends on an exact value or error.",
      actions,
    }),
    sets.length
      ? list
      : renderEmptyState(
          "mock-sets",
          "No mock sets yet",
          "Make one here, or choose “Save as case” on a call in a trace.",
        ),
  ];
});

/** @param {Api.MockSetSummary} set */
function renderMockSetRow(set) {
  const { name, scenario, description } = set;
  const shareButton =
    scenario &&
    caller.canEdit &&
    renderButton("Move to the library", () => moveToLibrary(set), { class: "quiet add" });
  return [
    scenario
      ? [
          renderNamedLink(getScenarioUrl(set.file), name, description || "Private to its scenario"),
          shareButton,
        ]
      : renderNamedLink(encodePath`/mock-sets/${name}`, name, description),
    h(
      "div.row",
      set.tools.map((tool) => h("code", tool)),
    ),
    set.cases,
    h("div.row", set.tags.map(renderTag)),
    renderUsages(set.used_in),
  ];
}

/** @param {Api.StoredDefinition} set */
const openMockSet = (set) => location.assign(encodePath`/mock-sets/${set.name}`);

function openCreateDialog() {
  promptForName("New mock set", "Create", (name) =>
    api.post("/api/mock-sets", { name, value: { tools: {} } }).then(openMockSet),
  );
}

/** @param {Api.MockSetSummary} set */
function moveToLibrary({ name: oldName, file }) {
  promptForName("Move to the library", "Move", (name) =>
    api.post(encodePath`/api/mock-sets/${oldName}/share`, { scenario: file, name }).then(openMockSet),
  );
}
