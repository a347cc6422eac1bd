// Tool page: arguments, response schema and profile.

import { api, encodePath } from "../lib/api.js";
import { caller } from "../lib/caller.js";
import { h } from "../lib/dom.js";
import { formatJson, parseJson } from "../lib/json.js";
import { getLastPathSegment } from "../lib/url.js";
import { renderProfileCard } from "../tools/profile.js";
import { renderBadge, renderCard, renderDefinitionList, renderSection } from "../ui/components.js";
import { renderTextarea } from "../ui/controls.js";
import { mountPage, renderHeading } from "../ui/page.js";
import { SaveController } from "../ui/save-controller.js";
import { renderSchemaOutline } from "../ui/schema-outline.js";

const toolUrl = encodePath`/api/tools/${getLastPathSegment()}`;

mountPage(async () => {
  /** @type {[Api.ToolDetails, Api.ToolForms]} */
  const [details, forms] = await Promise.all([api.get(toolUrl), api.get(`${toolUrl}/forms`)]);
  const { name, tool, profile } = details;
  if (!tool) throw new Error(`${details.file} cannot be loaded; \`mockwright check\` says why`);
  const drift = profile && (await api.get(`${toolUrl}/drift`));
  const definitionList = renderDefinitionList([
    ["When no mock set answers", [renderBadge(tool.action), h("span.muted", ` because ${tool.why}`)]],
    ["Effect", renderBadge(tool.effect)],
    ["Source", tool.source],
    ["File", h("code", details.file)],
    ["Hidden outputs", tool.hidden_outputs?.join(", ")],
    ["Approvers", tool.approvers?.join(", ")],
  ]);
  return [
    renderHeading(name, { parent: ["Tools", "/tools"], description: tool.description }),
    h(
      "div.halves",
      h(
        "div.stack",
        renderCard(
          "Definition",
          null,
          definitionList,
          renderSection("Arguments", renderSchemaOutline(forms.arguments)),
        ),
        renderProfileCard(profile, drift),
      ),
      renderSchemaCard(details.version, tool),
    ),
  ];
});

/** @param {string} initialVersion the tool's version at load @param {Api.ToolSummary} tool */
function renderSchemaCard(initialVersion, { response_schema }) {
  let version = initialVersion;
  const saveController = new SaveController("tool", async () => {
    const set = { response_schema: schemaTextarea.value.trim() ? parseJson(schemaTextarea.value) : null };
    ({ version } = await api.patch(toolUrl, { version, set }));
  });
  const schemaTextarea = renderTextarea(
    formatJson(response_schema ?? undefined),
    () => saveController.markDirty(),
    {
      class: "code tall",
      "aria-label": "Response schema",
      placeholder: '{"type": "object", "properties": {}}',
      spellcheck: "false",
      readonly: !caller.canEdit,
    },
  );
  const hint = h(
    "p.muted",
    "Every generated or scripted result must fit this JSON Schema. With none, a result is free-form JSON.",
  );
  return renderCard(
    "Response schema",
    saveController.button,
    hint,
    saveController.errorElement,
    schemaTextarea,
  );
}
