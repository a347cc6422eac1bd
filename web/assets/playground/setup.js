// Run settings: agent, prompt, `external_systems` and `stop_on`. Changes apply from the next turn.

import { api, buildQuery, encodePath, isRoutesConflict } from "../lib/api.js";
import { h, replaceKeepingFocus, setChildren } from "../lib/dom.js";
import { cloneJson, isJsonEqual, toArray } from "../lib/json.js";
import {
  renderCheckbox,
  renderField,
  renderIconButton,
  renderSelect,
  renderTextarea,
} from "../ui/controls.js";

/**
 * @typedef {{agent: string, prompt: string, external_systems: string, stop_on: (string | Api.StopRule)[]}}
 *   RunSettings
 */

export class SetupPanel {
  element = h("div.pane.setup", { role: "region", "aria-label": "Setup" });
  /** @type {Api.ToolSummary[]} */
  tools = [];
  /**
   * Agent definitions, keyed by `name` or `name@version`.
   * @type {Map<string, Api.Agent>}
   */
  #agents = new Map();
  /** @type {RunSettings} */
  #settings = { agent: "", prompt: "", external_systems: "", stop_on: [] };
  /**
   * The settings last applied to the run. Undefined until a run exists.
   * @type {RunSettings | undefined}
   */
  #appliedSettings;
  #mockAllTools = true;
  #routesVersion = "";

