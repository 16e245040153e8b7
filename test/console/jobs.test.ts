import { writeFileSync } from "node:fs";
import { afterAll, beforeAll, expect, test } from "vitest";
import type { MusterClient } from "../../src/client/client.ts";
import { Installation } from "../harness/muster.ts";
import { barriers, describeInBrowser, goTo, logLines, names, paste, press, shows, visit } from "./visitor.ts";

describeInBrowser("jobs in the console", () => {
  const muster = new Installation();
  let client: MusterClient;
  beforeAll(async () => {
    client = await muster.client();
    await client.apply([
      { kind: "Cluster", metadata: { name: "local" }, spec: { executor: "local", options: { capacity: { cpu: 1 } } } },
      { kind: "Queue", metadata: { name: "held" }, spec: { maxRunningJobs: 0 } },
    ]);
  });
  afterAll(() => muster.cleanup());

  const open = async () => visit(await muster.ok(["console", "--no-open"]));
  const job = (name: string, script: string, spec = {}, group = {}) => ({
    metadata: { name },
    spec: { groups: [{ command: ["sh", "-c", script], ...group }], ...spec },
  });
  const state = (page, name: string) => shows(page, name, ".page-title");

  test("an empty install says what to do first", async () => {
    const page = await open();
    await shows(page, "Nothing has run here yet");
    expect(await barriers(page)).toEqual([]);
    await press(page, "Write one in the editor");
    await shows(page, "Fits now");
  });

  test("a number leads to its job, with a long command cut, and a task's number to that task's log", async () => {
    const long = job("some", `echo "index $MUSTER_INDEX"${"\n:".repeat(5000)}`, { indexes: "4-5" });
    const [{ metadata }] = await client.submit([
      { ...long, metadata: { name: "some", annotations: { note: "mine" } } },
    ]);
    await client.wait(metadata.id);
    const page = await open();
    await goTo(page, `/jobs/${metadata.number}`);
    for (const text of ["mine", "more characters"]) await shows(page, text);
    await goTo(page, `/jobs/${metadata.number + 1}`);
    await shows(page, "index 5");
    expect(page.url()).toContain("task=main-5");
    await client.delete("jobs", metadata.id);
  });

  test("submit, see why it waits, see it run, read its log, type in its terminal, and cancel it", async () => {
    await client.submit([job("hog", "sleep 600", { timeLimit: "1h" })]);
    const page = await open();
    await press(page, "Submit");
    const script = `echo first; echo second; until [ -e ${muster.dir}/go ]; do sleep 0.1; done; echo third; sleep 600`;
    const manifest = (field: string) =>
      `metadata: {name: train}\nspec:\n  groups:\n  - command: [sh, -c, "${script}"]\n    ${field}: 1\n`;
    await paste(page, manifest("replica"));
    await shows(page, /unknown field "replica".*did you mean "replicas"/);
    await shows(page, "Line 5");
    expect(await page.locator(".cm-lintRange-error").textContent()).toBe("replica");
    expect(await page.getByRole("button", { name: "Submit the job" }).isDisabled()).toBe(true);
    expect(await barriers(page)).toEqual([]);

    await paste(page, manifest("replicas"));
    await shows(page, "train", ".dry-run");
    await shows(page, "Fits later");
    expect((await client.list("jobs", { name: "train" })).items).toEqual([]);
    await press(page, "Submit the job");
    await shows(page, "needs 1 cpu; local has 0 of 1 cpu free", ".verdict");
    await shows(page, /^in (5\dm|1h)$/, ".estimate");

    await press(page, "hog");
    await press(page, "Cancel", "Cancel the job");
    await page.goBack();
    await state(page, "Running");
    await expect.poll(() => names(page, "Tasks")).toEqual(["main-0"]);

    await press(page, "Logs");
    const lines = () => logLines(page);
    await expect.poll(lines).toEqual(["first", "second"]);
    await goTo(page, "/jobs/train?tab=terminal&task=main-7");
    await shows(page, "main-7 is not running");
    await press(page, "Terminal", "Open a shell");
    await page.locator(".xterm-helper-textarea:focus").waitFor();
    await page.keyboard.type(`touch ${muster.dir}/go; printf '\\033[38;2;1;2;3m%s\\n' "$MUSTER_JOB_NAME-$((6 * 7))"\n`);
    const answer = page.locator(".xterm-rows").getByText("train-42");
    expect(await answer.evaluate((span) => getComputedStyle(span).color)).toBe("rgb(1, 2, 3)");
    expect(await barriers(page, ["label", "aria-allowed-attr", "aria-hidden-focus"])).toEqual([]);
    await page.keyboard.press("Control+]");
    await page.locator("button:focus", { hasText: "Close the shell" }).waitFor();
    await page.locator(".xterm").click();
    await page.keyboard.type("exit 3\n");
    await shows(page, "The shell in main-0 ended with exit code 3.");

    await press(page, "Logs");
    await expect.poll(lines).toEqual(["first", "second", "third"]);
    await page.getByRole("searchbox").fill("IR");
    await expect.poll(lines).toEqual(["first", "third"]);

    await press(page, "Cancel", "Cancel the job");
    await state(page, "Killed");
    await shows(page, "Ended");
    expect((await client.get("jobs", "train")).status.reason).toBe("Cancelled");
  });

  test("search, filters and pages are the server's, and are kept in the address", async () => {
    const sweep = Array.from({ length: 60 }, (_, at) => job(`sweep-${at}`, "true", { queue: "held" }));
    await client.submit([...sweep, job("other", "true", { queue: "held" })]);
    const page = await open();
    await page.keyboard.type("gj");
    await shows(page, "other");
    await page.keyboard.type("/SWEEP");
    await page.waitForURL(/search=SWEEP$/);
    await page.getByRole("radio", { name: "Waiting" }).click();
    await expect.poll(async () => (await names(page, "Jobs"))[0]).toBe("sweep-59");
    await press(page, "Next");
    await shows(page, "51–60 of 60 jobs");
    await page.reload();
    const rest = Array.from({ length: 10 }, (_, at) => `sweep-${9 - at}`);
    await expect.poll(() => names(page, "Jobs")).toEqual(rest);
    expect(page.url()).toMatch(/\/jobs\?search=SWEEP&state=queued&cursor=\d+$/);
    await page.keyboard.type("jjjk\n");
    await shows(page, "sweep-8", "h1");
    await page.locator(".page-title").getByRole("link", { name: "Jobs" }).click();
    await shows(page, "51–60 of 60 jobs");
    await press(page, "Previous");
    await shows(page, "1–50 of 60 jobs");
    await page.getByRole("link", { name: "sweep-12", exact: true }).scrollIntoViewIfNeeded();
    const scrolled = await page.evaluate("scrollY");
    expect(scrolled).toBeGreaterThan(500);
    await press(page, "sweep-12");
    await shows(page, "Why it waits");
    await page.goBack();
    await expect.poll(() => page.evaluate("scrollY")).toBe(scrolled);
    await page.locator("a:focus", { hasText: "sweep-12" }).waitFor();
    await page.reload();
    await expect.poll(() => page.evaluate("scrollY")).toBe(scrolled);
    await page.getByRole("searchbox", { name: "Search jobs" }).fill("%");
    await shows(page, "No job matches");
    await goTo(page, "/jobs?state=runing");
    await shows(page, /did you mean "Running"/);
    await goTo(page, "/jobs/nothing");
    await shows(page, /no job has the id "nothing"/);
  });

  test("the first load is under 300 kB", async () => {
    const page = await open();
    await shows(page, "Use against capacity");
    await page.evaluate("document.fonts.ready");
    const sizes = await page.evaluate<number[]>(
      "performance.getEntries().filter(({ name }) => name.includes('/console/')).map((each) => each.transferSize)",
    );
    expect(Math.min(...sizes)).toBeGreaterThan(0);
    expect(sizes.reduce((sum, size) => sum + size)).toBeLessThan(300_000);
  });

  test("what users write stays text", async () => {
    const markup = '<img src=x onerror="alert(1)"><b>bold</b>';
    const command = ["printf", "\\033[31m%s\\033[0m\\n10%%\\r99%%\\n", markup];
    await client.submit([{ metadata: { name: "markup" }, spec: { groups: [{ command, env: { X: markup } }] } }]);
    const page = await open();
    for (const path of [
      "/jobs/markup",
      "/jobs/markup?tab=manifest",
      `/nodes?cluster=${markup}`,
      "/jobs/markup?tab=logs",
    ]) {
      await goTo(page, path);
      await shows(page, markup);
      expect(await page.locator("main img").count()).toBe(0);
    }
    await expect.poll(() => logLines(page)).toEqual([markup, "99%"]);
  });

  test("a hidden tab gives its connections back, and shows each line of a log once when it returns", async () => {
    const script = `echo before; until [ -e ${muster.dir}/hidden ]; do sleep 0.1; done; echo after; sleep 600`;
    await client.submit([job("watched", script)]);
    const page = await open();
    const streams = new Set<unknown>();
    page.on("request", (request) => /\/v1\/(watch|.*\/logs)/.test(request.url()) && streams.add(request));
    page.on("requestfailed", (request) => streams.delete(request));
    page.on("requestfinished", (request) => streams.delete(request));
    const setHidden = (value: boolean) =>
      page.evaluate(`Object.defineProperty(document, "hidden", { value: ${value}, configurable: true });
        document.dispatchEvent(new Event("visibilitychange"))`);
    await press(page, "Jobs", "watched", "Logs");
    await shows(page, "before", "[role=log]");
    await setHidden(true);
    await expect.poll(() => streams.size).toBe(0);
    writeFileSync(`${muster.dir}/hidden`, "");
    await setHidden(false);
    await expect.poll(() => logLines(page)).toEqual(["before", "after"]);
    expect(await page.getByRole("alert").count()).toBe(0);
    await client.cancel("watched");
  });

  test("a page asks a busy server seldom, and still shows its last change", async () => {
    const page = await open();
    await goTo(page, "/jobs");
    await shows(page, "markup");
    let asked = 0;
    page.on("request", (request) => request.url().includes("/v1/jobs") && asked++);
    const startMs = performance.now();
    for (let at = 0; at < 200; at++) await client.submit([job(`busy-${at}`, "true", { queue: "held" })]);
    await shows(page, "busy-199");
    // It rests for at least half a second between two rounds, however slow this machine is.
    expect(asked).toBeLessThanOrEqual(2 + (performance.now() - startMs) / 500);
  });

  test("a gang's page names the task that failed first, with its last lines as text, and shows its usage", async () => {
    const script = "[ $RANK = 1 ] || exec sleep 600; echo '<b>out of tune</b>'; exit 7";
    const [{ metadata }] = await client.submit([
      job("choir", script, { priority: 9, preemptOwn: true }, { replicas: 2, resources: { cpu: 0.1 } }),
    ]);
    await client.wait(metadata.id);
    const page = await open();
    await goTo(page, `/jobs/${metadata.id}`);
    await shows(page, "main-1 failed first, in attempt 1 on local, with exit code 7");
    await shows(page, "<b>out of tune</b>", ".last-lines");
    await shows(page, /on average/);
    expect(await barriers(page)).toEqual([]);
  });
});
