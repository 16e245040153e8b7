// Jobs and CronJobs through their lives, under Kubernetes' own controllers.
import { beforeAll, expect, test } from "vitest";
import { describeOnControlPlane } from "../../harness/kube/suites.ts";
import { JOB, kindOf, manifestOf, operatorPlane, template } from "./site.ts";

const CRON_JOB = kindOf("CronJob", "batch");
const inQueue = (queue: string, more = {}) => ({ labels: { "muster.dev/queue": queue }, ...more });

describeOnControlPlane("under the real Job and CronJob controllers", () => {
  const { plane, start } = operatorPlane();
  beforeAll(() => plane().startControllers("job-controller,cronjob-controller,garbage-collector-controller"));

  /** The controller makes up at once for a run that it believes it has missed. */
  const missRun = (east, name: string) =>
    east.report(CRON_JOB, name, { lastScheduleTime: `${new Date().getUTCFullYear() - 1}-01-01T00:00:00Z` });
  const yearly = (jobTemplate: object) => ({
    schedule: "0 0 1 1 *",
    timeZone: "Etc/UTC",
    concurrencyPolicy: "Forbid",
    jobTemplate,
  });

  test("a preempted Job is suspended until its turn, across a crash too, and spends no retry", async () => {
    const east = await start([4]);
    const spec = { backoffLimit: 0, template: template(2) };
    await east.submitObjects(manifestOf(JOB, "train-a", spec));
    await east.create(JOB, "train-b", spec);
    await east.running("train", 2);
    const finishUrgent = await east.displace(4);
    await east.muster.restart();
    for (const name of ["train-a", "train-b"]) {
      await east.reaches(name, {
        state: "Accepted",
        reason: "Preempted",
        message: expect.stringContaining("needs 2 cpu"),
      });
      expect((await east.find(JOB, name)).spec.suspend).toBe(true);
    }
    expect(await east.pods("train")).toEqual([]);

    await finishUrgent();
    await east.succeed("train", 2);
    for (const name of ["train-a", "train-b"]) {
      await east.reaches(name, { state: "Completed" });
      const { metadata, status } = await east.find(JOB, name);
      expect([status.failed, metadata.annotations?.["muster.dev/preempted"]]).toEqual([undefined, undefined]);
    }
    expect(await east.names()).toEqual(["train-a", "train-b", "urgent"]);
  });

  test("a Job that is no gang loses only the pods that are in the way, and they are not counted as failed", async () => {
    const east = await start([3]);
    await east.create(JOB, "sweep", { backoffLimit: 0, parallelism: 3, completions: 3, template: template() });
    const before = (await east.running("sweep", 3)).map(({ metadata }) => metadata.uid);
    const finishUrgent = await east.displace(1);
    for (const { metadata } of await east.running("sweep", 2)) expect(before).toContain(metadata.uid);
    await finishUrgent();
    await east.succeed("sweep", 3);
    await east.reaches("sweep", { state: "Completed" });
    expect((await east.find(JOB, "sweep")).status.failed).toBeUndefined();
  });

  test("a gang follows its Job as that is scaled, and gives back its quota", async () => {
    const east = await start([12]);
    await east.queue("team", { max: { cpu: 6 } });
    const spec = { completionMode: "Indexed", parallelism: 6, completions: 6, template: template() };
    await east.submitObjects(manifestOf(JOB, "shards", spec, { labels: { "kueue.x-k8s.io/queue-name": "team" } }));
    await east.running("shards", 6);
    await east.patch(JOB, "shards", { spec: { parallelism: 3, completions: 3 } });
    await east.uses(3, "team");
    await east.createPod("next", { cpu: 2, metadata: inQueue("team") });
    await east.running("next", 1);

    await east.patch(JOB, "shards", { spec: { parallelism: 5, completions: 5 } });
    await east.reaches("shards", { roles: { main: 5 }, tasks: { Bound: 3, Scheduling: 2 } });
    await east.uses(5, "team");
    await east.succeed("next", 1);
    await east.succeed("shards", 5);
    await east.reaches("shards", { state: "Completed" });
  });

  test("the last pods of a gang start without those that succeeded for an earlier job", async () => {
    const east = await start([4]);
    const gang = { annotations: { "muster.dev/gang-size": "all" } };
    await east.create(JOB, "etl", { parallelism: 3, completions: 3, template: template() }, gang);
    await east.kubelet.succeed((await east.running("etl", 3))[0].metadata);
    await east.shows(JOB, "etl", { succeeded: 1 });
    await (await east.muster.client()).cancel("etl");
    await east.reaches("etl", { state: "Killed" });
    await east.patch(JOB, "etl", { spec: { suspend: false } });
    await east.running("etl", 2);
  });

  test("pods that are orphaned stay their job's, and their queue's, until they end", async () => {
    const east = await start([8]);
    await east.queue("team", { max: { cpu: 2 } });
    await east.create(JOB, "orphan", { parallelism: 2, template: template() }, inQueue("team"));
    await east.running("orphan", 2);
    await plane().kubectl("delete", "job", "orphan", "-n", east.namespace, "--cascade=orphan");
    await east.createPod("next", { cpu: 2, metadata: inQueue("team") });
    await east.reaches("next", { state: "Accepted", reason: "QueueLimit" });
    await east.muster.restart();
    await east.reaches("orphan", { state: "Running", tasks: { Bound: 2 } });
    await east.uses(2, "team");
    expect(await east.bound("next")).toEqual([]);
    await east.succeed("orphan", 2);
    await east.running("next", 1);
    await east.reaches("orphan", { state: "Completed" });
  });

  test("a CronJob that forbids overlap runs again after one of its Jobs was stopped", async () => {
    const east = await start([4]);
    const limited = template(1, { annotations: { "muster.dev/time-limit": "1s" } });
    await east.create(CRON_JOB, "report", yearly({ spec: { template: limited } }));
    const states = async () => (await east.jobs()).map(({ status }) => `${status.state} ${status.reason}`);
    await missRun(east, "report");
    await expect.poll(states).toEqual(["Failed TimeLimit"]);
    await expect.poll(async () => (await east.find(CRON_JOB, "report")).status.active).toBeUndefined();
    await missRun(east, "report");
    await expect.poll(states).toHaveLength(2);
  });

  test("a submitted CronJob holds nothing, queues each run as its submitter's, and takes them with it", async () => {
    const east = await start([4]);
    await east.queue("team", { maxRunningJobs: 1, defaultTimeLimit: "1h", access: { namespaces: [] } });
    const metadata = { labels: { "kueue.x-k8s.io/queue-name": "team" } };
    const run = { metadata, spec: { suspend: true, parallelism: 2, template: template(1, {}, {}) } };
    const id = await east.submitObjects(manifestOf(CRON_JOB, "nightly", yearly(run)));
    await east.made(CRON_JOB, "nightly");
    await missRun(east, "nightly");
    await east.running("nightly", 2);
    await east.reaches("nightly", { state: "Running", children: [expect.any(String)] });
    const child = (await east.jobs()).find((job) => job.metadata.parent === id);
    expect(child.metadata.owner).toBe((await east.job("nightly")).metadata.owner);
    expect(child.spec).toMatchObject({ queue: "team", gang: "hard", timeLimit: "1h" });
    await (await east.muster.client()).cancel(id);
    await east.reaches(child.metadata.name, { state: "Killed", reason: "ParentStopped" });
    await east.reaches("nightly", { state: "Killed" });
    expect((await east.find(CRON_JOB, "nightly")).spec.suspend).toBe(true);
  });
});
