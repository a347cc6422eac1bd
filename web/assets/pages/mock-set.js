// Mock set page. It edits the raw file value, so unedited parts keep their shorthand form.

import { api, buildQuery, createStaleFilter, encodePath } from "../lib/api.js";
import { caller } from "../lib/caller.js";
import { h, setChildren } from "../lib/dom.js";
import { getOwnProperty, setOwnProperty } from "../lib/json.js";
import { getLastPathSegment, getParam, setParams } from "../lib/url.js";
import { renderToolMocks } from "../mocks/tool-mocks.js";
import { renderUsages } from "../mocks/usages.js";
import { renderEmptyState } from "../ui/components.js";
import {
  renderButton,
  renderField,
  renderInput,
  renderSegmentedControl,
  renderSelect,
  showErrorToast,
} from "../ui/controls.js";
import { openDialog, promptForName, renderDeleteButton, renderError } from "../ui/dialog.js";
import { renderFinding } from "../ui/finding.js";
import { mountPage, renderHeading } from "../ui/page.js";
import { SaveController, validateInputs } from "../ui/save-controller.js";

/** @import { RawMockSet } from "../mocks/types.js" */

const name = getLastPathSegment();
const mockSetUrl = encodePath`/api/mock-sets/${name}`;
const saveController = new SaveController("mock set", async () => {
  /** @type {Api.StoredDefinition} */
  const saved = await api.put(mockSetUrl, { version, value: mockSet });
  version = saved.version;
  await showFindings(saved);
});
const findings = h("div.stack", { role: "status" });
const tabs = h("div.toolbar");
const body = h("div");
const discardStale = createStaleFilter();
/** @type {RawMockSet} */
let mockSet;
let version = "";
/** @type {string[]} */
let projectToolNames = [];

mountPage(async () => {
  /** @type {[Api.StoredDefinition, Api.ToolList, Api.SetUsageList]} */
  const [stored, { tools }, { used_in }] = await Promise.all([
    api.get(mockSetUrl),
    api.get("/api/tools"),
    api.get(`${mockSetUrl}/uses`),
  ]);
  mockSet = /** @type {RawMockSet} */ (stored.value);
  version = stored.version;
  projectToolNames = tools.map((tool) => tool.name);
  await Promise.all([showTool(getParam("tool")), showFindings(stored)]);
  const actions = caller.canEdit && [
    renderButton("Duplicate", openDuplicateDialog),
    renderDeleteButton("this mock set", `${stored.file} is deleted.`, () =>
      api.delete(mockSetUrl + buildQuery({ version })).then(() => saveController.navigateAway("/mock-sets")),
    ),
    saveController.button,
  ];
  return [
    renderHeading(name, {
      parent: ["Mock sets", "/mock-sets"],
      description: h("code", stored.file),
      actions,
    }),
    saveController.errorElement,
    findings,
    h(
      "div.card.about",
      renderEditableFieldset(renderMetadataFields()),
      h("div.field", h("span", "Used in"), renderUsages(used_in)),
    ),
    tabs,
    body,
  ];
});

/**
 * Shows the findings for `file`: a saved set can still have schema violations or unreachable
 * cases.
 * @param {Api.StoredDefinition} stored
 */
async function showFindings({ file }) {
  const filterFileFindings = (/** @type {Api.CheckReport} */ report) =>
    report.findings.filter((finding) => finding.file.endsWith(file));
  setChildren(
    findings,
    await api.get("/api/check").then((report) => filterFileFindings(report).map(renderFinding), renderError),
  );
  if (findings.hasChildNodes()) findings.scrollIntoView({ block: "nearest" });
}

/** @param {HTMLElement | HTMLElement[]} controls */
const renderEditableFieldset = (controls) => h("fieldset.bare", { disabled: !caller.canEdit }, controls);

/** @param {string} key @param {unknown} value */
function updateProperty(key, value) {
  setOwnProperty(mockSet, key, value);
  saveController.markDirty();
}

