import { readFileSync } from "node:fs";
import { beforeAll, expect, test } from "vitest";
import { localJob, openLocal, Team } from "../access/team.ts";
import { barriers, describeInBrowser, goTo, inShell, logLines, names, paste, press, shows, visit } from "./visitor.ts";

describeInBrowser("tasks in the console", () => {
  const team = new Team({});
  beforeAll(() => team.owner.apply([{ kind: "Cluster", ...openLocal() }]));
  const open = async (path: string, options?) =>
    visit((await team.owner.ticket()).url.replace("/#", `${path}#`), options);

  async function submit(name: string, script: string, spec = {}, group = {}) {
    const groups = [{ command: ["sh", "-c", script], resources: { cpu: 0.1 }, ...group }];
    return (await team.owner.submit([localJob(name, [], { groups, ...spec })]))[0].metadata.id;
  }

  test("an array with retries is shown by each task's own attempts, also once the job is retried", async () => {
    // Task 0 succeeds at once, task 1 at its second attempt, and task 2 never.
    const script =
      'echo "$MUSTER_INDEX try $MUSTER_ATTEMPT"; [ $MUSTER_INDEX != 2 -a $MUSTER_ATTEMPT -gt $MUSTER_INDEX ]';
    const id = await submit("flaky", script, { gang: "none", retries: 2 }, { replicas: 3 });
    await team.owner.wait(id);
    const page = await open(`/jobs/${id}`);
    const choose = (name: string, label: string) =>
      page.getByRole("combobox", { name, exact: true }).selectOption({ label });
    await expect.poll(() => names(page, "Tasks")).toEqual(["main-0", "main-1", "main-2"]);
    await choose("Tasks' state", "Every attempt");
    await expect.poll(() => names(page, "Tasks")).toHaveLength(6);
    await choose("Tasks' state", "Only failed");
    await expect.poll(() => names(page, "Tasks")).toEqual(["main-2"]);

    await page.setViewportSize({ width: 390, height: 800 });
    await shows(page, "Exit code", ".folded");
    await press(page, "main-2");
    const attempts = () => page.getByRole("combobox", { name: "Attempt" }).getByRole("option").allTextContents();
    await expect.poll(() => logLines(page)).toEqual(["2 try 3"]);
    await expect.poll(attempts).toHaveLength(4);
    await choose("Task", "main-1");
    await expect.poll(() => logLines(page)).toEqual(["1 try 2"]);
    await expect.poll(attempts).toEqual(["Last attempt", "Attempt 2", "Attempt 1"]);
    await choose("Attempt", "Attempt 1");
    await expect.poll(() => logLines(page)).toEqual(["1 try 1"]);
    await goTo(page, `/jobs/${id}?tab=logs&task=main-0&attempt=3`);
    await shows(page, "main-0 has had no attempt 3");

    const [again] = await team.owner.retry(id);
    await goTo(page, `/jobs/${again.metadata.id}?tab=logs&task=main-1`);
    await expect.poll(() => logLines(page)).toEqual(["1 try 2"]);
    await goTo(page, `/jobs/${again.metadata.id}?tab=logs&task=main-1&attempt=1`);
    await press(page, "See its other attempts");
    await expect.poll(() => logLines(page)).toEqual(["1 try 1"]);
  });

  test("a job that has shrunk still names and offers the tasks that it had", async () => {
    const id = await submit("shrunk", "echo I am $MUSTER_INDEX; sleep 600", {}, { replicas: 2, minReplicas: 1 });
    const page = await open(`/jobs/${id}?tab=logs`);
    await expect.poll(() => logLines(page)).toHaveLength(2);
    await team.owner.scale("jobs", id, 1);
    await page.reload();
    await shows(page, "main-1 I am 1");
    await page.getByRole("combobox", { name: "Task" }).selectOption("main-1");
    await expect.poll(() => logLines(page)).toEqual(["I am 1"]);
  });

  test("any task of a large array can be chosen, and one that never ran is not said to have printed nothing", async () => {
    const id = await submit("large", 'echo "I am $MUSTER_INDEX"', { indexes: "1-5000", held: true });
    await team.owner.cancelTasks(id, "1-4998");
    await team.owner.release(id);
    await team.owner.wait(id);
    const page = await open(`/jobs/${id}?tab=logs`);
    await shows(page, "main-1 never started");
    await page.getByRole("spinbutton", { name: "Task" }).fill("4999");
    await expect.poll(() => logLines(page)).toEqual(["I am 4999"]);
    expect(await barriers(page)).toEqual([]);
  });

  test("a sweep is a table of parameters and outcomes, which can be sorted", async () => {
    const id = await submit("study", "[ {lr} != 0.10 ] || exit 3", { matrix: { lr: "0.10,1e-3,0.02" } });
    await team.owner.wait(id);
    const page = await open(`/jobs/${id}`);
    await press(page, "Sweep");
    await page.getByRole("row", { name: /main-0 0.10 Failed .* 3 / }).waitFor();
    await press(page, "lr");
    await expect.poll(() => names(page, "Sweep")).toEqual(["main-1", "main-2", "main-0"]);
    await press(page, "Exit code", "Exit code");
    await page.reload();
    await expect.poll(() => names(page, "Sweep")).toEqual(["main-0", "main-1", "main-2"]);
    expect(await barriers(page)).toEqual([]);
  });

  test("a manifest that is copied runs the same script, and a command shows what it hides", async () => {
    const id = await submit("tabs", "printf '%s' 'a\tb\u202ec' | od -An -tx1\n\t: end");
    const page = await open(`/jobs/${id}`, { permissions: ["clipboard-read", "clipboard-write"] });
    await shows(page, "b\\u202ec", ".facts");
    await press(page, "Manifest", "Copy");
    await shows(page, "Copied");
    const copied = await page.evaluate<string>("navigator.clipboard.readText()");
    await press(page, "Submit");
    await paste(page, copied);
    await shows(page, "tabs", ".dry-run");
    await press(page, "Submit the job", "Logs");
    expect(page.url()).not.toContain(id);
    await expect.poll(() => logLines(page)).toEqual([" 61 09 62 e2 80 ae 63"]);
  });

  test("the terminal names the task that its shell is in, wherever the address goes", async () => {
    const page = await open(`/jobs/${await submit("pair", "sleep 600", {}, { name: "w", replicas: 2 })}?tab=terminal`);
    await page.getByRole("combobox", { name: "Task" }).selectOption("w-1");
    await shows(page, "A shell in w-1");
    await inShell(page, "echo rank=$RANK", "rank=1");
    await page.goBack();
    await shows(page, "In w-1");
    expect(await page.getByRole("combobox", { name: "Task" }).count()).toBe(0);
  });

  test("a log's long lines can be wrapped, and all of it downloaded", async () => {
    const id = await submit("wide", "for n in $(seq 200); do printf '%0600d\\n' $n; done; echo the end");
    const page = await open(`/jobs/${id}?tab=logs`);
    const overflow = () => page.getByRole("log").evaluate((box) => box.scrollWidth - box.clientWidth);
    await shows(page, "the end", "[role=log]");
    expect(await overflow()).toBeGreaterThan(0);
    await page.getByRole("checkbox", { name: "Wrap" }).check();
    await expect.poll(overflow).toBe(0);
    const below = () => page.getByRole("log").evaluate((box) => box.scrollHeight - box.scrollTop - box.clientHeight);
    await expect.poll(below).toBeLessThan(2);
    await shows(page, "the end", "[role=log]");

    const [saved] = await Promise.all([page.waitForEvent("download"), press(page, "Download")]);
    const lines = Array.from({ length: 200 }, (_, at) => `${at + 1}`.padStart(600, "0"));
    expect([saved.suggestedFilename(), readFileSync(await saved.path(), "utf8")]).toEqual([
      "wide.log",
      `${lines.join("\n")}\nthe end\n`,
    ]);
  });
});
