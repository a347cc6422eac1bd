// Runs a scenario, after a confirmation dialog if it has live or blocked tools.

import { api, buildQuery, encodePath, isRoutesConflict } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { renderMessage, renderNotice } from "../ui/components.js";
import { renderCheckbox } from "../ui/controls.js";
import { openDialog } from "../ui/dialog.js";

/** @param {string} file @returns {Promise<Api.ScenarioCheck>} */
export const checkScenario = (file) => api.get(encodePath`/api/scenarios/${file}/check`);

/** @param {Api.ScenarioCheck} check */
export const renderToolNotices = ({ live, blocked, warnings }) => [
  live.length > 0 &&
    renderNotice(
      "bad",
      h("p", h("strong", "Live: "), live.join(", ")),
      warnings.map((warning) => h("p", renderMessage(warning))),
    ),
  blocked.length > 0 &&
    renderNotice(
      "warn",
      h("p", h("strong", "Blocked: "), blocked.join(", ")),
      h("p", "The agent is told that these are unavailable."),
    ),
];

/**
 * @param {{name: string, file: string}} scenario
 * @param {{play: boolean, isRetry?: boolean}} [options] `play: false` opens the playground
 * @returns {Promise<void>}
 */
export async function runScenario(scenario, { play, isRetry } = { play: true }) {
  const checkResult = await checkScenario(scenario.file);
  const options = { play, no_live: false };
  const startRun = async () => {
    // With `no_live`, no change to the policy can make a tool live.
    const versionQuery = buildQuery({ routes_version: options.no_live ? null : checkResult.routes_version });
    try {
      const { id } = await api.post(encodePath`/api/scenarios/${scenario.file}/runs` + versionQuery, options);
      location.assign(play ? encodePath`/runs/${id}` : encodePath`/playground?run=${id}`);
    } catch (error) {
      if (!isRoutesConflict(error)) throw error;
      await runScenario(scenario, { play, isRetry: true });
    }
  };
  const isLive = checkResult.live.length > 0;
  if (!isLive && !checkResult.blocked.length && !isRetry) return startRun();
  const routesChangedNotice =
    isRetry && renderNotice("warn", h("p", "The tools' actions have changed, so no run was started."));
  const mockAllCheckbox = renderCheckbox("Mock the live tools in this run", false, (no_live) =>
    Object.assign(options, { no_live }),
  );
  const body = [routesChangedNotice, renderToolNotices(checkResult), isLive && mockAllCheckbox];
  openDialog(`Run ${scenario.name}?`, body, { label: "Run", onConfirm: startRun, isDangerous: isLive });
}
