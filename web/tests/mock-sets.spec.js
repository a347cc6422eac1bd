import { clickButton, expect, expectAccessible, getByExactLabel, test } from "./fixtures.js";

const MOCK_SET_FILE = "mocks/carrier-down.yaml";
const getCaseRegion = (page, caseNumber) => page.getByRole("region", { name: `Case ${caseNumber}` });

async function saveMockSet(page) {
  await clickButton(page, "Save");
  await expect(page.getByRole("button", { name: "Save", exact: true })).toBeDisabled();
}

test("a new case matches calls, and the rest of the file is preserved", async ({ page, server }) => {
  await page.goto("/mock-sets");
  await expect(page.getByRole("link", { name: "refund after asking" })).toBeVisible();
  await expectAccessible(page);
  await page.getByRole("link", { name: "carrier-down" }).click();
  await expect(page.getByRole("complementary")).toContainText("in_transit");
  await getByExactLabel(page, "Tags").fill("errors, carrier");
  await clickButton(page, "Add a case");
  const addedCase = getCaseRegion(page, 3);
  await clickButton(addedCase, "Add a condition");
  await getByExactLabel(addedCase, "Argument").fill("max_scans");
  await getByExactLabel(addedCase, "Argument").blur();
  await expect(getByExactLabel(addedCase, "Test")).not.toContainText("starts with");
  await getByExactLabel(addedCase, "Test").selectOption("between");
  await getByExactLabel(addedCase, "From").fill("5");
  await getByExactLabel(addedCase, "To").fill("9");
  await getByExactLabel(addedCase, "Respond with").selectOption("rate_limited");
  await clickButton(addedCase, "Move up");
  await expectAccessible(page);
  await saveMockSet(page);

  const calls = [7, 10].map((max_scans) => ["track_parcel", { parcel_id: "OLD-1", max_scans }]);
  const trace = await server.requestJson(
    `/api/runs/${await server.createRun({ mocks: ["carrier-down"] }, calls)}`,
  );
  expect(trace.calls.map((call) => call.status)).toEqual([429, 404]);
  expect(server.readFile(MOCK_SET_FILE)).toMatch(/carrier\].*# Seen in the March outage.*9007199254740993/s);
});

test("a result is edited in its form, and a second response answers the next call", async ({
  page,
  server,
}) => {
  await page.goto("/mock-sets/carrier-down");
  const firstCase = getCaseRegion(page, 1);
  await clickButton(firstCase, "Answer the next call differently");
  await getByExactLabel(firstCase, "State").last().selectOption("delivered");
  await saveMockSet(page);

  const call = ["track_parcel", { parcel_id: "P-17" }];
  const trace = await server.requestJson(
    `/api/runs/${await server.createRun({ mocks: ["carrier-down"] }, [call, call])}`,
  );
  expect(trace.calls.map(({ result }) => result.state)).toEqual(["lost", "delivered"]);
});

test("a schema violation in a result is reported after saving", async ({ page }) => {
  await page.goto("/mock-sets/carrier-down");
  await getByExactLabel(page, "Scan id").fill("many");
  await saveMockSet(page);
  await expect(page.locator(".notice")).toContainText("scan_id");
});

test("a set is duplicated, and the copy is re-bound to another tool", async ({ page, server }) => {
  await page.goto("/mock-sets/carrier-down");
  await clickButton(page, "Duplicate");
  await getByExactLabel(page, "Name").fill("copy");
  await page.keyboard.press("Enter");
  await expect(page.getByRole("heading", { name: "copy" })).toBeVisible();
  await clickButton(page, "Re-bind");
  await getByExactLabel(page, "Move its cases to").selectOption("book_pickup");
  await clickButton(page.getByRole("dialog"), "Re-bind");

  await expect(page.getByRole("button", { name: "book_pickup", pressed: true })).toBeVisible();
  expect(server.readFile("mocks/copy.yaml")).not.toContain("track_parcel");
  expect(server.readFile(MOCK_SET_FILE)).toContain("track_parcel");
});

test("a save with a version conflict is rejected, and both versions are preserved", async ({
  page,
  server,
}) => {
  await page.goto("/mock-sets/carrier-down");
  await getByExactLabel(page, "Description").fill("Mine.");
  server.writeFile(MOCK_SET_FILE, "description: Theirs.\n");
  await clickButton(page, "Save");
  await expect(page.getByRole("dialog", { name: "Someone saved first" })).toBeVisible();
  await expect(getByExactLabel(page, "Description")).toHaveValue("Mine.");

  await clickButton(page, "Drop mine and load theirs");

  await expect(getByExactLabel(page, "Description")).toHaveValue("Theirs.");
});
