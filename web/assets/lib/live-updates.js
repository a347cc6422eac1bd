// Live page updates through event streams and polling.

const RETRY_DELAY_MS = 1500;
const MIN_REFRESH_DELAY_MS = 120;

/**
 * Calls `refresh` whenever the event stream delivers data, and reconnects until it has ended. A
 * hidden tab disconnects, since browsers allow only six connections per host.
 * @param {() => string | null} getStreamUrl returns null once no more events are expected
 * @param {() => Promise<unknown>} refresh
 */
export async function subscribeToEvents(getStreamUrl, refresh) {
  for (let url = getStreamUrl(); url; url = getStreamUrl()) {
    await waitUntilVisible();
    const abortController = new AbortController();
    document.addEventListener("visibilitychange", () => abortController.abort(), {
      signal: abortController.signal,
    });
    try {
      const response = await fetch(url, { signal: abortController.signal });
      if (response.status === 404) return;
      await refreshOnEvents(response, refresh);
    } catch {
      markOffline(!document.hidden);
    }
    abortController.abort();
    await sleep(RETRY_DELAY_MS);
  }
}

/**
 * Calls `refresh` per chunk, then sleeps longer than the refresh took, to limit server load.
 * @param {Response} stream
 * @param {() => Promise<unknown>} refresh
 */
async function refreshOnEvents(stream, refresh) {
  const reader = stream.body?.getReader();
  while (reader && !(await reader.read()).done) {
    const startTime = performance.now();
    await refresh();
    await sleep(MIN_REFRESH_DELAY_MS + performance.now() - startTime);
  }
  await refresh();
}

/**
 * Calls `refresh` every `intervalMs` while the tab is visible.
 * @param {number} intervalMs
 * @param {() => Promise<unknown>} refresh
 */
export async function startPolling(intervalMs, refresh) {
  for (;;) {
    await sleep(intervalMs);
    await waitUntilVisible();
    await refresh().then(
      () => markOffline(false),
      (error) => (error.status === 401 ? location.reload() : markOffline(true)),
    );
  }
}

/** @param {boolean} isOffline */
const markOffline = (isOffline) => document.body.classList.toggle("offline", isOffline);

/** @param {number} ms */
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

async function waitUntilVisible() {
  while (document.hidden) {
    await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
  }
}
