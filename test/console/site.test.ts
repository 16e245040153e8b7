import type { Locator, Page } from "playwright-core";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { MusterClient } from "../../src/client/client.ts";
import { Installation } from "../harness/muster.ts";
import { CLOUD_EXECUTOR, FAULT, fillLargeSite } from "./large-site.ts";
import { barriers, describeInBrowser, goTo, names, press, shows, visit } from "./visitor.ts";

const DRAINED = "ip-10-0-7-1.eu-west-1.compute.internal";

const textsOf = async (found: Locator) => (await found.allInnerTexts()).map((text) => text.replace(/\s+/g, " ").trim());
const nodesOn = (page: Page) => textsOf(page.locator(".node-map b"));
const legendOn = (page: Page) => textsOf(page.locator(".legend li"));
const rowOf = (page: Page, table: string, name: string) =>
  textsOf(page.getByRole("table", { name: table }).getByRole("row", { name }).getByRole("cell"));
const coloursOf = (swatches: Locator) => swatches.evaluateAll((all) => all.map((each) => getComputedStyle(each).color));

describeInBrowser("a site", () => {
  const muster = new Installation();
  let client: MusterClient;
  beforeAll(async () => {
    await muster.serve([
      "--config",
      muster.write("config.yaml", "localCluster: false"),
      "--executor-module",
      CLOUD_EXECUTOR,
    ]);
    client = await muster.client();
  });
  afterAll(() => muster.cleanup());

  async function open(path: string, role?: string) {
    const token = role && (await client.createToken({ user: `a-${role}`, role })).secret;
    const { url } = await (token ? new MusterClient({ ...muster.server(), token }) : client).ticket();
    return visit(url.replace("/console/", `/console${path}`));
  }

  test.each([
    ["viewer", "Jobs appear here as people submit them", []],
    ["user", "Jobs can run once an admin has added a cluster", []],
    ["admin", "Run a first job", ["cluster", "run", "demo", "cluster"]],
  ])("with no cluster tells the role %s only of what it can do", async (role, advice, commands) => {
    const page = await open("/", role);
    await shows(page, advice);
    const shown = await textsOf(page.locator(".command"));
    await press(page, "Nodes");
    await shows(page, "Nodes", "h1");
    await shows(page, "There is no cluster");
    shown.push(...(await textsOf(page.locator(".command"))));
    expect(shown.map((command) => command.split(" ")[1])).toEqual(commands);
  });

  describe("of 1,000 nodes, 30 teams and 200 users", () => {
    beforeAll(async () => {
      client = await fillLargeSite(muster.server());
      const running = async () => (await client.list("jobs", { allUsers: true, brief: true, state: "running" })).items;
      await vi.waitUntil(async () => (await running()).length === 203, { timeout: 60_000 });
    });

    test("has a map by topology, with names and colours that differ, and counts beyond the page", async () => {
      const page = await open("/nodes?cluster=gke");
      await shows(page, "1–108 of 955 nodes");
      const shown = await nodesOn(page);
      expect([shown[0], new Set(shown).size]).toEqual(["…pool-1a2b3c4d-1000", 108]);
      await shows(page, "108 of 360 nodes on this page", "[aria-label='zone us-central1-a']");
      await shows(page, /GPUs: \d+.free/, "[aria-label='rack r6']");

      const legend = await legendOn(page);
      expect(legend.slice(12)).toEqual(["19 other queues 692", "Free 6,040"]);
      expect(legend.reduce((sum, entry) => sum + Number(entry.split(" ").at(-1).replace(",", "")), 0)).toBe(7636);
      for (const colorScheme of ["dark", "light"] as const) {
        await page.emulateMedia({ colorScheme });
        await page.locator(`html[style*=${colorScheme}]`).waitFor();
        expect(new Set(await coloursOf(page.locator(".legend .swatch:not(.free)"))).size).toBe(13);
      }

      await press(page, "Next");
      await shows(page, "109–216 of 955 nodes");
      await shows(page, "rack r7");
      expect(await legendOn(page)).toEqual(legend);
      await page.getByRole("combobox", { name: "Queue" }).selectOption("team-01");
      await expect.poll(() => legendOn(page)).toContain("team-01 28");
      await page.getByRole("radio", { name: "Timeline" }).click();
      await shows(page, /^…pool-1a2b3c4d-\w{4}$/, ".timeline");
    });

    test("finds drained, stranded and quarantined nodes, and calls none of their GPUs free", async () => {
      const page = await open("/");
      await shows(page, "1 node is quarantined");
      await press(page, "See the evidence");
      await shows(page, FAULT, "[aria-label='Bad nodes']");
      await page.getByRole("combobox", { name: "Cluster" }).selectOption("eks");
      await expect
        .poll(() => legendOn(page))
        .toEqual(["capped 4", "default 0", "Free 160", "Stranded 4", "Unavailable 12"]);
      expect(await page.locator(".domain").count()).toBe(0);

      await page.getByRole("searchbox").fill("a10g drained");
      await expect.poll(() => nodesOn(page)).toEqual(["ip-10-0-7-1", "ip-10-0-7-2"]);
      await shows(page, "GPUs of 2 matching nodes");
      await page.getByRole("searchbox").fill("");
      await page.getByRole("radio", { name: "Stranded 1" }).click();
      await expect.poll(() => nodesOn(page)).toEqual(["twin"]);
      await page.locator(".cells.stranded").click();
      await shows(page, /0.free · 4.stranded: its CPUs are all taken/, "dialog");
      await press(page, "Jobs that ran here");
      await expect.poll(() => names(page, "Jobs")).toEqual(["hog"]);
    });

    test("has an open node in its address", async () => {
      const page = await open("/nodes?cluster=gke&node=twin", "viewer");
      await shows(page, "on-gke-twin", "dialog");
      await shows(page, "1–108 of 955 nodes");
      expect(await nodesOn(page)).not.toContain("twin");
      expect(await textsOf(page.locator("dialog footer > *"))).toEqual(["Jobs that ran here"]);
      await page.keyboard.press("Escape");
      await page.waitForURL(/nodes\?cluster=gke$/);

      await press(page, "Nodes");
      await page.getByRole("link", { name: /^ip-10-0-7-1/ }).click();
      await shows(page, "it is cordoned", "dialog");
      expect(page.url()).toContain(`/nodes?cluster=eks&node=${DRAINED}`);
      await shows(page, "955 nodes");
      await page.goBack();
      await page.locator("dialog").waitFor({ state: "detached" });
      await page.locator(".node-map a:focus").waitFor();
      await goTo(page, "/nodes?cluster=eks&node=gone");
      await shows(page, "Not found", "dialog");
    });

    test("does not drain a node again at a second click on Restore, quick or slow", async () => {
      const page = await open(`/nodes?cluster=eks&node=${DRAINED}`);
      const state = async () => (await client.get("nodes", DRAINED)).status.state;
      const button = (name: string) => page.getByRole("button", { name, exact: true });
      await button("Restore").click();
      await button("Drain").waitFor();
      await page.locator("dialog:focus").waitFor();
      // The pointer is now over Drain. The browser counts the clicks of a double click, however soon the page changes.
      await button("Drain").hover();
      await page.mouse.down({ clickCount: 2 });
      await page.mouse.up({ clickCount: 2 });
      expect(await page.locator("dialog").count()).toBe(1);
      await button("Drain").click();
      await shows(page, "Drain this node?");
      expect(await state()).toBe("Healthy");
      await press(page, "Drain it");
      await button("Restore").waitFor();
      await page.locator("dialog:focus").waitFor();
      expect(await state()).toBe("Draining");

      await goTo(page, "/nodes?cluster=eks&node=ip-10-0-9-9.eu-west-1.compute.internal");
      await shows(page, FAULT, "dialog");
      expect(await textsOf(page.locator("dialog footer button"))).toEqual(["Drain"]);
    });

    test("shows what waits for a model's quota, idle GPUs, budgets and users, a page at a time", async () => {
      await client.top();
      const page = await open("/queues?resource=gpu/a10g");
      await expect.poll(() => rowOf(page, "Queues", "capped")).toEqual(["capped", "", "4", "", "4", "", "3"]);
      await page.getByRole("radio", { name: "GPU", exact: true }).click();
      // The team's guarantee is that of the queues under it.
      await expect.poll(() => rowOf(page, "Queues", "team-03")).toEqual(["team-03 +2", "", "84", "160", "400", "", ""]);
      await shows(page, "1–10 of 120 budgets");
      await shows(page, "1–15 of 201 users");
      await expect.poll(() => rowOf(page, "Idle GPUs", "team-01.train")).toContain("28 of 28");

      await press(page, "team-02");
      await expect.poll(() => names(page, "Queues")).toEqual(["team-02", "eval", "train"]);
      await expect
        .poll(() => rowOf(page, "Idle GPUs", "team-02.train"))
        .toEqual(["team-02.train", "", "not measured", "not measured"]);
      await page.getByRole("searchbox").fill("30.ev");
      await expect.poll(() => names(page, "Queues")).toEqual(["team-30.eval"]);
    });

    test("has an overview whose amounts are of the jobs that it counts, and a colour for each queue", async () => {
      const page = await open("/jobs");
      // A chart needs minutes of history, so this makes some up, of queues whose usual colours clash.
      await page.route("**/v1/usage/history*", async (route) => {
        const levels = (gpu: number) => ({ gpu, cpu: 0, memory: 0 });
        const history = await (await route.fetch()).json();
        const queues = [1, 2, 3, 4, 5, 6, 13, 14, 15, 25, 26, 27].map((team) => ({
          name: `team-${`${team}`.padStart(2, "0")}`,
          used: levels(team),
        }));
        const sample = { ...history.items.at(-1), used: levels(1000), queues };
        const before = new Date(Date.parse(sample.at) - history.stepSeconds * 1000).toISOString();
        await route.fulfill({ json: { ...history, items: [{ ...sample, at: before }, sample] } });
      });
      await press(page, "Overview");
      await shows(page, /^2 for 19.GPU$/);
      await shows(page, "1 more job waits for something else");
      await shows(page, "All others");
      expect(new Set(await coloursOf(page.locator(".legend .swatch.area"))).size).toBe(14);
    });

    test("has no serious barrier on a narrow screen", async () => {
      const page = await open("/queues?queue=team-01");
      await page.setViewportSize({ width: 390, height: 800 });
      await shows(page, "user-0");
      expect(await barriers(page)).toEqual([]);
      await goTo(page, "/nodes?search=twin");
      await shows(page, "no rack");
      expect(await barriers(page)).toEqual([]);
    });
  });
});