  async loadOptions() {
    /** @type {[Api.AgentList, void]} */
    const [{ agents }] = await Promise.all([api.get("/api/agents"), this.#loadTools()]);
    this.#agents = new Map(agents.flatMap(expandAgentVersions));
    this.#selectAgent(this.#agents.has("default") ? "default" : (agents[0]?.name ?? ""));
  }

  async #loadTools() {
    ({ tools: this.tools, routes_version: this.#routesVersion } = await api.get("/api/tools"));
  }

  /** Starts a run and returns its id. @returns {Promise<string>} */
  async startRun() {
    const { agent, external_systems, stop_on } = this.#settings;
    const scenario = { agent: agent || null, external_systems, stop_on, no_live: this.#mockAllTools };
    const versionQuery = buildQuery({ routes_version: this.#mockAllTools ? null : this.#routesVersion });
    const { id } = await api.post(`/api/runs${versionQuery}`, scenario).catch(async (error) => {
      if (isRoutesConflict(error)) await this.#loadTools().then(() => this.#renderSettings());
      throw error;
    });
    this.#appliedSettings = { ...cloneJson(this.#settings), prompt: this.#getPrompt(agent) };
    this.#renderSettings();
    return id;
  }

  /**
   * Initializes the settings from the `scenario` of an existing run.
   * @param {Api.Scenario} scenario
   */
  loadRunSettings({ agent, external_systems = "", stop_on, no_live = false }) {
    if (this.#appliedSettings) return;
    const name = (typeof agent === "string" ? agent : agent?.name) ?? this.#settings.agent;
    const prompt = typeof agent === "object" && agent ? (agent.prompt ?? "") : this.#getPrompt(name);
    this.#settings = { agent: name, prompt, external_systems, stop_on: toArray(stop_on) };
    this.#appliedSettings = cloneJson(this.#settings);
    this.#mockAllTools = no_live;
    this.#renderSettings();
  }

  /**
   * Patches the run with the settings that differ from `#appliedSettings`.
   * @param {string} runId
   */
  async applyChanges(runId) {
    const currentSettings = cloneJson(this.#settings);
    const getChangedValue = (/** @type {keyof RunSettings} */ key) =>
      isJsonEqual(currentSettings[key], this.#appliedSettings?.[key]) ? undefined : currentSettings[key];
    const agent = getChangedValue("agent");
    const prompt = agent
      ? currentSettings.prompt === this.#getPrompt(currentSettings.agent)
        ? undefined
        : currentSettings.prompt
      : getChangedValue("prompt");
    if (isJsonEqual(currentSettings, this.#appliedSettings)) return;
    await api.patch(encodePath`/api/runs/${runId}`, {
      agent,
      prompt,
      external_systems: getChangedValue("external_systems"),
      stop_on: getChangedValue("stop_on"),
    });
    this.#appliedSettings = currentSettings;
  }

  /** @param {string} agent */
  #getPrompt(agent) {
    return this.#agents.get(agent)?.prompt ?? "";
  }

  /** @param {string} agent */
  #selectAgent(agent) {
    Object.assign(this.#settings, { agent, prompt: this.#getPrompt(agent) });
    this.#renderSettings();
  }

  #renderSettings() {
    const settings = this.#settings;
    const renderSettingTextarea = (
      /** @type {"prompt" | "external_systems"} */ key,
      /** @type {string} */ placeholder,
    ) =>
      renderTextarea(settings[key], (value) => Object.assign(settings, { [key]: value }), {
        placeholder,
        rows: 5,
      });
    const names = [...new Set([...this.#agents.keys(), settings.agent])].filter(Boolean);
    const { command, url } = this.#agents.get(settings.agent) ?? {};
    replaceKeepingFocus(
      this.element,
      names.length > 0 &&
        renderField(
          "Agent and version",
          renderSelect(names, settings.agent, (name) => this.#selectAgent(name)),
        ),
      !command &&
        !url &&
        renderField(
          "Prompt",
          renderSettingTextarea("prompt", "You are the support agent of…"),
          "Changes here leave the agent's file alone.",
        ),
      renderField(
        "External systems",
        renderSettingTextarea(
          "external_systems",
          "Order 8790 was delivered 12 days ago. A second refund is refused.",
        ),
        "What the systems behind the tools hold and do. Empty is the happy path.",
      ),
      renderStopList(settings.stop_on, this.tools),
      this.#renderMockSwitch(),
    );
  }

  #renderMockSwitch() {
    const isLocked = Boolean(this.#appliedSettings);
    const onChange = (/** @type {boolean} */ checked) => {
      this.#mockAllTools = checked;
      this.#renderSettings();
    };
    const liveTools = this.tools.filter((tool) => tool.action === "live").map((tool) => tool.name);
    const effect = this.#mockAllTools
      ? "Nothing runs live, whatever the policy says."
      : `Live by the policy: ${liveTools.join(", ") || "no tool"}.`;
    return h(
      "div.field",
      renderCheckbox("Mock every tool", this.#mockAllTools, onChange, { role: "switch", disabled: isLocked }),
      h("small", effect),
      isLocked &&
        h(
          "small",
          "A run keeps this to its end, so that its trace means one thing. Start a new conversation to change it.",
        ),
    );
  }
}

/** @param {Api.Agent} agent @returns {[string, Api.Agent][]} */
function expandAgentVersions(agent) {
  const { name, versions = {}, default_version } = agent;
  const mergeVersion = (/** @type {Api.Agent | undefined} */ version) => ({ ...agent, ...version });
  /** @type {[string, Api.Agent][]} */
  const versionEntries = Object.entries(versions).map(([label, version]) => [
    `${name}@${label}`,
    mergeVersion(version),
  ]);
  return [[`${name}`, mergeVersion(versions[default_version ?? ""])], ...versionEntries];
}

/**
 * Renders the `stop_on` editor, which mutates `rules` in place.
 * @param {RunSettings["stop_on"]} rules
 * @param {Api.ToolSummary[]} tools
 */
function renderStopList(rules, tools) {
  const chips = h("ul.row");
  const renderChip = (/** @type {string | Api.StopRule} */ rule, /** @type {number} */ index) => {
    const name = typeof rule === "string" ? rule : `${rule.tool}, by a rule`;
    const removeRule = () => {
      rules.splice(index, 1);
      showChips();
    };
    return h("li.chip", name, renderIconButton("close", `Do not stop on ${name}`, removeRule));
  };
  const showChips = () => setChildren(chips, rules.map(renderChip));
  const toolSelect = renderSelect([["", "Add a tool…"], ...tools.map((tool) => tool.name)], "", (name) => {
    if (name && !rules.includes(name)) rules.push(name);
    toolSelect.value = "";
    showChips();
  });
  showChips();
  return h(
    "div.field",
    renderField("Stop on", toolSelect),
    chips,
    h("small", "A call of these tools waits for a person's answer."),
  );
}
