// Dialog for calling a tool manually, without an agent.

import { api, createStaleFilter, encodePath } from "../lib/api.js";
import { h, setChildren } from "../lib/dom.js";
import { renderField, renderSelect, showErrorToast } from "../ui/controls.js";
import { openDialog } from "../ui/dialog.js";
import { ValueEditor } from "../ui/value-editor.js";

/**
 * @param {Api.ToolSummary[]} tools
 * @param {(call: {tool: string, arguments: unknown}) => unknown} sendCall
 */
export async function openManualCallDialog(tools, sendCall) {
  const [firstTool] = tools;
  if (!firstTool) throw new Error("this project has no tools yet; put their definitions in `tools/`");
  const body = h("div.stack");
  const discardStale = createStaleFilter();
  /** @type {() => unknown} */
  let submitCall;
  const selectTool = async (/** @type {string} */ tool) => {
    /** @type {Api.ToolForms | undefined} */
    const forms = await discardStale(api.get(encodePath`/api/tools/${tool}/forms`));
    if (!forms) return;
    const editor = new ValueEditor("Arguments", forms.arguments);
    submitCall = () => sendCall({ tool, arguments: editor.getValue() ?? {} });
    setChildren(body, h("p.muted", tools.find(({ name }) => name === tool)?.description), editor.element);
  };
  await selectTool(firstTool.name);
  const toolSelect = renderSelect(
    tools.map(({ name }) => name),
    firstTool.name,
    (name) => selectTool(name).catch(showErrorToast),
  );
  openDialog("Call a tool", [renderField("Tool", toolSelect), body], {
    label: "Call",
    onConfirm: () => submitCall(),
  });
}