function renderMetadataFields() {
  const setTags = (/** @type {string} */ text) => {
    const tags = text.split(",").flatMap((tag) => tag.trim() || []);
    updateProperty("tags", tags.length ? tags : undefined);
  };
  return [
    renderField(
      "Description",
      renderInput(mockSet.description ?? "", (text) => updateProperty("description", text || undefined)),
    ),
    renderField(
      "Tags",
      renderInput(mockSet.tags?.join(", ") ?? "", setTags, { placeholder: "errors, refunds" }),
    ),
  ];
}

/**
 * Shows the cases of `requestedTool`, or of the first tool if the set lacks it.
 * @param {string} requestedTool
 */
async function showTool(requestedTool) {
  const tools = mockSet.tools ?? {};
  const tool = Object.hasOwn(tools, requestedTool) ? requestedTool : Object.keys(tools)[0];
  setParams({ tool: tool ?? "" });
  showTabs(Object.keys(tools), tool);
  if (!tool)
    return setChildren(
      body,
      renderEmptyState("mock-sets", "No tools yet", "Add a tool, and then the cases that answer it."),
    );
  const mocks = getOwnProperty(tools, tool) ?? {};
  const onChange = () => updateProperty("tools", Object.assign(tools, { [tool]: mocks }));
  const editor = await discardStale(renderToolMocks(tool, projectToolNames.includes(tool), mocks, onChange));
  return editor && setChildren(body, renderEditableFieldset(editor));
}

/** @param {string[]} tools @param {string} [tool] */
function showTabs(tools, tool) {
  const unusedTools = projectToolNames.filter((name) => !tools.includes(name));
  const selectTool = (/** @type {string} */ toolName) => {
    if (!validateInputs()) throw new Error("put this tool's cases right first");
    return showTool(toolName);
  };
  const addTool = (/** @type {string} */ toolName) =>
    updateTools({ ...mockSet.tools, [toolName]: {} }, toolName);
  const removeTool = () =>
    updateTools(
      Object.fromEntries(Object.entries(mockSet.tools ?? {}).filter(([name]) => name !== tool)),
      "",
    );
  setChildren(
    tabs,
    tool && renderSegmentedControl("Tool", tools, tool, selectTool),
    caller.canEdit && [
      unusedTools.length > 0 &&
        renderSelect([["", "Add a tool…"], ...unusedTools], "", addTool, { "aria-label": "Add a tool" }),
      tool &&
        h(
          "div.row.end",
          unusedTools.length > 0 && renderButton("Re-bind", () => openRebindDialog(tool, unusedTools)),
          renderButton("Remove the tool", removeTool),
        ),
    ],
  );
}

/** @param {RawMockSet["tools"]} tools @param {string} selectedTool */
function updateTools(tools, selectedTool) {
  updateProperty("tools", tools);
  return showTool(selectedTool).catch(showErrorToast);
}

/** @param {string} from @param {string[]} unusedTools */
async function openRebindDialog(from, unusedTools) {
  if (!(await saveController.saveChanges())) return;
  const targetSelect = renderSelect(unusedTools, unusedTools[0] ?? "", () => {});
  const onConfirm = async () => {
    await api.post(encodePath`/api/tools/${targetSelect.value}/rebind`, { from, set: { name } });
    saveController.navigateAway(encodePath`?tool=${targetSelect.value}`);
  };
  openDialog(
    `Re-bind ${from}`,
    renderField("Move its cases to", targetSelect, "For a tool that has a new name."),
    {
      label: "Re-bind",
      onConfirm,
    },
  );
}

async function openDuplicateDialog() {
  if (!(await saveController.saveChanges())) return;
  const duplicateMockSet = async (/** @type {string} */ name) => {
    const stored = await api.post(`${mockSetUrl}/duplicate`, { name });
    saveController.navigateAway(encodePath`/mock-sets/${stored.name}`);
  };
  promptForName("Duplicate this mock set", "Duplicate", duplicateMockSet, `${name} copy`);
}
