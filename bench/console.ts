import type { Browser } from "playwright-core";
import type { MusterClient } from "../src/client/client.ts";
import { launchBrowser, whyNoBrowser } from "../test/harness/browser.ts";
import { type Benchmark, type Figures, median, seconds } from "./measure.ts";
import { withServer } from "./server.ts";

const BATCH = 500;
const VISITS = 5;
/** One job in this many still waits. The others have ended. */
const WAITING_EVERY = 20;

export const jobsPage: Benchmark = {
  title: `the console's jobs page in Chromium with an empty cache, and a search for the oldest job; the median of ${VISITS} visits`,
  rounds: 1,
  contenders: {
    "with 100,000 jobs stored": () => measure(100_000),
    "with 500": () => measure(500),
  },
};

async function measure(jobs: number): Promise<Figures | string> {
  return (
    whyNoBrowser() ??
    withServer([], async ({ client }) => {
      await fill(client, jobs);
      const browser = await launchBrowser();
      try {
        const visits: Figures[] = [];
        while (visits.length < VISITS) visits.push(await visit(browser, client));
        return Object.fromEntries(
          Object.keys(visits[0] ?? {}).map((unit) => [unit, median(visits.map((each) => each[unit] ?? 0))]),
        );
      } finally {
        await browser.close();
      }
    })
  );
}

/** A job that is too large for the machine ends at once, as Rejected, and so needs no process. */
async function fill(client: MusterClient, jobs: number): Promise<void> {
  await client.apply([{ kind: "Queue", metadata: { name: "default" }, spec: { maxRunningJobs: 0 } }]);
  for (let first = 0; first < jobs; first += BATCH) {
    const batch = Array.from({ length: BATCH }, (_, offset) => {
      const resources = { cpu: (first + offset) % WAITING_EVERY === 0 ? 0.1 : 100_000 };
      const name = first + offset === 0 ? "oldest" : `trial-${first + offset}`;
      return { metadata: { name }, spec: { groups: [{ command: ["true"], resources }] } };
    });
    await client.submit(batch);
  }
}

/** From opening a sign-in link to a full table, and then from the last key of a search to its answer. */
async function visit(browser: Browser, client: MusterClient): Promise<Figures> {
  const page = await (await browser.newContext()).newPage();
  const link = (await client.ticket()).url.replace("/console/", "/console/jobs");
  // Playwright's own waits look less and less often, and would be part of the figure.
  const rows = (count: number): Promise<unknown> =>
    page.evaluate(`new Promise(function look(done) {
      document.querySelectorAll("tbody").length === ${count} ? done() : requestAnimationFrame(() => look(done));
    })`);
  const shown = await seconds(() => page.goto(link, { waitUntil: "commit" }).then(() => rows(50)));
  await page.evaluate("document.fonts.ready");
  const bytes = await page.evaluate<number>(
    "performance.getEntries().reduce((sum, each) => sum + (each.transferSize ?? 0), 0)",
  );
  const searched = await seconds(() =>
    page
      .getByRole("searchbox", { name: "Search jobs" })
      .fill("oldest")
      .then(() => rows(1)),
  );
  await page.context().close();
  return { "ms to the table": shown * 1000, "ms to search": searched * 1000, "kB sent": bytes / 1000 };
}
