// Measures page load time for a 10,000-row table and a 1,000-call trace. Exits with 1 if a median
// reaches `TARGET_MS`.

import { chromium } from "@playwright/test";
import { launchOptions } from "./chromium.js";
import { Server } from "./server.js";

const ROW_COUNT = 10_000;
const CALL_COUNT = 1000;
const SAMPLE_COUNT = 5;
const TARGET_MS = 1000;

const TABLE_YAML = `rows: rows.csv
scenario:
  handlers: |
    function get_order({ order_id }) {
      const status = order_id.endsWith("7") ? "shipped" : "delivered";
      return { order_id, customer_name: "Maya", item: "Shoes", total: 61.4, currency: "EUR", status, delivered_on: null };
    }
columns:
  - {name: order, call: {tool: get_order, arguments: {order_id: "{{ row.order }}"}}}
  - {name: total, extract: order.result.total}
  - {name: delivered, check: order.result.status == "delivered"}
`;

const server = new Server("examples/shop");
const generateOrderIds = (/** @type {number} */ length) => Array.from({ length }, (_, index) => `A-${index}`);
server.writeFile("tables/rows.csv", ["order", ...generateOrderIds(ROW_COUNT)].join("\n"));
server.writeFile("tables/large.yaml", TABLE_YAML);
const browser = await chromium.launch(launchOptions);

try {
  await server.start(["--model", "none"]);
  const jobId = await server.runJob("large");
  const { counts } = await server.requestJson(`/api/jobs/${jobId}`);
  if (counts.passed + counts.failed !== ROW_COUNT)
    throw new Error(`expected ${ROW_COUNT} passed or failed rows, actual counts: ${JSON.stringify(counts)}`);
  await measurePageLoad(`a table of ${ROW_COUNT} rows`, `/jobs/${jobId}`, ".grid tbody tr:nth-child(100)");
  const runId = await server.createRun(
    {},
    generateOrderIds(CALL_COUNT).map((order_id) => ["get_order", { order_id }]),
  );
  await measurePageLoad(
    `a trace of ${CALL_COUNT} calls`,
    `/runs/${runId}`,
    `.picker:has(.badge) [data-id="call-${CALL_COUNT}"]`,
  );
} finally {
  await browser.close();
  await server.stop();
}

/**
 * @param {string} name
 * @param {string} path
 * @param {string} readySelector matches the last element to be rendered
 */
async function measurePageLoad(name, path, readySelector) {
  const durationsMs = [];
  for (let sampleIndex = 0; sampleIndex < SAMPLE_COUNT; sampleIndex++)
    durationsMs.push(Math.round(await timePageLoad(path, readySelector)));
  const median = durationsMs.toSorted((a, b) => a - b)[Math.floor(SAMPLE_COUNT / 2)] ?? Infinity;
  console.log(`${name}: median ${median} ms (${durationsMs.join(", ")})`);
  if (median >= TARGET_MS) process.exitCode = 1;
}

/**
 * Returns the milliseconds from navigation start, with an empty cache, to the frame after
 * `readySelector` first matches.
 * @param {string} path
 * @param {string} readySelector
 */
async function timePageLoad(path, readySelector) {
  const page = await browser.newPage();
  await page.goto(server.url + path, { waitUntil: "commit" });
  const ms = await page.evaluate(async (selector) => {
    while (!document.querySelector(selector)) {
      if (document.querySelector("main > .empty")) throw new Error(document.body.textContent);
      await new Promise(requestAnimationFrame);
    }
    await new Promise(requestAnimationFrame);
    return performance.now();
  }, readySelector);
  await page.close();
  return ms;
}
