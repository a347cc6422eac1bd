import { clickButton, expect, expectAccessible, getByExactLabel, test } from "./fixtures.js";

const createStoppedRun = (server, tool, args) => server.createRun({ stop_on: [tool] }, [[tool, args]]);
const getFirstCall = async (server, runId) => (await server.requestJson(`/api/runs/${runId}`)).calls[0];

test("stops are answered by keyboard, oldest first, and Enter alone does not submit", async ({
  page,
  server,
}) => {
  const firstRunId = await createStoppedRun(server, "refund_order", { order_id: "1" });
  const secondRunId = await createStoppedRun(server, "get_order", { order_id: "2" });
  await page.goto("/inbox");
  await expect(page.getByRole("heading", { name: "The agent wants to refund order" })).toBeVisible();

  await page.keyboard.press("s");
  await expect(getByExactLabel(page, "Amount")).toHaveValue("61.4");
  await page.keyboard.press("e");
  await page.keyboard.press("Enter");
  await page.keyboard.press("ControlOrMeta+a");
  await page.keyboard.type("RF-typed");
  await expect(page.locator(".changes")).toContainText("RF-typed");
  expect((await getFirstCall(server, firstRunId)).outcome).toBe("waiting");
  await page.keyboard.press("Control+Enter");
  await expect(page.getByRole("heading", { name: "The agent wants to get order" })).toBeVisible();
  await page.keyboard.press("x");
  await page.keyboard.press("ArrowDown");
  await page.keyboard.press("Control+Enter");

  await expect(page.getByText("Nothing is waiting")).toBeVisible();
  expect((await getFirstCall(server, firstRunId)).result).toEqual({
    refund_id: "RF-typed",
    order_id: "1",
    amount: 61.4,
  });
  expect((await getFirstCall(server, secondRunId)).status).toBe(401);
});

test("validation errors appear next to their fields, and the JSON view has the same value", async ({
  page,
  server,
}) => {
  const runId = await createStoppedRun(server, "track_parcel", { parcel_id: "P-1" });
  await page.goto("/inbox");
  await getByExactLabel(page, "Parcel id").fill("P-1");
  await getByExactLabel(page, "Scan id").fill("1,5");
  await clickButton(page, "Send answer");
  await expect(getByExactLabel(page, "State")).toHaveAccessibleDescription("This field is required");
  await expect(getByExactLabel(page, "Scan id")).toHaveAccessibleDescription(/integer/);
  await expectAccessible(page);

  await getByExactLabel(page, "State").selectOption("lost");
  await getByExactLabel(page, "Scan id").fill("15");
  await clickButton(page, "Add an item");
  await getByExactLabel(page, "Depots 1").fill("Ashby");
  await clickButton(page, "JSON");
  const jsonTextarea = getByExactLabel(page, "Result as JSON");
  const text = await jsonTextarea.inputValue();
  await jsonTextarea.fill(`${text},`);
  await clickButton(page, "Send answer");
  await expect(page.getByText("Result is not JSON")).toBeVisible();
  await jsonTextarea.fill(text.replace("Ashby", "Norcott"));
  await clickButton(page, "Send answer");

  await expect(page.getByText("Nothing is waiting")).toBeVisible();
  expect((await getFirstCall(server, runId)).result).toEqual({
    parcel_id: "P-1",
    state: "lost",
    depots: ["Norcott"],
  });
});

test("an optional object is omitted until one of its fields is set", async ({ page, server }) => {
  const address = { type: "object", properties: { city: { type: "string" } } };
  const response_schema = { type: "object", properties: { from: address, to: address } };
  const tools = [{ name: "route", parameters: { type: "object" }, response_schema }];
  const runId = await server.createRun({ tools, stop_on: ["route"] }, [["route", {}]]);
  await page.goto("/inbox");
  await page.getByText("To", { exact: true }).click();
  await getByExactLabel(page, "City optional").fill("Lisbon");
  await clickButton(page, "Send answer");

  await expect(page.getByText("Nothing is waiting")).toBeVisible();
  expect((await getFirstCall(server, runId)).result).toEqual({ to: { city: "Lisbon" } });
});

test("on a mobile viewport, a tool with no schema gets a form from a draft", async ({ page, server }) => {
  const runId = await createStoppedRun(server, "book_pickup", { order_id: "1" });
  await page.setViewportSize({ width: 375, height: 740 });
  await page.goto("/inbox");
  await getByExactLabel(page, "Your name").fill("Ada");
  await getByExactLabel(page, "Window").fill("after 4");
  await clickButton(page, "Send answer");

  await expect(page.getByText("Nothing is waiting")).toBeVisible();
  expect(await getFirstCall(server, runId)).toMatchObject({
    decided_by: "Ada",
    result: { pickup_id: "PU-7", window: "after 4" },
  });
});

test("input persists across stop selection, and another reviewer's answer is reported", async ({
  page,
  server,
}) => {
  await createStoppedRun(server, "refund_order", { order_id: "1" });
  await createStoppedRun(server, "get_order", { order_id: "2" });
  await page.goto("/inbox");
  await getByExactLabel(page, "Refund id").fill("mine");
  await page.keyboard.press("Escape");
  await page.keyboard.press("j");
  await expect(getByExactLabel(page, "Customer name")).toBeVisible();
  await page.keyboard.press("k");
  await expect(getByExactLabel(page, "Refund id")).toHaveValue("mine");

  const { stops } = await server.requestJson("/api/stops");
  await server.requestJson(`/api/stops/${stops[0].id}/answer`, { use: "not_found", by: "Grace" });

  await expect(page.getByText("Grace answered this.")).toBeVisible();
  await expect(page.getByRole("button", { name: "Send answer" })).toHaveCount(0);
});
