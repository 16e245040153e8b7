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

  const jobsNamed = async (name: string) =>
    (await client.list("jobs", { allUsers: true, search: name })).items.filter(
      ({ metadata }) => metadata.name === name,
    );

  test("has clusters with topology, a node in quarantine, idle GPUs and budgets", async () => {
    const [gang] = await jobsNamed("train-segmenter");
    const { items: nodes } = await client.list("nodes");
    const { items: tasks } = await client.list("tasks", { job: gang.metadata.id, state: "Completed" });
    const { topology } = (await client.get("clusters", gang.status.cluster)).spec;
    const racks = tasks.map(
      ({ status }) => nodes.find(({ metadata }) => metadata.name === status.node).metadata.labels[topology[1].label],
    );
    expect(topology.map(({ name }) => name)).toEqual(["block", "rack"]);
    expect(gang.spec.topology).toEqual({ key: "rack", required: true });
    expect(racks).toEqual([expect.stringMatching(/^rack-/), racks[0]]);

    const bad = nodes.filter(({ status }) => status.state === "Quarantined");
    expect(bad.map(({ metadata }) => metadata.name)).toEqual(["a100-07"]);
    expect(new Set(bad[0].status.trouble.evidence.map(({ owner }) => owner)).size).toBeGreaterThan(1);

    expect(await jobsNamed("forgotten-notebook")).toMatchObject([{ status: { state: "Running", reason: "GpusIdle" } }]);
    for (const queue of ["llm", "vision", "speech"])
      expect((await client.get("queues", queue)).status.budgets[0].usedGpuHours).toBeGreaterThan(100);
  });

  test("has a sweep with mixed outcomes, a retry of a failed job, and a job that can be edited", async () => {
    const [sweep] = await jobsNamed("lr-sweep");
    const { items } = await client.list("tasks", { job: sweep.metadata.id, allAttempts: false });
    const outcomes = items.map(({ metadata, status }) => `${metadata.parameters.lr} ${status.state} ${status.attempt}`);
    expect(outcomes).toHaveLength(12);
    expect(outcomes).toEqual(expect.arrayContaining(["0.1 Failed 2", "0.01 Completed 2", "0.001 Completed 1"]));

    const [retry, first] = await jobsNamed("fit-tokenizer");
    expect(first.status).toMatchObject({ state: "Failed", reason: "OOMKilled", retriedBy: retry.metadata.id });
    expect(retry).toMatchObject({ status: { state: "Completed" }, metadata: { retryOf: first.metadata.id } });

    const [waiting] = await jobsNamed("distill-3b");
    expect((await client.allowed("jobs", waiting.metadata.id)).changeable).toContain("resources");
  });

  test("has an ended job with outputs, and with curves that look like training", async () => {
    const [{ metadata }] = await jobsNamed("train-segmenter");
    const page = await open();
    await goTo(page, `/jobs/${metadata.id}`);
    const gpus = page.getByRole("slider", { name: "GPU utilization" });
    const meanOf = async (chart) => Number(/Mean ([\d.]+)/.exec(await chart.getAttribute("aria-valuetext"))[1]);
    const memory = page.getByRole("slider", { name: "Memory", exact: true });
    const overall = { gpus: await meanOf(gpus), memory: await meanOf(memory) };
    for (let left = Number(await gpus.getAttribute("aria-valuemax")); left > 0; left -= 12) await gpus.press("PageUp");
    await expect.poll(() => meanOf(gpus)).toBeLessThan(10);
    expect(overall.gpus).toBeGreaterThan(60);
    expect(overall.memory).toBeGreaterThan(2 * (await meanOf(memory)));
    expect(await barriers(page)).toEqual([]);

    await press(page, "Outputs", "results", "checkpoints");
    await shows(page, "step-2000.pt");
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

  test("a waiting job is given a GPU model, as the command line writes it", async () => {
    const [{ metadata }] = await jobsNamed("distill-3b");
    const page = await open();
    await goTo(page, `/jobs/${metadata.id}`);
    await press(page, "Edit");
    await page.getByLabel("GPU", { exact: true }).fill("h100:4");
    await press(page, "Save");
    const group = async () => (await client.get("jobs", metadata.id)).spec.groups[0];
    await expect.poll(group).toMatchObject({ resources: { gpu: "4" }, gpuModels: ["h100"] });
  });

  test("find an item's owner in a swarm, to which a link to its job leads, and scale it", async () => {
    const page = await open();
    await goTo(page, `/jobs/${(await client.get("swarms", "camera-feeds")).metadata.id}`);
    await page.waitForURL(/swarms\/camera-feeds$/);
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
    await expect.poll(() => page.locator(".page-head button").allTextContents()).toEqual(["Delete"]);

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
