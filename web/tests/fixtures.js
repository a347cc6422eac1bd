// Fixtures: each test gets its own server on examples/shop, and fails on any uncaught script error
// or Content Security Policy violation.

import AxeBuilder from "@axe-core/playwright";
import { test as base, expect } from "@playwright/test";
import { Server } from "../scripts/server.js";
import { startModel } from "./model.js";

export { expect };

export const test = base.extend({
  flags: [["--model", "openai/scripted"], { option: true }],

  server: async ({ flags }, use) => {
    const model = await startModel();
    const server = new Server("examples/shop", "web/tests/project");
    await use(await server.start(flags, { MOCKWRIGHT_BASE_URL: model.url, MOCKWRIGHT_API_KEY: "none" }));
    await server.stop();
    model.stop();
  },

  baseURL: ({ server }, use) => use(server.url),

  context: async ({ context }, use) => {
    const errors = [];
    context.on("weberror", (error) => errors.push(error.error().stack));
    context.on(
      "console",
      (message) => /Content Security|Trusted/.test(message.text()) && errors.push(message.text()),
    );
    await use(context);
    expect(errors).toEqual([]);
  },
});

export const clickButton = (scope, name) => scope.getByRole("button", { name, exact: true }).click();

export const getByExactLabel = (scope, name) => scope.getByLabel(name, { exact: true });

/**
 * Asserts no serious axe violations and no horizontal overflow, in dark mobile and light desktop.
 */
export async function expectAccessible(page) {
  const desktopViewport = page.viewportSize();
  for (const [colorScheme, viewport] of Object.entries({
    dark: { width: 375, height: 740 },
    light: desktopViewport,
  })) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize(viewport);
    const { violations } = await new AxeBuilder({ page }).setLegacyMode().analyze();
    const seriousViolations = violations.filter(
      ({ impact }) => impact === "serious" || impact === "critical",
    );
    expect(
      seriousViolations.flatMap(({ id, nodes }) =>
        nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`),
      ),
    ).toEqual([]);
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(
      viewport.width,
    );
  }
}
