import { clickButton, expect, expectAccessible, getByExactLabel, test } from "./fixtures.js";

const getDetailsPane = (page) => page.getByRole("region", { name: "Details" });

test("a trace shows its expectations and how each call was resolved", async ({ page }) => {
  await page.goto("/scenarios");
  await clickButton(page, "Run refund after asking");
  await expect(getDetailsPane(page).locator("blockquote")).toHaveText("Shall I refund it?");
  await expect(page.locator(".heading .badge")).toHaveText("passed");

  await getByExactLabel(page, "Show").selectOption("calls");
  await page.keyboard.press("Escape");
  await page.keyboard.press("j");
  await page.keyboard.press("j");
  await page.reload();

  await expect(getDetailsPane(page).getByRole("heading", { name: "refund_order" })).toBeVisible();
  await expect(getDetailsPane(page).locator(".leaf", { hasText: "RF-30418" })).toContainText("invented");
  await expect(getDetailsPane(page).locator(".changes")).toContainText("delivered → refunded");
  await expect(getDetailsPane(page).locator(".gate li").last()).toContainText("Decided by model");
  await expectAccessible(page);
});

test("an unmatched call shows the closest cases, and is saved as a case", async ({ page, server }) => {
  const runId = await server.createRun({ mocks: ["carrier-down"] }, [
    ["track_parcel", { parcel_id: "P-18" }],
  ]);
  await page.goto(`/runs/${runId}?at=call-1`);
  await expect(page.getByRole("group", { name: "lost parcel" })).toContainText(/P-17.*P-18/);
  await expect(getDetailsPane(page)).toContainText(/Hidden outputs.*scan_id/);

  await clickButton(page, "Save as case");
  await getByExactLabel(page, "Mock set").fill("carrier-down");
  await clickButton(page, "Save");

  await expect(page.getByText("Saved in")).toBeVisible();
  expect(server.readFile("mocks/carrier-down.yaml")).toContain("P-18");
});

test("markup from users and tools is escaped, and a large integer keeps its precision", async ({
  page,
  server,
}) => {
  const markup = '<img src="/x" onerror="alert(1)">';
  const calls = [["track_parcel", { parcel_id: "P-17", [markup]: markup }]];
  const runId = await server.createRun(
    { name: markup, external_systems: markup, mocks: ["carrier-down"] },
    calls,
  );
  await page.goto(`/runs/${runId}?at=call-1`);

  await expect(page.getByRole("heading", { level: 1 })).toHaveText(markup);
  await expect(getDetailsPane(page)).toContainText(markup + markup);
  await expect(getDetailsPane(page)).toContainText("9007199254740993");
  await expect(page.locator("main img")).toHaveCount(0);
});

test("runs are searched and filtered, and the filters persist in the URL", async ({ page, server }) => {
  await page.goto("/runs");
  await expect(page.getByText("No runs yet")).toBeVisible();
  await server.createRun({ name: "quiet order" });
  await server.createRun({ name: "stopped order", stop_on: ["get_order"] }, [
    ["get_order", { order_id: "1" }],
  ]);
  await server.createRun({ name: "parcel" });
  const names = page.locator("tbody .name");

  await page.getByRole("searchbox").fill("order");
  await expect(names).toHaveText(["stopped order", "quiet order"]);
  await clickButton(page, "Waiting");
  await page.reload();

  await expect(names).toHaveText(["stopped order"]);
  await expectAccessible(page);
});
