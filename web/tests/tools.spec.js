import { clickButton, expect, expectAccessible, getByExactLabel, test } from "./fixtures.js";

test.use({ flags: ["--model", "none", "--allow-live"] });

test("enabling a live tool shows a warning, and each change is listed before saving", async ({
  page,
  server,
}) => {
  await page.goto("/tools");
  await getByExactLabel(page, "Whole source shop").selectOption("block");
  await getByExactLabel(page, "Policy for book_pickup").selectOption("live");
  await expectAccessible(page);
  await clickButton(page, "Review and save");
  const dialog = page.getByRole("dialog");
  await expect(dialog).toContainText("book_pickup runs live and may change real data");
  await expect(dialog.locator("tbody tr")).toHaveCount(5);
  await clickButton(dialog, "Save and go live");
  await expect(dialog).toBeHidden();

  await getByExactLabel(page, "Not reviewed").check();

  await expect(page.locator(".rows .name")).toHaveText(["track_parcel"]);
  expect((await server.requestJson("/api/policy")).value).toEqual({
    tools: { book_pickup: "live" },
    sources: { shop: "block" },
  });
});

test("a policy version conflict is reported, and both changes are merged", async ({ page, server }) => {
  await page.goto("/tools?search=order");
  await getByExactLabel(page, "Policy for get_order").selectOption("block");
  server.writeFile("policy.yaml", "tools:\n  refund_order: succeed\n");
  await clickButton(page, "Review and save");
  await expect(page.getByRole("dialog", { name: "Someone saved first" })).toBeVisible();
  await clickButton(page, "Review again");
  await clickButton(page, "Save");

  await expect(page.getByRole("dialog")).toHaveCount(0);
  expect((await server.requestJson("/api/policy")).value.tools).toEqual({
    refund_order: "succeed",
    get_order: "block",
  });
});

test("a tool shows its profile's drift, and its response schema is edited", async ({ page, server }) => {
  server.runCli("profile", "build", "--all", "logs/calls.jsonl");
  server.writeFile(
    "newer.jsonl",
    server.readFile("logs/calls.jsonl").replaceAll('"currency":', '"gift":true,"currency":'),
  );
  server.runCli("profile", "build", "--all", "newer.jsonl");
  await page.goto("/tools/get_order");
  await expect(page.getByRole("group", { name: "Drift" })).toContainText("new fieldsuccess: gift");
  await expectAccessible(page);

  await page.goto("/tools/book_pickup");
  await getByExactLabel(page, "Response schema").fill('{"type": "object", "required": ["day"]}');
  await clickButton(page, "Save");

  await expect(page.getByText("Saved")).toBeVisible();
  expect((await server.requestJson("/api/tools/book_pickup")).tool.response_schema.required).toEqual(["day"]);
});
