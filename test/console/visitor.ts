import axe from "axe-core";
import type { Browser, BrowserContextOptions, Page } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { launchBrowser, whyNoBrowser } from "../harness/browser.ts";
import { describeUnless } from "../harness/kube/suites.ts";

let browser: Browser;

export function describeInBrowser(name: string, body: () => void): void {
  describeUnless(whyNoBrowser(), name, () => {
    beforeAll(async () => {
      browser = await launchBrowser();
    });
    afterAll(() => browser?.close());
    body();
  });
}

/** `alsoAsks` has other origins that the page may turn to. */
type Visit = BrowserContextOptions & { alsoAsks?: string[] };

/** A new person at a browser. The test fails if a page throws, breaks its policy, or asks another server for anything. */
export async function visit(link: string, { alsoAsks = [], ...options }: Visit = {}): Promise<Page> {
  const context = await browser.newContext({ viewport: { width: 1280, height: 800 }, ...options });
  context.setDefaultTimeout(60_000);
  const page = await context.newPage();
  const faults: string[] = [];
  page.on("pageerror", ({ stack }) => faults.push(stack));
  page.on("console", (message) => /Security Policy|Trusted/.test(message.text()) && faults.push(message.text()));
  page.on(
    "request",
    (request) =>
      [new URL(link).origin, ...alsoAsks].includes(new URL(request.url()).origin) || faults.push(request.url()),
  );
  onTestFinished(async () => {
    await context.close();
    expect(faults).toEqual([]);
  });
  await page.goto(link);
  await page.getByRole("heading", { level: 1 }).waitFor();
  return page;
}

export function goTo(page: Page, path: string) {
  return page.goto(page.url().replace(/\/console\b.*/, () => `/console${path}`));
}

/** Presses the button or link of this name. In a dialog, nothing behind it counts. */
export async function press(page: Page, ...names: string[]) {
  for (const name of names) {
    const within = page.locator("dialog[open], body:not(:has(dialog[open]))");
    const named = { name, exact: true };
    await within.getByRole("button", named).or(within.getByRole("link", named)).first().click();
  }
}

export async function shows(page: Page, text: string | RegExp, within = "main") {
  const found = page.locator(within).getByText(text).filter({ visible: true }).first();
  await found.waitFor().catch(async (cause) => {
    throw new Error(`${page.url()} does not show ${text}, but:\n${await page.locator("body").innerText()}`, { cause });
  });
}

/** The cells of a table's first column. */
export function names(page: Page, table: string) {
  return page
    .getByRole("table", { name: table, exact: true })
    .locator("tr:first-child > td:first-child")
    .allTextContents();
}

/** The names of the buttons at the top of the page. */
export function offers(page: Page) {
  return page.locator(".page-head button").allTextContents();
}

/** The server carries out the next such request, and the page never hears of that. */
export function loseAnswer(page: Page, url: string) {
  return page.route(url, (route) => route.fetch().then(() => route.abort()), { times: 1 });
}

export function logLines(page: Page) {
  return page.getByRole("log").locator("p").allTextContents();
}

/** Replaces the text of the editor, as a paste does. */
export async function paste(page: Page, text: string) {
  const editor = page.getByRole("textbox", { name: "Manifest" });
  await editor.press("ControlOrMeta+a");
  await editor.press("Backspace");
  await page.keyboard.insertText(text);
}

/** Opens a shell from the Terminal tab, types a command, and waits for the answer. */
export async function inShell(page: Page, command: string, answer: string) {
  await press(page, "Open a shell");
  await page.locator(".xterm-helper-textarea:focus").waitFor();
  await page.keyboard.type(`${command}\n`);
  await shows(page, answer, ".xterm-rows");
}

/** What axe finds to be serious or critical, and whether the page is wider than its window. */
export async function barriers(page: Page, only?: string[]): Promise<string[]> {
  await page.locator(".loading, [aria-busy=true]").first().waitFor({ state: "detached" });
  if (!(await page.evaluate("window.axe !== undefined"))) await page.evaluate(axe.source);
  const options = { resultTypes: ["violations"], preload: false, ...(only && { runOnly: only }) };
  const { violations } = await page.evaluate<axe.AxeResults>(`axe.run(${JSON.stringify(options)})`);
  const found = violations
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`);
  return (await page.evaluate("document.documentElement.scrollWidth > innerWidth")) ? [...found, "too wide"] : found;
}
