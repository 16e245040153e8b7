import { existsSync } from "node:fs";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { MusterClient } from "../../src/client/client.ts";
import { findHome } from "../../src/home/home.ts";
import { readServerFile } from "../../src/home/server-file.ts";
import { Installation, type Running } from "../harness/muster.ts";
import { barriers, describeInBrowser, goTo, names, press, shows, visit } from "./visitor.ts";

describeInBrowser("the demo", () => {
  const muster = new Installation();
  let demo: Running;
  let home: string;
  let client: MusterClient;
  beforeAll(async () => {
    demo = muster.spawn(["demo", "--no-open"], { env: { TMPDIR: muster.dir } });
    await vi.waitUntil(() => demo.stderr.includes("Ctrl-C") || demo.child.exitCode !== null, { timeout: 290_000 });
    expect(demo.stderr).toContain("none of it is real");
    [, home] = /MUSTER_HOME=(\S+)/.exec(demo.stderr);
    client = new MusterClient(readServerFile(findHome({ MUSTER_HOME: home })));
  }, 300_000);
  afterAll(() => muster.cleanup());
  const open = async () => visit((await client.ticket()).url);

  test("is labelled as simulated, and shows where the GPUs went", async () => {
    const page = await visit(demo.stdout.trim());
    await shows(page, "The clusters, teams and jobs are simulated");
    await shows(page, "Synced");
    const chart = page.getByRole("slider", { name: "GPU use" });
    const latest = await chart.getAttribute("aria-valuetext");
    expect(latest).toMatch(/llm [\d.]+, .*Capacity 136/);
    await chart.press("PageUp");
    await expect.poll(() => chart.getAttribute("aria-valuetext")).not.toBe(latest);

    await press(page, "Queues", "speech");
    await expect.poll(() => names(page, "Usage by user")).toContain("speech-dev");
    expect(await names(page, "Usage by user")).not.toContain("llm-lead");

    await goTo(page, "/nodes?cluster=simulated-east");
    await shows(page, /^Reserved for/);
    expect(await page.locator(".cells > span").count()).toBe(96);
    await page.getByRole("radio", { name: "Timeline" }).click();
    await page.locator(".timeline .backfilled").first().waitFor();
    await page.getByRole("link", { name: /^h100-01/ }).click();
    await press(page, "Drain", "Drain it");
    await shows(page, "Draining", "dialog");
    await press(page, "Restore");
    await shows(page, "Healthy", "dialog");

    await goTo(page, "/nodes");
    await shows(page, /GPUs: \d+.free/, "[aria-label=rack-1]");
    await page.getByRole("table", { name: "Bad nodes" }).getByRole("link").first().click();
    await shows(page, "exit code", "[aria-label='Evidence against this node']");
  });

  test("no page has a serious barrier, in either theme or on a narrow screen", { timeout: 300_000 }, async () => {
    const idOf = async (query) => (await client.list("jobs", { allUsers: true, ...query })).items[0].metadata.id;
    const [waiting, ended] = [
      await idOf({ state: "accepted" }),
      await idOf({ search: "diffusion", state: "completed" }),
    ];
    const pages = {
      "/": "Waiting jobs",
      "/jobs?search=pretrain": "pretrain-70b",
      [`/jobs/${waiting}`]: "Estimated start",
      [`/jobs/${ended}`]: "Dependencies",
      [`/jobs/${ended}?tab=logs&search=saved`]: "checkpoint",
      [`/jobs/${ended}?tab=events`]: "Accept",
      "/queues?queue=llm": "llm-lead",
      "/nodes": "h100-01",
      "/nodes?view=timeline&cluster=simulated-east": "h100-01",
      "/swarms": "camera-feeds",
      "/swarms/camera-feeds": "camera-101",
      "/approvals": "All that would run",
      "/datasets": "scenes-for-partner",
      "/submit": "simulated-east",
    };
    const page = await open();
    const found: string[] = [];
    for (const [path, text] of Object.entries(pages)) {
      await page.setViewportSize({ width: 1280, height: 800 });
      await page.evaluate((address) => history.pushState(null, "", address), `/console${path}`);
      await shows(page, text);
      found.push(...(await barriers(page)).map((barrier) => `${path}: ${barrier}`));
      await press(page, "Use the dark theme");
      await page.setViewportSize({ width: 360, height: 740 });
      const rules = ["color-contrast", "scrollable-region-focusable", "link-in-text-block"];
      found.push(...(await barriers(page, rules)).map((barrier) => `${path}, dark and narrow: ${barrier}`));
      await press(page, "Use the light theme");
    }
    expect(found).toEqual([]);
  });

  test("find an item's owner in a swarm, and scale it", async () => {
    const page = await open();
    await press(page, "Swarms", "camera-feeds");
    await page.getByRole("searchbox").fill("camera-130");
    const { members } = (await client.get("swarms", "camera-feeds")).status;
    await expect
      .poll(() => names(page, "Members"))
      .toEqual([members.find(({ items }) => items.includes("camera-130")).task]);
    await page.getByRole("searchbox").fill("");
    await press(page, "Scale");
    await page.getByRole("spinbutton").fill("2");
    await page.keyboard.press("Enter");
    await expect.poll(() => names(page, "Members")).toEqual(["member-0", "member-1"]);
  });

  test("approve another party's job, and revoke a grant", async () => {
    const page = await open();
    await press(page, "Jobs", "joint-detector", "Approve or reject it");
    await shows(page, "python federated.py --rounds 20");
    await press(page, "Approve", "Approve it");
    await shows(page, "Nothing waits for approval");
    await press(page, "Jobs", "joint-detector");
    await shows(page, "Running", ".page-title");

    await press(page, "Cancel", "Cancel the job");
    await shows(page, "Killed", ".page-title");
    // Only its host can retry it.
    expect(await page.locator(".page-head button").count()).toBe(0);

    await page.keyboard.type("gd");
    await shows(page, "1 of 10");
    await page
      .getByRole("row", { name: /speech-for-partner/ })
      .getByRole("button")
      .click();
    await press(page, "Revoke it");
    const valid = async () => (await client.list("grants")).items.filter(({ status }) => status.state === "Valid");
    await expect.poll(valid).toMatchObject([{ metadata: { name: "scenes-for-partner" } }]);
  });

  test("Ctrl-C removes all of it, and the user's own home was never touched", async () => {
    demo.child.kill("SIGINT");
    expect(await demo.result).toMatchObject({ code: 0, stderr: expect.stringMatching(/removes all of it\n$/) });
    expect([existsSync(home), existsSync(muster.home.dir)]).toEqual([false, false]);
  });
});
