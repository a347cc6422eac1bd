import { clickButton, expect, expectAccessible, getByExactLabel, test } from "./fixtures.js";

const getRowNameCells = (page) => page.locator(".grid td:first-child");

async function uploadRows(page, name, text) {
  await clickButton(page, "Run refunds");
  await getByExactLabel(page.getByRole("dialog"), "Rows").setInputFiles({
    name,
    mimeType: "text/csv",
    buffer: Buffer.from(text),
  });
  await clickButton(page, "Start");
}

test("uploaded rows are run, filtered, compared and exported", async ({ page, server }) => {
  const earlierJobId = await server.runJob("refunds");
  await page.goto("/tables");
  await expect(page.getByText("2 passed, 2 failed")).toBeVisible();
  await expectAccessible(page);
  await uploadRows(
    page,
    "rows.csv",
    "id,message,amount\ntoo small,Look at 8790,99\ngift,Look at 8793,61.4\n",
  );
  await expect(page.locator(".heading .badge")).toHaveText("finished");

  await clickButton(page, "Failed");
  await expect(getRowNameCells(page)).toHaveText(["too small"]);
  await getByExactLabel(page, "Compare with").selectOption(earlierJobId);
  await expect(page.locator(".facts")).toContainText(/Broke1 row: too small.*Fixed1 row: gift/);
  await expect(page.locator(".chart > div", { hasText: "looked_up" }).locator("strong")).toHaveText([
    "100%",
    "75%",
  ]);
  await expectAccessible(page);
  const download = page.waitForEvent("download");
  await getByExactLabel(page, "Export").selectOption("csv");
  expect((await download).suggestedFilename()).toMatch(/\.csv$/);

  await page.getByRole("link", { name: "Trace" }).click();
  await expect(page.getByRole("list", { name: "Timeline" })).toContainText("Look at 8790");
});

test("a rerun has the uploaded rows, and skipped lines are listed", async ({ page }) => {
  await page.goto("/tables");
  await uploadRows(page, "rows.csv", "Refunds\nid,message,amount\ntoo small,Look at 8790,99\n");
  await expect(page.locator(".heading .badge")).toHaveText("finished");
  const firstUrl = page.url();

  await clickButton(page, "Run the failures again");

  await expect(page).not.toHaveURL(firstUrl);
  await expect(getRowNameCells(page)).toHaveText(["too small"]);
  await expect(page.locator(".notice")).toContainText("skipped a title above the header on line 1");
});

test("the grid updates live and is paginated", async ({ page, server }) => {
  const rows = Array.from({ length: 101 }, (_, index) => ({ order: `${index + 1}` }));
  const scenario = { stop_on: [{ tool: "get_order", when: { order_id: "101" } }] };
  const columns = [
    { name: "order", call: { tool: "get_order", arguments: { order_id: "{{ row.order }}" } } },
  ];
  server.writeFile("tables/orders.yaml", JSON.stringify({ rows, scenario, columns }));
  await page.goto("/tables");
  await clickButton(page, "Run orders");
  await clickButton(page, "Start");
  await clickButton(page, "Next");
  const verdict = page.locator(".grid td:nth-child(2)");
  await expect(verdict).toHaveText(["waiting"]);

  const { stops } = await server.requestJson("/api/stops");
  await server.requestJson(`/api/stops/${stops[0].id}/answer`, { engine: true });

  await expect(verdict).toHaveText(["passed"]);
  await expect(page.getByText("101–101 of 101")).toBeVisible();
});

test("an upload parse error names the file in the dialog", async ({ page }) => {
  await page.goto("/tables");
  await uploadRows(page, "broken.jsonl", '{"message": ');
  await expect(page.getByRole("dialog").getByRole("alert")).toContainText("broken.jsonl");
});
