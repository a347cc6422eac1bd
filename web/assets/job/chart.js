// Chart of the pass rate per column, optionally compared with another job.

import { api, buildQuery, createStaleFilter, encodePath } from "../lib/api.js";
import { h, setChildren } from "../lib/dom.js";
import { formatCount, formatRelativeTime, shortenId } from "../lib/format.js";
import { getOwnProperty } from "../lib/json.js";
import { getParam } from "../lib/url.js";
import { renderCard, renderDefinitionList } from "../ui/components.js";
import { bindToParam, renderSelect, showErrorToast } from "../ui/controls.js";
import { renderRateBar } from "../ui/verdicts.js";

const MAX_LISTED_ROWS = 20;

export class PassRateChart {
  #jobSelector = h("div");
  #body = h("div.stack");
  #discardStale = createStaleFilter();
  element = renderCard(["Pass rate ", h("small", "with its 95% interval")], this.#jobSelector, this.#body);
  /** @type {Api.JobReport | undefined} */
  #job;

  /** @param {string} jobUrl the job's API URL */
  constructor(jobUrl) {
    this.jobUrl = jobUrl;
  }

  /**
   * Fills the comparison selector with the other jobs of the same table.
   * @param {Api.JobReport} job
   */
  async loadComparableJobs({ id, name }) {
    /** @type {Api.JobList} */
    const { jobs } = await api.get(`/api/jobs${buildQuery({ name })}`);
    const toOption = (/** @type {Api.JobStatus} */ job) =>
      /** @type {const} */ ([job.id, `${shortenId(job.id)}, ${formatRelativeTime(job.created_at)}`]);
    const otherJobOptions = jobs.filter((job) => job.id !== id).map(toOption);
    const compareJobs = bindToParam("with", () => this.#job && this.showJob(this.#job).catch(showErrorToast));
    setChildren(
      this.#jobSelector,
      otherJobOptions.length > 0 &&
        renderSelect([["", "Compare with…"], ...otherJobOptions], getParam("with"), compareJobs, {
          "aria-label": "Compare with",
        }),
    );
  }

  /** @param {Api.JobReport} job */
  async showJob(job) {
    this.#job = job;
    const comparisonResult = await this.#discardStale(this.#fetchComparison(getParam("with")));
    if (!comparisonResult) return;
    const [otherJob, comparison] = comparisonResult;
    setChildren(
      this.#body,
      otherJob && renderLegend(otherJob),
      renderRateBars(job.summary, otherJob?.summary),
      comparison && renderComparison(comparison),
    );
  }

  /** @param {string} otherJobId @returns {Promise<[Api.JobReport?, Api.BaselineComparison?]>} */
  async #fetchComparison(otherJobId) {
    return otherJobId
      ? Promise.all([
          api.get(encodePath`/api/jobs/${otherJobId}`),
          api.get(`${this.jobUrl}/comparison${buildQuery({ with: otherJobId })}`),
        ])
      : [];
  }
}

/** @param {Api.JobReport} other */
const renderLegend = ({ id }) =>
  h(
    "div.row.legend",
    h("span.accent", "This job"),
    h("span.neutral", h("a", { href: encodePath`/jobs/${id}` }, `Job ${shortenId(id)}`)),
  );

/** @param {Api.JobSummary} summary @param {Api.JobSummary} [otherSummary] */
function renderRateBars(summary, otherSummary) {
  const renderBarPair = (/** @type {(summary: Api.JobSummary) => Api.PassRate | undefined} */ getRate) => [
    renderRateBar(getRate(summary), "accent"),
    otherSummary && renderRateBar(getRate(otherSummary), "neutral"),
  ];
  const columns = Object.keys({ ...summary.columns, ...otherSummary?.columns });
  const renderColumn = (/** @type {string} */ name) =>
    /** @type {const} */ ([name, renderBarPair(({ columns }) => getOwnProperty(columns, name))]);
  return renderDefinitionList(
    [[h("strong", "Whole rows"), renderBarPair((rows) => rows)], ...columns.map(renderColumn)],
    "chart",
  );
}

/** @param {Api.BaselineComparison} comparison */
function renderComparison({ broke, fixed, new_failures }) {
  const formatRowIds = (/** @type {string[]} */ ids) =>
    ids.length
      ? `${formatCount(ids.length, "row")}: ${ids.slice(0, MAX_LISTED_ROWS).join(", ")}${ids.length > MAX_LISTED_ROWS ? ", …" : ""}`
      : "none";
  return renderDefinitionList([
    ["Broke", formatRowIds(broke)],
    ["Fixed", formatRowIds(fixed)],
    ["Failed, with no earlier verdict", formatRowIds(new_failures)],
  ]);
}
