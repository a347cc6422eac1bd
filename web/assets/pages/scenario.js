// Scenario page: the source editor, the pre-run checks and the compiled files.

import { api, buildQuery, encodePath } from "../lib/api.js";
import { caller } from "../lib/caller.js";
import { h, renderIcon, replaceKeepingFocus, setChildren } from "../lib/dom.js";
import { getLastPathSegment, getScenarioUrl } from "../lib/url.js";
import { CompiledCard } from "../scenario/compiled.js";
import { checkScenario, renderToolNotices, runScenario } from "../scenario/run.js";
import { renderBadge, renderCard, renderTable, renderTag } from "../ui/components.js";
import { renderButton, renderTextarea } from "../ui/controls.js";
import { renderDeleteButton, renderError } from "../ui/dialog.js";
import { renderFinding } from "../ui/finding.js";
import { mountPage, renderHeading } from "../ui/page.js";
import { SaveController } from "../ui/save-controller.js";

/** The page URL may end in the scenario's name, which `showScenario` replaces with its path. */
const getApiUrl = () => encodePath`/api/scenarios/${getLastPathSegment()}`;
const saveController = new SaveController("scenario", saveScenario);
const sourceTextarea = renderTextarea("", () => saveController.markDirty(), {
  class: "code tall",
  "aria-label": "The scenario's file",
  spellcheck: "false",
  readonly: !caller.canEdit,
});
const headerElement = h("div");
const findings = h("div.stack");
const checks = h("div.stack");
const compiledCard = new CompiledCard(
  () => `${getApiUrl()}/compiled`,
  () => saveController.saveChanges(),
);
let version = "";

mountPage(async () => {
  /** @type {Api.StoredDefinition} */
  const stored = await api.get(getApiUrl());
  sourceTextarea.value = stored.text;
  await showScenario(stored);
  const sidePanel = h("div.stack", compiledCard.element, renderCard("Before it runs", null, checks));
  return [
    headerElement,
    h(
      "div.halves.wider",
      renderCard(h("code", stored.file), null, saveController.errorElement, findings, sourceTextarea),
      sidePanel,
    ),
  ];
});

async function saveScenario() {
  await showScenario(await api.put(getApiUrl(), { version, text: sourceTextarea.value }));
}

/** Updates the URL, header, checks and compiled files from `stored`. @param {Api.StoredDefinition} stored */
async function showScenario(stored) {
  version = stored.version;
  history.replaceState(null, "", getScenarioUrl(stored.file));
  replaceKeepingFocus(headerElement, renderHeader(stored));
  const checkPromise = checkScenario(stored.file).then(showCheckResult, (error) =>
    setChildren(checks, renderError(error)),
  );
  await Promise.all([checkPromise, compiledCard.loadFiles()]);
}

/** @param {Api.StoredDefinition} stored */
function renderHeader({ name, file }) {
  const createRunHandler = (/** @type {boolean} */ play) => async () =>
    (await saveController.saveChanges()) && runScenario({ name, file }, { play });
  const deleteScenario = () =>
    api.delete(getApiUrl() + buildQuery({ version })).then(() => saveController.navigateAway("/scenarios"));
  return renderHeading(name, {
    parent: ["Scenarios", "/scenarios"],
    titleSuffix: h("a", { href: encodePath`/runs?search=${name}` }, "Earlier runs"),
    actions: caller.canEdit && [
      renderDeleteButton("this scenario", `${file} is deleted.`, deleteScenario),
      renderButton("Open in the playground", createRunHandler(false)),
      renderButton([renderIcon("play"), "Run"], createRunHandler(true)),
      saveController.button,
    ],
  });
}

/** @param {Api.ScenarioCheck} checkResult */
function showCheckResult(checkResult) {
  setChildren(findings, checkResult.findings.map(renderFinding));
  const routes = checkResult.tools.map(renderToolRoute);
  setChildren(
    checks,
    renderToolNotices(checkResult),
    routes.length
      ? renderTable("Tools", ["Tool", "Answered by"], routes)
      : h("p.muted", "It has no tools, or cannot start."),
  );
}

/**
 * Renders a tool's route, with badges in the order of the gate's stages.
 * @param {Api.ToolRoute} route
 */
const renderToolRoute = ({ tool, stops, needs_approval, mock_sets, action, why }) => [
  h("code", tool),
  h(
    "div.row",
    { title: why },
    needs_approval && renderTag("needs approval"),
    stops && renderBadge("waiting", "a person"),
    mock_sets.map((set) => renderTag(set.name)),
    action ? renderBadge(action) : h("span.muted", why),
  ),
];
