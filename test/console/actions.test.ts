import type { Page } from "playwright-core";
import { beforeAll, expect, test } from "vitest";
import { localJob, openLocal, Team } from "../access/team.ts";
import { barriers, describeInBrowser, goTo, loseAnswer, names, offers, paste, press, shows, visit } from "./visitor.ts";

describeInBrowser("actions in the console", () => {
  const team = new Team({});
  beforeAll(() =>
    team.owner.apply([
      { kind: "Cluster", ...openLocal() },
      ...["full", "other"].map((name) => ({ kind: "Queue", metadata: { name }, spec: { maxRunningJobs: 0 } })),
    ]),
  );

  async function open(path: string, client = team.owner) {
    return visit((await client.ticket()).url.replace("/#", `${path}#`));
  }
  const submit = async (name: string, spec = {}, command = ["true"], client = team.owner) =>
    (await client.submit([localJob(name, command, spec)]))[0].metadata.id;
  const state = (page: Page, name: string) => shows(page, name, ".page-title");
  const jobsCalled = async (name: string) => (await team.owner.list("jobs", { name })).items;

  test("each person is offered what they can do, and a viewer is not told to run a job", async () => {
    const [olive, uma, vic] = await Promise.all([
      team.person("olive"),
      team.person("uma"),
      team.person("vic", { role: "viewer" }),
    ]);
    const viewer = await open("/jobs", vic.client);
    await shows(viewer, "No job has been submitted yet");
    expect(await viewer.getByText("muster run").count()).toBe(0);
    for (const [section, empty] of Object.entries({ Swarms: "There is no swarm", Datasets: "There is no dataset" })) {
      await press(viewer, section);
      await shows(viewer, empty);
      expect(await viewer.getByText("muster apply").count()).toBe(0);
    }
    await goTo(viewer, "/submit");
    await shows(viewer, "vic has the role viewer, which cannot submit jobs");
    expect(await viewer.getByRole("button", { name: "Submit the job" }).isDisabled()).toBe(true);

    const id = await submit("hers", { queue: "full" }, ["true"], olive.client);
    const offered = async (page: Page) => {
      await shows(page, "Why it waits");
      return [...(await offers(page)), ...(await page.locator(".tabs a").allTextContents())].join(" ");
    };
    await goTo(viewer, `/jobs/${id}`);
    expect(await offered(viewer)).toBe("Summary Events Manifest");
    expect(await offered(await open(`/jobs/${id}`, uma.client))).toBe("Summary Events Manifest");
    expect(await offered(await open(`/jobs/${id}`, olive.client))).toBe(
      "Edit Scale Hold Suspend Cancel Delete Summary Logs Events Manifest",
    );

    await olive.client.cancel(id);
    await submit("hers");
    await goTo(viewer, "/jobs");
    await viewer.getByRole("combobox", { name: "Owner" }).selectOption("olive");
    await shows(viewer, "Killed");
    await expect.poll(() => names(viewer, "Jobs")).toEqual(["hers"]);
    await submit("queued", { queue: "full" });
    await goTo(viewer, "/jobs");
    await viewer.getByRole("radio", { name: "Waiting 1" }).waitFor();
    await viewer.getByRole("searchbox", { name: "Search jobs" }).fill("oliv her");
    await viewer.getByRole("radio", { name: "Waiting", exact: true }).waitFor();
    await expect.poll(() => names(viewer, "Jobs")).toEqual(["hers"]);
  });

  test("a waiting job is edited, scaled, held and suspended, and the focus stays near", async () => {
    const id = await submit("draft", { queue: "full", timeLimit: "1h" });
    const page = await open(`/jobs/${id}`);
    const focused = () => page.evaluate("document.activeElement.className || document.activeElement.textContent");
    await press(page, "Edit");
    await page.getByLabel("Queue").fill("other");
    await page.getByLabel("Memory").fill("lots");
    await page.getByLabel("Waits for").fill("hers:finished");
    // Somebody else's change is not undone by a form that was open meanwhile.
    await team.owner.update(id, { timeLimit: "2h" });
    await press(page, "Save");
    await shows(page, /lots/, "dialog [role=alert]");
    expect(await barriers(page)).toEqual([]);
    await page.getByLabel("Memory").fill("64Mi");
    await press(page, "Save");
    await expect.poll(focused).toBe("Edit");
    expect((await team.owner.get("jobs", id)).spec).toMatchObject({
      queue: "other",
      timeLimit: "2h",
      after: [{ condition: "finished" }],
      groups: [{ resources: { cpu: "0.1", memory: "64Mi" } }],
    });

    await press(page, "Scale");
    await page.keyboard.type("3\n");
    await shows(page, "3 tasks");
    await press(page, "Hold", "Hold the job");
    await expect.poll(focused).toBe("page-head");
    await press(page, "Release", "Suspend", "Suspend the job");
    await state(page, "Suspended");
    await page.getByRole("button", { name: "Resume" }).dblclick();
    await state(page, "Accepted");
    expect(await page.getByRole("dialog").count()).toBe(0);
    await press(page, "Delete", "Delete the job");
    await shows(page, "Jobs", "h1");
    expect(await jobsCalled("draft")).toEqual([]);
  });

  test("an edit loses nothing in silence: not another group's resources, nor those of a job that has started", async () => {
    const groups = ["a", "b"].map((name) => ({ name, command: ["sleep", "600"], resources: { cpu: 0.1 } }));
    const id = await submit("two", { held: true, groups });
    const page = await open(`/jobs/${id}`);
    await press(page, "Edit");
    await page.getByLabel(/^Group(?! [ab]$)/).selectOption("b");
    await page.getByLabel("CPU", { exact: true }).fill("0.3");
    expect(await page.getByRole("dialog").locator("select").isDisabled()).toBe(true);
    await team.owner.release(id);
    await state(page, "Running");
    await press(page, "Save");
    await shows(page, "has tasks that run, and keep their resources", "dialog");
  });

  test("a running array has no Scale, and its tasks can be cancelled and killed", async () => {
    const groups = [{ replicas: 2, command: ["sleep", "600"], resources: { cpu: 0.1 } }];
    const page = await open(`/jobs/${await submit("many", { gang: "none", groups })}`);
    await shows(page, "2 Bound");
    expect(await offers(page)).toEqual(["Edit", "Hold", "Suspend", "Cancel"]);
    await page
      .getByRole("row", { name: /main-1/ })
      .getByRole("button", { name: "Cancel" })
      .click();
    await press(page, "Cancel the task");
    await shows(page, "1 Bound · 1 Killed");
    await press(page, "Kill", "Kill the task");
    await state(page, "Failed");
  });

  test("a retry makes one job, though it is clicked twice or its answer is lost, and links to its original", async () => {
    const id = await submit("flop", {}, ["false"]);
    await submit("report", { after: ["flop"] });
    await team.owner.wait("report");
    const page = await open("/jobs/report");
    await state(page, "Skipped");
    expect(await offers(page)).toEqual(["Edit and retry", "Delete"]);
    await press(page, "flop Failed");
    await page.getByRole("button", { name: "Retry", exact: true }).dblclick();
    await shows(page, "A retry of");
    await state(page, "Failed");
    expect(await jobsCalled("flop")).toHaveLength(2);

    await loseAnswer(page, "**/retry?*");
    // A page that heard of the retry would no longer offer one.
    await page.route("**/actions", (route) => route.abort());
    await press(page, "Edit and retry");
    await page.getByLabel("Queue").fill("full");
    await press(page, "Retry the job");
    await shows(page, /cannot reach/, "dialog");
    await press(page, "Retry the job");
    await page.waitForURL(new RegExp((await jobsCalled("flop"))[0].metadata.id));
    await page.unrouteAll();
    expect((await jobsCalled("flop")).map(({ spec }) => spec.queue)).toEqual(["full", "default", "default"]);

    await goTo(page, `/jobs/${id}`);
    await shows(page, "Retried as");
    expect(await offers(page)).toEqual(["Delete"]);
  });

  test("a job that would be rejected cannot be submitted, and a lost answer makes no job twice", async () => {
    const page = await open("/submit");
    await paste(
      page,
      JSON.stringify(localJob("huge", [], { groups: [{ command: ["true"], resources: { cpu: 99 } }] })),
    );
    await shows(page, /^huge can never start/);
    expect(await page.getByRole("button", { name: "Submit the job" }).isDisabled()).toBe(true);

    await paste(page, JSON.stringify(localJob("once")));
    await shows(page, "once", ".dry-run");
    await loseAnswer(page, "**/v1/jobs");
    await press(page, "Submit the job");
    await shows(page, /cannot reach/, "dialog");
    await page.reload();
    await press(page, "Submit the job");
    await shows(page, "once", "h1");
    expect(await jobsCalled("once")).toHaveLength(1);
  });
});
