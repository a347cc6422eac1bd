// Subscribes to updates of a run's trace.

import { api, encodePath } from "../lib/api.js";
import { subscribeToEvents } from "../lib/live-updates.js";

/** Returns the highest event sequence number in `trace`. @param {Api.Trace} trace */
const getLastSeq = (trace) => Math.max(trace.calls.at(-1)?.seq ?? 1, trace.events.at(-1)?.seq ?? 1);

/**
 * Calls `onTrace` now and on each change of run `id`. Returns a function that refetches at once.
 * @param {string} id @param {(trace: Api.Trace) => void} onTrace
 */
export async function subscribeToRun(id, onTrace) {
  /** @type {Api.Trace} */
  let trace = await api.get(encodePath`/api/runs/${id}`);
  const refreshTrace = async () => {
    /** @type {Api.Trace} */
    const fetchedTrace = await api.get(encodePath`/api/runs/${id}`);
    if (getLastSeq(fetchedTrace) <= getLastSeq(trace)) return;
    trace = fetchedTrace;
    onTrace(trace);
  };
  onTrace(trace);
  subscribeToEvents(
    () => (trace.ended ? null : encodePath`/api/runs/${id}/events?after=${getLastSeq(trace)}`),
    refreshTrace,
  );
  return refreshTrace;
}
