import { clickButton, expect, expectAccessible, getByExactLabel, test } from "./fixtures.js";

async function sendMessage(page, text) {
  await expect(page.getByRole("button", { name: "Send", exact: true })).toBeEnabled();
  await getByExactLabel(page, "Message").fill(text);
  await page.keyboard.press("Enter");
}

test("a stop answered in one window resumes the chat in another", async ({ page, context }) => {
  const reviewerPage = await context.newPage();
  await reviewerPage.goto("/inbox");
  await expect(reviewerPage.getByText("Nothing is waiting")).toBeVisible();
  await page.goto("/playground");
  await getByExactLabel(page, "Stop on").selectOption("refund_order");
  await sendMessage(page, "Please refund 8790.");
  await expect(page.getByRole("group", { name: "Answer refund_order" })).toBeVisible();
  await expectAccessible(page);

  await expect(reviewerPage.getByText("Please refund 8790.")).toBeVisible();
  await getByExactLabel(reviewerPage, "Refund id").fill("RF-1");
  await getByExactLabel(reviewerPage, "Order id").fill("8790");
  await getByExactLabel(reviewerPage, "Amount").fill("12.5");
  await clickButton(reviewerPage, "Send answer");

  await expect(page.getByRole("log")).toContainText("12.50 EUR is on its way back, under RF-1");
  await expect(page.locator(".called .badges")).toHaveText("mockedperson");
  await expect(reviewerPage.getByText("Nothing is waiting")).toBeVisible();
});

test("a stop is answered inline, and the conversation is saved as a scenario", async ({ page, server }) => {
  await page.goto("/playground");
  await getByExactLabel(page, "External systems").fill("Order 8790 cost 61.40 EUR.");
  await sendMessage(page, "Look at 8790.");
  await expect(page.getByRole("log")).toContainText("Shall I refund it?");
  await getByExactLabel(page, "Stop on").selectOption("refund_order");
  await sendMessage(page, "Refund 8790.");
  await clickButton(page, "Suggest");
  await expect(getByExactLabel(page, "Refund id")).toHaveValue("RF-30418");
  await clickButton(page, "Send answer");
  await expect(page.getByRole("log")).toContainText("under RF-30418");

  await clickButton(page, "Save as scenario");
  await getByExactLabel(page, "Name").fill("kept");
  await clickButton(page, "Save");

  await expect(page).toHaveURL("/scenarios/kept.yaml");
  expect(server.readFile("scenarios/kept.yaml")).toMatch(/cost 61.40 EUR.*Look at 8790.*Refund 8790/s);
});

test("a fork reruns a turn with a different prompt", async ({ page }) => {
  await page.goto("/playground");
  await getByExactLabel(page, "Agent and version").selectOption("support@draft");
  await sendMessage(page, "Look at 8790.");
  await expect(page.getByRole("log")).toContainText("Shall I refund it?");
  await sendMessage(page, "Who are you?");
  await expect(page.getByRole("log")).toContainText("in two sentences at most");

  await clickButton(page, "Fork from turn 2");
  await expect(getByExactLabel(page, "Message")).toHaveValue("Who are you?");
  await expect(getByExactLabel(page, "Agent and version")).toHaveValue("support@draft");
  await getByExactLabel(page, "Prompt").fill("You are a pirate.");
  await clickButton(page, "Send");

  await expect(page.getByRole("log")).toContainText(/Shall I refund it.*You are a pirate/s);
  await expect(page.getByRole("log")).not.toContainText("two sentences");
});

test.describe("with no model", () => {
  test.use({ flags: ["--model", "none"] });

  test("a manual tool call is mocked even though the policy action is live", async ({ page, server }) => {
    server.writeFile("policy.yaml", "tools: {get_order: live}");
    await page.goto("/playground");
    await expect(page.getByRole("switch", { name: "Mock every tool" })).toBeChecked();
    await clickButton(page, "Call a tool");
    await getByExactLabel(page, "Tool").selectOption("get_order");
    await expect(page.getByText("Look up one order")).toBeVisible();
    await getByExactLabel(page, "Order id").fill("0042");
    await clickButton(page, "Call");

    await page.locator(".called summary").click();
    await expect(page.locator(".called .badge").first()).toHaveText("mocked");
    await expect(page.locator(".called")).toContainText(/Answer.*order_id0042/);
    await expect(page.getByRole("switch", { name: "Mock every tool" })).toBeDisabled();
    await expect(page.getByText("Start a new conversation to change it")).toBeVisible();
  });

  test("a failed send preserves the message and shows the error", async ({ page }) => {
    await page.goto("/playground");
    await sendMessage(page, "Hello");
    await expect(page.getByRole("alert")).toContainText("model");
    await expect(getByExactLabel(page, "Message")).toHaveValue("Hello");
  });
});

test("a filtered reply is flagged in the chat and in the trace", async ({ page }) => {
  await page.goto("/playground");
  await sendMessage(page, "Say something unsafe.");
  await expect(page.getByRole("log")).toContainText(/Provider failed.*content_filter/);

  await page.goto(`/runs/${new URL(page.url()).searchParams.get("run")}`);

  await expect(page.locator(".badge", { hasText: "incomplete" })).toBeVisible();
});
