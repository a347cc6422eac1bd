import { clickButton, expect, expectAccessible, getByExactLabel, test } from "./fixtures.js";

test.describe("with --require-token", () => {
  test.use({ flags: ["--model", "none", "--require-token"] });

  test("sign-in returns to the requested page, with the role's permissions", async ({ page, server }) => {
    const { token } = server.runCli("invite", "Ada", "--role", "contributor");
    await page.goto("/tools");
    await getByExactLabel(page, "Token or link").fill("mw_wrong");
    await clickButton(page, "Sign in");
    await expect(page.getByRole("alert")).toContainText("wrong, expired or revoked");
    await expectAccessible(page);

    await getByExactLabel(page, "Token or link").fill(token);
    await clickButton(page, "Sign in");
    await expect(getByExactLabel(page, "Policy for get_order")).toBeDisabled();

    await clickButton(page, "Sign out");
    await expect(page.getByRole("heading", { name: "Sign in to Mockwright" })).toBeVisible();
  });

  test("a reviewer's sign-in link redirects to the inbox, and editing is disabled", async ({
    page,
    server,
  }) => {
    await page.goto(`/sign-in?token=${server.runCli("invite", "Grace").token}`);
    await expect(page).toHaveURL("/inbox");

    await page.goto("/mock-sets/carrier-down");
    await expect(getByExactLabel(page, "Description")).toBeDisabled();
    await expect(page.getByRole("button", { name: "Save", exact: true })).toHaveCount(0);
    await page.goto("/playground");
    await expect(page.getByText("This takes the role contributor")).toBeVisible();
  });
});

test("an unknown run and an unreachable server show error messages", async ({ page, server }) => {
  await page.goto("/runs/nothing");
  await expect(page.getByText("There is no run")).toBeVisible();
  await page.keyboard.press("?");
  await expect(page.getByRole("dialog", { name: "Shortcuts" })).toBeVisible();

  await page.goto("/scenarios");
  await expect(page.getByRole("table")).toBeVisible();
  await server.stop();
  await clickButton(page, "Run happy path");
  await expect(page.locator(".toast")).toContainText("cannot be reached");
});
