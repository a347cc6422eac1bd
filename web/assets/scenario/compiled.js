// Card for the records and handlers compiled from a scenario's `external_systems`.

import { ApiError, api, buildQuery } from "../lib/api.js";
import { caller } from "../lib/caller.js";
import { h, setChildren } from "../lib/dom.js";
import { formatCount, humanizeName } from "../lib/format.js";
import {
  renderBadge,
  renderCard,
  renderCodeBlock,
  renderMessage,
  renderNotice,
  renderSection,
  renderTable,
} from "../ui/components.js";
import { renderButton } from "../ui/controls.js";
import { openDialog, renderError } from "../ui/dialog.js";
import { renderValueSection } from "../ui/value.js";

export class CompiledCard {
  #files = h("div.stack");
  #report = h("div.stack", { role: "status" });
  #isEdited = false;

  /** @param {() => string} getUrl @param {() => Promise<boolean>} saveScenario */
  constructor(getUrl, saveScenario) {
    this.getUrl = getUrl;
    const onCompileClick = async () =>
      (await saveScenario()) && (this.#isEdited ? this.#confirmOverwrite() : this.#compileScenario());
    this.element = renderCard(
      "Compiled",
      caller.canEdit && renderButton("Compile", onCompileClick),
      this.#report,
      this.#files,
    );
  }

  async loadFiles() {
    try {
      /** @type {Api.CompiledFiles} */
      const compiled = await api.get(this.getUrl());
      this.#isEdited = compiled.edited;
      setChildren(this.#files, renderCompiledFiles(compiled));
    } catch (error) {
      const hint =
        "Not compiled. A capable model can turn the text into records and handlers, which answer exactly and with no model.";
      setChildren(
        this.#files,
        error instanceof ApiError && error.status === 404 ? h("p.muted", hint) : renderError(error),
      );
    }
  }

  #confirmOverwrite() {
    const onConfirm = () => void this.#compileScenario("true");
    openDialog(
      "Replace the edits?",
      h("p", "The compiled files were edited by hand. Compiling replaces them."),
      {
        label: "Replace",
        onConfirm,
        isDangerous: true,
      },
    );
  }

  /** @param {string} [force] */
  async #compileScenario(force) {
    setChildren(this.#report, h("p.muted.busy", "Writing and checking the handlers"));
    const compilePromise = api.post(this.getUrl() + buildQuery({ again: "true", force }));
    setChildren(this.#report, await compilePromise.then(renderCompileReport, renderError));
    await this.loadFiles();
  }
}

/** @param {Api.CompiledFiles} compiled */
const renderCompiledFiles = ({ stale, model, edited, records, handlers }) => [
  stale && renderNotice("warn", h("strong", "Not in use. "), renderMessage(stale)),
  h("p.muted", `Written by ${model}${edited ? ", and edited since" : ""}.`),
  renderValueSection("Records", records),
  renderSection("Handlers", renderCodeBlock(handlers)),
];

/** @param {Api.Compilation} compilation */
function renderCompileReport({ report }) {
  if (!report) return null;
  const renderToolRow = (/** @type {Api.ToolReport} */ { tool, answered_by, probe_calls, problems }) => [
    h("code", tool),
    [
      renderBadge(problems.length ? "warning" : "passed", humanizeName(answered_by)),
      problems.map((problem) => h("p.muted", renderMessage(problem))),
    ],
    formatCount(probe_calls, "call"),
  ];
  return [
    renderTable("Compiled tools", ["Tool", "Answered by", "Tried on"], report.tools.map(renderToolRow)),
    renderWarningList("Values of the text that were lost", report.missing_values),
    renderWarningList(
      "Left out",
      report.left_out.map(({ quote, why: reason }) => `${quote}: ${reason}`),
    ),
    renderWarningList("Sentences that nothing uses", report.unused_sentences),
    renderWarningList(
      "A second reading disagrees",
      report.upheld.map(({ tool, expected, got: actual }) => `${tool}: expected ${expected}, got ${actual}`),
    ),
  ];
}

/** @param {string} title @param {string[]} lines */
const renderWarningList = (title, lines) =>
  lines.length > 0 &&
  renderNotice(
    "warn",
    h("strong", title),
    lines.map((line) => h("p", line)),
  );
