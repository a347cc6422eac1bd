import { clickButton, expect, expectAccessible, getByExactLabel, test } from "./fixtures.js";

test("a scenario is written, corrected and run, after a notice of its live and blocked tools", async ({
  page,
  server,
}) => {
  server.writeFile("policy.yaml", "tools: {book_pickup: block, get_order: live}");
  await page.goto("/scenarios");
  await expectAccessible(page);
  await clickButton(page, "New scenario");
  await getByExactLabel(page, "Name").fill("pick-up / return");
  await clickButton(page, "Create");
  const sourceTextarea = getByExactLabel(page, "The scenario's file");
  await sourceTextarea.fill("stpes: []");
  await clickButton(page, "Save");
  await expect(page.getByRole("alert")).toContainText("stpes");
  await expectAccessible(page);

  await sourceTextarea.fill('steps:\n  - call: {tool: get_order, arguments: {order_id: "1"}}\n');
  await clickButton(page, "Run");
  const dialog = page.getByRole("dialog");
  await expect(dialog).toContainText(/Live: get_order.*Blocked: book_pickup/);
  await getByExactLabel(dialog, "Mock the live tools in this run").check();
  await clickButton(dialog, "Run");

  await expect(page.getByRole("list", { name: "Timeline" })).toContainText("get_ordermocked");
});

test("a scenario is compiled, and its compiled files are marked stale when external_systems changes", async ({
  page,
  server,
}) => {
  server.writeFile("policy.yaml", "sources: {shop: block}\ntools: {track_parcel: block}");
  server.writeFile("scenarios/pickup.yaml", "external_systems: Order 8790 is collected on Monday.");
  await page.goto("/scenarios/pickup");
  await clickButton(page, "Compile");
  await expect(page.getByRole("group", { name: "Compiled tools" })).toContainText(
    "book_pickupcompiled handler",
  );
  await expect(page.locator(".value")).toContainText("Monday");
  await expect(page.locator("pre")).toContainText("function book_pickup");

  await getByExactLabel(page, "The scenario's file").fill("external_systems: Nothing is collected.");
  await clickButton(page, "Save");

  await expect(page.getByText("Not in use.")).toBeVisible();
  await expectAccessible(page);
});

test("two scenarios with the same name are opened, run and deleted by path", async ({ page, server }) => {
  server.writeFile(
    "scenarios/orders/happy.yaml",
    "steps: [{call: {tool: get_store_hours, arguments: {city: Oslo}}}]",
  );
  server.writeFile(
    "scenarios/refunds/happy.yaml",
    'steps: [{call: {tool: get_order, arguments: {order_id: "1"}}}]',
  );
  const row = page.getByRole("row").filter({ hasText: "scenarios/refunds/happy.yaml" });
  await page.goto("/scenarios");
  await clickButton(row, "Run happy");
  await expect(page.getByRole("list", { name: "Timeline" })).toContainText("get_order");

  await page.goto("/scenarios");
  await row.getByRole("link").click();
  await clickButton(page, "Delete");
  await clickButton(page.getByRole("dialog"), "Delete");

  await expect(page.getByText("scenarios/orders/happy.yaml")).toBeVisible();
  await expect(row).toHaveCount(0);
});

test("a delete from a stale tab is rejected", async ({ page, server }) => {
  for (const [url, file] of [
    ["/scenarios/shared", "scenarios/shared.yaml"],
    ["/mock-sets/shared", "mocks/shared.yaml"],
  ]) {
    server.writeFile(file, "description: Old.");
    await page.goto(url);
    await clickButton(page, "Delete");
    server.writeFile(file, "description: A newer save.");
    await clickButton(page.getByRole("dialog"), "Delete");

    await expect(page.getByRole("dialog")).toContainText("has changed since");
    expect(server.readFile(file)).toBe("description: A newer save.");
  }
});

test("a policy change after the notice starts no run, and shows a new notice", async ({ page, server }) => {
  server.writeFile("policy.yaml", "tools: {get_order: block}");
  server.writeFile("scenarios/lookup.yaml", 'steps: [{call: {tool: get_order, arguments: {order_id: "1"}}}]');
  await page.goto("/scenarios/lookup");
  await clickButton(page, "Run");
  await expect(page.getByRole("dialog")).toContainText("Blocked: get_order");
  server.writeFile("policy.yaml", "tools: {get_order: live}");
  await clickButton(page.getByRole("dialog"), "Run");

  await expect(page.getByRole("dialog").last()).toContainText(/no run was started.*Live: get_order/);
  expect((await server.requestJson("/api/runs")).runs).toEqual([]);
});
