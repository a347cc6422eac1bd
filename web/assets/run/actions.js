// Run actions shared by the trace page and the playground.

import { api, encodePath } from "../lib/api.js";
import { promptForName } from "../ui/dialog.js";

/** @param {string} runId */
export function saveAsScenario(runId) {
  promptForName("Save as a scenario", "Save", async (name) => {
    /** @type {Api.StoredDefinition} */
    const saved = await api.post(encodePath`/api/runs/${runId}/scenario`, { name });
    location.assign(encodePath`/scenarios/${saved.name}`);
  });
}

/**
 * Forks the run and opens the fork in the playground. With `turn`, the fork ends before that turn,
 * whose message becomes the composer's draft.
 * @param {string} runId @param {number} [turn]
 */
export async function forkRun(runId, turn) {
  /** @type {Api.NewFork} */
  const { id, next_message } = await api.post(encodePath`/api/runs/${runId}/fork`, { turn });
  sessionStorage.setItem(`draft ${id}`, next_message ?? "");
  location.assign(encodePath`/playground?run=${id}`);
}
