// Tables page: the project's tables, each with its jobs.

import { api, buildQuery, encodePath } from "../lib/api.js";
import { caller } from "../lib/caller.js";
import { h, renderIcon, replaceKeepingFocus } from "../lib/dom.js";
import { shortenId } from "../lib/format.js";
import { startPolling } from "../lib/live-updates.js";
import {
  renderBadge,
  renderCard,
  renderCollapsible,
  renderEmptyState,
  renderNamedLink,
  renderTable,
  renderTag,
  renderTime,
} from "../ui/components.js";
import { renderField, renderPrimaryButton } from "../ui/controls.js";
import { openDialog } from "../ui/dialog.js";
import { mountPage, renderHeading } from "../ui/page.js";
import { formatVerdictCounts, renderVerdictBar } from "../ui/verdicts.js";

const MAX_LISTED_JOBS = 200;
const RECENT_JOB_COUNT = 5;
const POLL_INTERVAL_MS = 1500;

const body = h("div.stack");
/** @type {Api.JobStatus[]} */
let jobs = [];

mountPage(async () => {
  /** @type {Api.TableList} */
  const { tables } = await api.get("/api/tables");
  await loadJobs(tables);
  startPolling(POLL_INTERVAL_MS, async () => jobs.some((job) => job.running) && loadJobs(tables));
  return [
    renderHeading("Tables", {
      description: "Rows of inputs, run through agents and checks. Each time is a job.",
    }),
    body,
  ];
});

/** @param {Api.ListedTable[]} tables */
async function loadJobs(tables) {
  ({ jobs } = await api.get(`/api/jobs?limit=${MAX_LISTED_JOBS}`));
  const otherJobs = jobs.filter((job) => tables.every(({ name }) => name !== job.name));
  const hint = [
    "A table is a file in ",
    h("code", "tables/"),
    " with a scenario and columns. Its rows can be uploaded here.",
  ];
  replaceKeepingFocus(
    body,
    tables.length ? tables.map(renderTableCard) : renderEmptyState("tables", "No tables yet", hint),
    otherJobs.length > 0 && renderCard("Other jobs", null, renderJobHistory(otherJobs)),
  );
}

/** @param {Api.ListedTable} definition */
function renderTableCard({ name, file, description, columns }) {
  const tableJobs = jobs.filter((job) => job.name === name);
  const runButton =
    caller.canEdit &&
    renderPrimaryButton([renderIcon("play"), "Run"], () => openRunDialog(`${name}`, file), {
      "aria-label": `Run ${name}`,
    });
  return renderCard(
    name,
    runButton,
    h("p.muted", h("code", file)),
    description && h("p.muted", description),
    h(
      "div.row",
      h("span.muted", "Columns"),
      columns.map((column) => renderTag(column.name)),
    ),
    tableJobs.length ? renderJobHistory(tableJobs) : h("p.muted", "Not run yet."),
  );
}

/** @param {Api.JobStatus[]} jobs */
function renderJobHistory(jobs) {
  const renderJobRow = (/** @type {Api.JobStatus} */ job) => [
    h(
      "div.row",
      renderNamedLink(encodePath`/jobs/${job.id}`, `${job.name} ${shortenId(job.id)}`),
      job.running && renderBadge("running"),
    ),
    renderVerdictBar(job.counts),
    formatVerdictCounts(job.counts),
    renderTime(job.created_at),
  ];
  const renderJobTable = (/** @type {Api.JobStatus[]} */ jobs) =>
    renderTable("Jobs", ["Job", "Verdicts", "Rows", "Started"], jobs.map(renderJobRow));
  return [
    renderJobTable(jobs.slice(0, RECENT_JOB_COUNT)),
    jobs.length > RECENT_JOB_COUNT &&
      renderCollapsible("Earlier jobs", () => renderJobTable(jobs.slice(RECENT_JOB_COUNT))),
  ];
}

/** @param {string} name @param {string} tablePath the path of the table's file */
function openRunDialog(name, tablePath) {
  const fileInput = h("input", { type: "file", accept: ".csv,.tsv,.xlsx,.jsonl,.json,.yaml,.yml" });
  const repeatInput = h("input", { type: "number", min: 1, max: 100, value: "1", required: true });
  const concurrencyInput = h("input", { type: "number", min: 1, max: 256, value: "8", required: true });
  const onConfirm = async () => {
    const file = fileInput.files?.[0];
    const [repeat, concurrency] = [repeatInput.valueAsNumber, concurrencyInput.valueAsNumber];
    /** @type {Api.JobStatus} */
    const job = await (file
      ? api.post(
          encodePath`/api/tables/${tablePath}/uploads` + buildQuery({ file: file.name, repeat, concurrency }),
          file,
        )
      : api.post(encodePath`/api/tables/${tablePath}/jobs`, { repeat, limits: { concurrency } }));
    location.assign(encodePath`/jobs/${job.id}`);
  };
  const fields = [
    renderField(
      "Rows",
      fileInput,
      "CSV, XLSX, JSON Lines or YAML. With no file, the table's own rows are run.",
    ),
    h(
      "div.fields",
      renderField("Tries of each row", repeatInput),
      renderField("Rows at once", concurrencyInput),
    ),
  ];
  openDialog(`Run ${name}`, fields, { label: "Start", onConfirm });
}
