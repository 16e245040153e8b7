import { readFileSync } from "node:fs";
import { sql } from "kysely";
import { expect, test } from "vitest";
import { MOST_NAMES } from "../../src/api/metrics/meters.ts";
import { Metrics } from "../../src/api/metrics/metrics.ts";
import { MOST_QUEUES } from "../../src/control/reads/readings.ts";
import { leaderReadingsOf } from "../../src/server/metrics.ts";
import { job, rig } from "../control/rig.ts";
import { parties } from "../federation/parties.ts";
import { samplesIn } from "./samples.ts";

async function metered(...cpus: number[]) {
  const muster = await rig(...cpus);
  const metrics = new Metrics();
  muster.meters = metrics.meters;
  await muster.restart();
  const resign = metrics.lead(async () => ({ ...(await muster.control.insights.readings()), links: [] }));
  return { muster, metrics, resign, read: async () => samplesIn(await metrics.text()) };
}

test("waits, usage and preemptions are those of the work, and a replica that has resigned shows no work", async () => {
  const { muster, metrics, read, resign } = await metered(4);
  await muster.queue("lab.vision", { max: { cpu: 4 } });
  await muster.submit("first", { queue: "lab.vision", replicas: 3 });
  await muster.submit("second", { queue: "lab.vision", cpu: 2 });
  await muster.clock.advance(90_000);
  expect(await read()).toMatchObject({
    leader: 1,
    "queue_used{queue=lab,resource=cpu}": 3,
    "queue_pending{queue=lab.vision,resource=cpu}": 2,
    "queue_max{queue=lab.vision,resource=cpu}": 4,
    "queue_running_jobs{queue=lab}": 1,
    "queue_waiting_jobs{queue=lab}": 1,
    "queue_longest_wait_seconds{queue=lab.vision}": 90,
    "queue_longest_wait_seconds{queue=default}": 0,
    "cluster_capacity{cluster=east,resource=cpu}": 4,
    "cluster_used{cluster=east,resource=cpu}": 3,
  });
  await muster.finish("first");
  await muster.submit("urgent", { queue: "lab.vision", cpu: 4, priority: 10, preemptOwn: true });
  await muster.clock.advance(1000);
  const samples = await read();
  expect(samples).toMatchObject({
    "job_wait_seconds_count{queue=lab.vision}": 3,
    "job_wait_seconds_bucket{le=60,queue=lab.vision}": 2,
    "job_wait_seconds_sum{queue=lab.vision}": expect.closeTo(90, -1),
    "jobs_finished_total{queue=lab.vision,state=Completed}": 1,
    "preemptions_total{queue=lab.vision}": 1,
    "bind_duration_seconds_count{cluster=east}": 5,
  });
  expect(Math.min(samples.pass_duration_seconds_sum, samples.commit_duration_seconds_sum)).toBeGreaterThan(0);

  const manual = readFileSync(new URL("../../docs/operating.md", import.meta.url), "utf8");
  const names = [...(await metrics.text()).matchAll(/^# TYPE muster_(\w+)/gm)].map(([, name]) => name);
  expect(names.filter((name) => !manual.includes(`\`${name}\``))).toEqual([]);

  resign();
  const after = await read();
  expect([after.leader, Object.keys(after).filter((name) => name.startsWith("queue_"))]).toEqual([0, []]);
});

test("a cluster that is lost and a database that is full both show", async () => {
  const { muster, read } = await metered(4);
  const health = async () => {
    const samples = await read();
    return [
      samples["cluster_up{cluster=east}"],
      samples["cluster_disconnects_total{cluster=east}"],
      samples.database_up,
    ];
  };
  expect(await health()).toEqual([1, undefined, 1]);
  muster.cluster.setReachable(false);
  await muster.clock.advance(60_000);
  await sql`pragma max_page_count = 1`.execute(muster.database);
  await expect(muster.submit("large", { group: { env: { A: "a".repeat(100_000) } } })).rejects.toThrow("full");
  expect([await health(), (await read()).commit_failures_total]).toEqual([[0, 1, 0], 1]);
});

test("the series are bounded, whatever queues there are and whatever resources jobs ask for", async () => {
  const { muster, read } = await metered(1000);
  const queues = Array.from({ length: MOST_QUEUES + 50 }, (_, at) => `lab.q${at}`);
  await muster.apply(...queues.map((name) => ({ kind: "Queue", metadata: { name } })));
  await muster.submitAll(queues.slice(-MOST_NAMES - 20).map((queue, at) => job(`j${at}`, { queue })));
  await muster.submit("odd", { group: { resources: { "example.org/odd": 1 } } });
  const samples = await read();
  const count = (start: string) => Object.keys(samples).filter((name) => name.startsWith(start)).length;
  expect([count("queue_used{"), count("job_wait_seconds_count")]).toEqual([MOST_QUEUES * 3, MOST_NAMES + 1]);
  expect(samples).toMatchObject({
    queues_omitted: 52,
    "job_wait_seconds_count{queue=(other)}": 20,
    "queue_running_jobs{queue=lab}": MOST_NAMES + 20,
  });
});

test("a link shows once it is joined, and is down while its host is away", async () => {
  const [a, b] = await parties(1, 1);
  const links = async ({ control, federation }) => {
    const metrics = new Metrics();
    metrics.lead(() => leaderReadingsOf(control, federation));
    return Object.entries(samplesIn(await metrics.text())).filter(([name]) => name.startsWith("link_up"));
  };
  const invitation = await a.invite("b");
  expect(await links(a)).toEqual([]);
  await b.takeUp(invitation);
  expect(await links(a)).toEqual([["link_up{party=b}", 1]]);
  await a.restart();
  expect(await links(b)).toEqual([["link_up{party=a}", 0]]);
});
