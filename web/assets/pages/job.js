// Job page: totals, pass rates and rows, updated while the job runs.

import { PassRateChart } from "../job/chart.js";
import { ResultGrid } from "../job/grid.js";
import { api, encodePath } from "../lib/api.js";
import { caller } from "../lib/caller.js";
import { h, replaceKeepingFocus } from "../lib/dom.js";
import { formatNumber, shortenId } from "../lib/format.js";
import { subscribeToEvents } from "../lib/live-updates.js";
import { getLastPathSegment } from "../lib/url.js";
import { renderBadge, renderNotice, renderStats, renderTime } from "../ui/components.js";
import { renderButton, renderSelect } from "../ui/controls.js";
import { renderDeleteButton } from "../ui/dialog.js";
import { mountPage, renderHeading } from "../ui/page.js";
import { renderVerdictBar, sumCounts, VERDICTS } from "../ui/verdicts.js";

/** @type {[string, string][]} */
const EXPORT_FORMATS = [
  ["csv", "CSV"],
  ["xlsx", "Excel"],
  ["jsonl", "JSON Lines"],
  ["junit", "JUnit"],
  ["markdown", "Markdown"],
];

const jobUrl = encodePath`/api/jobs/${getLastPathSegment()}`;
const headerElement = h("div.stack");
const totals = h("div.stack");
const [grid, chart] = [new ResultGrid(jobUrl), new PassRateChart(jobUrl)];
/** @type {Api.JobReport} */
let job;

mountPage(async () => {
  await watchJob();
  await chart.loadComparableJobs(job);
  return [headerElement, totals, chart.element, grid.element];
});

async function watchJob() {
  await loadJob();
  subscribeToEvents(() => (job.running ? `${jobUrl}/events` : null), loadJob);
}

async function loadJob() {
  const previousJob = job;
  job = await api.get(jobUrl);
  // Re-render the heading only when `running` changes, since that closes its export menu.
  if (previousJob?.running !== job.running) replaceKeepingFocus(headerElement, renderHeader());
  const skippedLineNotices = job.skipped_lines.map((text) => renderNotice("warn", text));
  replaceKeepingFocus(
    totals,
    skippedLineNotices,
    renderSummary(),
    job.running && renderVerdictBar(job.counts),
  );
  await Promise.all([grid.showJob(job), chart.showJob(job)]);
}

function renderHeader() {
  const { name, id, running, counts, created_at } = job;
  const exportSelect = renderSelect(
    [["", "Export…"], ...EXPORT_FORMATS],
    "",
    (format) => {
      h("a", { href: `${jobUrl}/export?format=${format}`, download: "" }).click();
      exportSelect.value = "";
    },
    { "aria-label": "Export" },
  );
  const isUnfinished = Boolean(counts.pending || counts.waiting);
  return renderHeading(`${name} ${shortenId(id)}`, {
    parent: ["Tables", "/tables"],
    titleSuffix: [
      renderBadge(running ? "running" : isUnfinished ? "stopped" : "finished"),
      h("span.muted", renderTime(created_at)),
    ],
    actions: [
      exportSelect,
      caller.canEdit &&
        (running
          ? renderButton("Stop", () => api.post(`${jobUrl}/cancel`).then(loadJob))
          : renderStoppedJobActions(isUnfinished)),
    ],
  });
}

/** @param {boolean} isUnfinished */
function renderStoppedJobActions(isUnfinished) {
  const rerunFailures = async () => {
    const { id } = await api.post(`${jobUrl}/rerun`);
    location.assign(encodePath`/jobs/${id}`);
  };
  return [
    isUnfinished && renderButton("Resume", () => api.post(`${jobUrl}/resume`).then(watchJob)),
    Boolean(job.counts.failed || job.counts.not_graded) &&
      renderButton("Run the failures again", rerunFailures),
    renderDeleteButton("this job", "Its results are deleted for good. Its runs stay.", () =>
      api.delete(jobUrl).then(() => location.assign("/tables")),
    ),
  ];
}

function renderSummary() {
  const { counts, summary } = job;
  const renderInboxLink = (/** @type {string} */ label) =>
    counts.waiting ? h("a", { href: "/inbox" }, label) : label;
  return renderStats([
    ["Rows", formatNumber(sumCounts(counts))],
    ...VERDICTS.map(
      ([name, label]) =>
        /** @type {const} */ ([
          name === "waiting" ? renderInboxLink(label) : label,
          formatNumber(counts[name] ?? 0),
        ]),
    ),
    ["Model requests", formatNumber(summary.model_requests)],
    ["Tokens", formatNumber(summary.tokens)],
  ]);
}
