// Unsaved policy changes, and the review dialog shown before saving.

import { api } from "../lib/api.js";
import { h, setChildren } from "../lib/dom.js";
import { formatCount } from "../lib/format.js";
import { renderBadge, renderMessage, renderNotice, renderTable, renderTag } from "../ui/components.js";
import { renderButton, renderPrimaryButton, showToast } from "../ui/controls.js";
import { openDialog } from "../ui/dialog.js";
import { guardUnsavedChanges } from "../ui/page.js";
import { isVersionConflict } from "../ui/save-controller.js";

/** @typedef {Map<string, Api.Action | null>} PolicySettings null deletes a setting */

export class PolicyDraft {
  version = "";
  /** @type {{tools: PolicySettings, sources: PolicySettings}} */
  #changes = { tools: new Map(), sources: new Map() };
  #summary = h("span", { role: "status" });
  saveBar = h(
    "div.savebar",
    { hidden: true },
    this.#summary,
    h(
      "div.row",
      renderButton("Discard", () => this.#discardChanges()),
      renderPrimaryButton("Review and save", () => this.#reviewChanges()),
    ),
  );

  /** @param {{onChange: () => void, reloadPolicy: () => Promise<void>}} callbacks */
  constructor(callbacks) {
    this.callbacks = callbacks;
    guardUnsavedChanges(() => !this.saveBar.hidden);
  }

  /**
   * Returns the draft action for `name`, or `savedAction` if it is unchanged.
   * @param {"tools" | "sources"} kind
   * @param {string} name
   * @param {Api.Action | null} savedAction
   */
  getSetting(kind, name, savedAction) {
    const draftAction = this.#changes[kind].get(name);
    return draftAction === undefined ? savedAction : draftAction;
  }

  /**
   * @param {"tools" | "sources"} kind
   * @param {string} name
   * @param {Api.Action | null} action
   * @param {Api.Action | null} savedAction
   */
  updateSetting(kind, name, action, savedAction) {
    if (action === savedAction) this.#changes[kind].delete(name);
    else this.#changes[kind].set(name, action);
    this.#handleChange();
  }

  #handleChange() {
    const actions = Object.values(this.#changes).flatMap((settings) => [...settings.values()]);
    const warning = actions.includes("live") && renderBadge("live", "calls real systems");
    setChildren(this.#summary, formatCount(actions.length, "unsaved change"), " ", warning);
    this.saveBar.hidden = actions.length === 0;
    this.callbacks.onChange();
  }

  #discardChanges() {
    for (const settings of Object.values(this.#changes)) settings.clear();
    this.#handleChange();
  }

  /**
   * Sends the draft. Returns undefined on a version conflict.
   * @param {boolean} dry_run
   * @returns {Promise<Api.PolicyPatchResponse | undefined>}
   */
  async #patchPolicy(dry_run) {
    const [tools, sources] = [this.#changes.tools, this.#changes.sources].map((map) =>
      Object.fromEntries(map),
    );
    try {
      return await api.patch("/api/policy", { version: this.version, tools, sources, dry_run });
    } catch (error) {
      if (!isVersionConflict(error)) throw error;
      await this.callbacks.reloadPolicy();
      const text =
        "The policy was changed after you opened it, so nothing was saved. The page now shows that version, with your changes on top.";
      openDialog("Someone saved first", h("p", text), {
        label: "Review again",
        onConfirm: () => this.#reviewChanges(),
      });
      return undefined;
    }
  }

  async #reviewChanges() {
    const { changes } = (await this.#patchPolicy(true)) ?? {};
    if (!changes) return;
    const enablesLive = changes.some(({ to }) => to === "live");
    const label = enablesLive ? "Save and go live" : "Save";
    openDialog(
      "Change the policy?",
      [enablesLive && renderLiveWarning(changes), renderChangeSummary(changes)],
      {
        label,
        onConfirm: () => this.#savePolicy(),
        isDangerous: enablesLive,
      },
    );
  }

  async #savePolicy() {
    if (!(await this.#patchPolicy(false))) return;
    await this.callbacks.reloadPolicy();
    this.#discardChanges();
    showToast("Saved");
  }
}

/** @param {Api.PolicyChange[]} changes */
const renderLiveWarning = (changes) =>
  renderNotice(
    "bad",
    h("p", h("strong", "Live tools call the real systems, in every scenario that does not mock them.")),
    changes.map(({ warning }) => warning && h("p", renderMessage(warning))),
  );

/** @param {Api.PolicyChange[]} changes */
function renderChangeSummary(changes) {
  const renderAction = (/** @type {Api.Action | null} */ name) =>
    name ? renderBadge(name) : renderTag("not reviewed");
  const rows = changes.map(({ tool, from, to }) => [h("code", tool), renderAction(from), renderAction(to)]);
  return rows.length
    ? renderTable("Changes", ["Tool", "Now", "After saving"], rows)
    : h("p", "The settings change, and every tool does what it did.");
}
