// Run list page.

import { api, buildQuery, createStaleFilter, encodePath } from "../lib/api.js";
import { h, replaceKeepingFocus } from "../lib/dom.js";
import { formatNumber, shortenId } from "../lib/format.js";
import { startPolling } from "../lib/live-updates.js";
import { getParam } from "../lib/url.js";
import { renderBadge, renderEmptyState, renderNamedLink, renderTable, renderTime } from "../ui/components.js";
import {
  bindToParam,
  renderButton,
  renderSearchBox,
  renderSegmentedControl,
  showErrorToast,
} from "../ui/controls.js";
import { mountPage, renderHeading } from "../ui/page.js";
import { VERDICTS } from "../ui/verdicts.js";

const PAGE_SIZE = 50;
const POLL_INTERVAL_MS = 3000;

const body = h("div.stack");
const discardStale = createStaleFilter();
let renderedState = "";

mountPage(async () => {
  await loadRuns();
  startPolling(POLL_INTERVAL_MS, loadRuns);
  const onFilterChange = () => goToPage("").catch(showErrorToast);
  const verdictFilter = renderSegmentedControl(
    "Verdict",
    [["", "All"], ...VERDICTS],
    getParam("verdict"),
    bindToParam("verdict", onFilterChange),
  );
  return [
    renderHeading("Runs", {
      description: "Every scenario, conversation and row that was run, newest first.",
    }),
    h("div.toolbar", renderSearchBox("Search by name or id", onFilterChange), verdictFilter),
    body,
  ];
});

/** @param {string} before pagination cursor: the id of the previous page's last run */
const goToPage = async (before) => bindToParam("before", loadRuns)(before);

async function loadRuns() {
  const filter = {
    search: getParam("search").trim(),
    verdict: getParam("verdict"),
    before: getParam("before"),
  };
  /** @type {Api.RunList | undefined} */
  const page = await discardStale(api.get(`/api/runs${buildQuery({ ...filter, limit: PAGE_SIZE + 1 })}`));
  const state = JSON.stringify([filter, page]);
  if (!page || state === renderedState) return;
  renderedState = state;
  replaceKeepingFocus(
    body,
    page.runs.length ? renderRunList(page.runs) : renderNoRuns(Boolean(filter.search || filter.verdict)),
  );
}

/** @param {Api.RunSummary[]} runs has `PAGE_SIZE + 1` items if there is a next page */
function renderRunList(runs) {
  const rows = runs
    .slice(0, PAGE_SIZE)
    .map((run) => [
      renderNamedLink(encodePath`/runs/${run.id}`, run.name ?? "Unnamed run"),
      renderBadge(run.verdict ?? "open"),
      formatNumber(run.calls),
      renderTime(run.started_at),
      h("code.muted", { title: run.id }, shortenId(run.id)),
    ]);
  return [
    renderTable("Runs", ["Name", "Verdict", "Calls", "Started", "Id"], rows),
    h(
      "div.row.end",
      getParam("before") && renderButton("Newest", () => goToPage("")),
      runs.length > PAGE_SIZE && renderButton("Older", () => goToPage(runs[PAGE_SIZE - 1]?.id ?? "")),
    ),
  ];
}

/** @param {boolean} isFiltered */
function renderNoRuns(isFiltered) {
  if (isFiltered) return renderEmptyState("runs", "No run matches", "Try another search or verdict.");
  const hint = ["Start one in the playground, or with ", h("code", "mockwright run"), "."];
  return renderEmptyState(
    "runs",
    "No runs yet",
    hint,
    h("a.button.primary", { href: "/playground" }, "Open the playground"),
  );
}
