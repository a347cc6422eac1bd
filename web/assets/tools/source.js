// Renders one source's tools, grouped by effect, each with its policy selector.

import { encodePath } from "../lib/api.js";
import { caller } from "../lib/caller.js";
import { h } from "../lib/dom.js";
import { formatCount } from "../lib/format.js";
import { renderBadge, renderCard, renderNamedLink, renderSection, renderTag } from "../ui/components.js";
import { renderSelect } from "../ui/controls.js";

/** @import { PolicyDraft } from "./policy-draft.js" */

/** @type {[Api.Action, string][]} */
const ACTIONS = [
  ["generate", "Generate an answer"],
  ["live", "Run the real tool"],
  ["block", "Block"],
  ["succeed", "Simulate a success"],
  ["client", "Hand back to the agent"],
];

/** @type {[Api.ToolEffect, string][]} */
const EFFECTS = [
  ["write", "Writes"],
  ["unknown", "Effect not stated, so counted as a write"],
  ["read", "Reads"],
];

/**
 * @param {string} source empty for tools without a source
 * @param {Api.ToolSummary[]} tools
 * @param {PolicyDraft} draft
 */
export function renderSourceCard(source, tools, draft) {
  const savedAction = tools[0]?.source_policy ?? null;
  const inherited = draft.getSetting("sources", source, savedAction);
  const sourceSetting =
    source &&
    h(
      "label.row",
      h("span.muted", "Whole source"),
      renderPolicySelect(draft, "sources", source, savedAction, "No setting"),
    );
  const renderEffectGroup = (/** @type {[Api.ToolEffect, string]} */ [effect, title]) => {
    const rows = tools
      .filter((tool) => tool.effect === effect)
      .map((tool) => renderToolRow(tool, inherited, draft));
    return rows.length > 0 && renderSection(title, h("ul.rows", rows));
  };
  return renderCard(
    [source || "No source", " ", h("small", formatCount(tools.length, "tool"))],
    sourceSetting,
    EFFECTS.map(renderEffectGroup),
  );
}

/**
 * @param {Api.ToolSummary} tool
 * @param {Api.Action | null} inherited
 * @param {PolicyDraft} draft
 */
function renderToolRow(tool, inherited, draft) {
  const action = draft.getSetting("tools", tool.name, tool.tool_policy) ?? inherited;
  return h(
    "li",
    h("div", renderNamedLink(encodePath`/tools/${tool.name}`, tool.name, h("span.clip", tool.description))),
    h(
      "div.row",
      tool.has_profile && renderTag("profile"),
      action ? renderBadge(action) : renderTag("not reviewed"),
    ),
    renderPolicySelect(
      draft,
      "tools",
      tool.name,
      tool.tool_policy,
      inherited ? "As its source" : "Default: generate",
    ),
  );
}

/**
 * @param {PolicyDraft} draft
 * @param {"tools" | "sources"} kind
 * @param {string} name
 * @param {Api.Action | null} savedAction
 * @param {string} unsetLabel
 */
function renderPolicySelect(draft, kind, name, savedAction, unsetLabel) {
  const value = draft.getSetting(kind, name, savedAction);
  const setAction = (/** @type {string} */ selectedValue) =>
    draft.updateSetting(
      kind,
      name,
      ACTIONS.find(([action]) => action === selectedValue)?.[0] ?? null,
      savedAction,
    );
  const label = kind === "tools" ? `Policy for ${name}` : `Whole source ${name}`;
  return renderSelect([["", unsetLabel], ...ACTIONS], value ?? "", setAction, {
    "aria-label": label,
    class: value === savedAction ? null : "changed",
    disabled: !caller.isOwner,
    title: caller.isOwner ? null : "Only an owner changes the policy",
  });
}
