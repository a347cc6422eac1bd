// Paginated grid of a job's row results.

import { api, buildQuery, createStaleFilter, encodePath } from "../lib/api.js";
import { h, replaceKeepingFocus, setChildren } from "../lib/dom.js";
import { formatNumber } from "../lib/format.js";
import { getOwnProperty, toText } from "../lib/json.js";
import { registerShortcut } from "../lib/keys.js";
import { getParam, setParams } from "../lib/url.js";
import {
  renderBadge,
  renderEmptyState,
  renderMessage,
  renderSection,
  renderTable,
} from "../ui/components.js";
import { renderButton, renderSegmentedControl } from "../ui/controls.js";
import { openDialog } from "../ui/dialog.js";
import { formatPreview, renderValue, renderValueSection } from "../ui/value.js";
import { sumCounts, VERDICTS } from "../ui/verdicts.js";

const PAGE_SIZE = 100;

export class ResultGrid {
  #rangeLabel = h("span.muted");
  #previousButton = renderButton("Previous", () => this.#changePage(-1));
  #nextButton = renderButton("Next", () => this.#changePage(1));
  #body = h("div.grid");
  #discardStale = createStaleFilter();
  /** @type {Pick<Api.JobStatus, "columns" | "counts">} */
  #job = { columns: [], counts: {} };
  #renderedState = "";

  /** @param {string} jobUrl the job's API URL */
  constructor(jobUrl) {
    this.jobUrl = jobUrl;
    const filter = renderSegmentedControl(
      "Verdict",
      [["", "All"], ...VERDICTS],
      getParam("verdict"),
      (verdict) => {
        setParams({ verdict, offset: 0 });
        return this.showJob(this.#job);
      },
    );
    this.element = h(
      "div.stack",
      h("div.toolbar", filter, h("div.row.end", this.#rangeLabel, this.#previousButton, this.#nextButton)),
      this.#body,
    );
    registerShortcut("j", "Next page", () => this.#nextButton.click());
    registerShortcut("k", "Previous page", () => this.#previousButton.click());
  }

  /** @param {Pick<Api.JobStatus, "columns" | "counts">} job */
  async showJob(job) {
    this.#job = job;
    const [verdict, offset] = [getParam("verdict"), Number(getParam("offset"))];
    /** @type {Api.RowPage | undefined} */
    const page = await this.#discardStale(
      api.get(`${this.jobUrl}/rows${buildQuery({ verdict, offset, limit: PAGE_SIZE })}`),
    );
    if (!page) return;
    const matchingRowCount = verdict ? (job.counts[verdict] ?? 0) : sumCounts(job.counts);
    setChildren(
      this.#rangeLabel,
      page.rows.length > 0 &&
        `${formatNumber(offset + 1)}–${formatNumber(offset + page.rows.length)} of ${formatNumber(matchingRowCount)}`,
    );
    this.#previousButton.disabled = offset === 0;
    this.#nextButton.disabled = offset + PAGE_SIZE >= matchingRowCount;
    this.#showRows(page.rows, job.columns);
  }

  /** @param {Api.RowResult[]} rows @param {string[]} columns */
  #showRows(rows, columns) {
    const state = JSON.stringify(rows);
    if (state === this.#renderedState) return;
    this.#renderedState = state;
    const scrollLeft = this.#body.firstElementChild?.scrollLeft;
    replaceKeepingFocus(
      this.#body,
      rows.length
        ? renderGrid(rows, columns)
        : renderEmptyState("tables", "No such rows", "No row has this verdict."),
    );
    this.#body.firstElementChild?.scrollTo({ left: scrollLeft });
  }

  /** @param {number} pageDelta */
  #changePage(pageDelta) {
    setParams({ offset: Math.max(0, Number(getParam("offset")) + pageDelta * PAGE_SIZE) });
    return this.showJob(this.#job);
  }
}

/** @param {Api.RowResult[]} rows @param {string[]} columns */
function renderGrid(rows, columns) {
  const renderRow = (/** @type {Api.RowResult} */ row) => [
    renderButton(formatRowLabel(row), () => openRowDialog(row), { class: "link" }),
    renderBadge(row.verdict ?? "pending"),
    h(
      "div.clamp.muted",
      getInputEntries(row).map(([name, value]) => h("p.clip", `${name}: ${toText(value)}`)),
    ),
    ...columns.map((name) => renderCell(getOwnProperty(row.cells, name))),
  ];
  return renderTable("Rows", ["Row", "Verdict", "Input", ...columns], rows.map(renderRow));
}

/** @param {Api.RowResult} row */
const formatRowLabel = ({ id, repeat }) => (repeat > 1 ? `${id} #${repeat}` : id);

/** @param {Api.RowResult} row */
const getInputEntries = ({ id, input }) =>
  Object.entries(input).filter(([name, value]) => name !== "id" || toText(value) !== id);

/** @param {Api.CellResult | undefined} cell */
function renderCell(cell) {
  if (!cell) return null;
  const { verdict, value, run, reason } = cell;
  const text = value !== null && !(verdict && typeof value === "boolean") && formatPreview(value);
  return [
    h("div.row", verdict && renderBadge(verdict), run && h("a", { href: encodePath`/runs/${run}` }, "Trace")),
    text && h("p.clamp", text),
    verdict !== "passed" && reason && h("p.clamp.muted", renderMessage(reason)),
  ];
}

/** Opens a dialog with the untruncated input and cells of `row`. @param {Api.RowResult} row */
function openRowDialog(row) {
  const renderCellDetails = (
    /** @type {[string, Api.CellResult]} */ [name, { verdict, value, reason, run }],
  ) =>
    renderSection(
      [name, " ", verdict && renderBadge(verdict)],
      value !== null && renderValue(value),
      reason && h("p.muted", renderMessage(reason)),
      [run && h("a", { href: encodePath`/runs/${run}` }, "Open the trace")],
    );
  openDialog(`Row ${formatRowLabel(row)}`, [
    renderValueSection("Input", row.input),
    Object.entries(row.cells).map(renderCellDetails),
  ]);
}
