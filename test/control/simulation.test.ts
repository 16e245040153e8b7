// The real control loop under random commands, task ends, outages and crashes. A failure names its seed.
import fc from "fast-check";
import { expect, test } from "vitest";
import { MusterError } from "../../src/model/errors.ts";
import { jobLifecycle } from "../../src/model/lifecycles/job.ts";
import { ADA, job, type Rig, rig } from "./rig.ts";

const NODES = { east: [2, 3], west: [4] };
const TEAM_MAX = 5;
const STEPS = 150;
/** The last ones evict a task from an elastic gang while it is being prepared. */
const SEEDS = process.env.MUSTER_SEED?.split(",").map(Number) ?? [...Array(25).keys(), 134, 135, 233];
const ENDS = [
  { exitCode: 0 },
  { exitCode: 0 },
  { exitCode: 0 },
  { exitCode: 1 },
  { reason: "Evicted" },
  { reason: "Lost" },
  { reason: "Deferred" },
];

function randomFrom(seed: number) {
  const numbers = fc.sample(fc.noBias(fc.nat()), { seed, numRuns: STEPS * 20 });
  return <Item>(items: readonly Item[]) => items[numbers.pop() % items.length];
}

async function allJobs(muster: Rig) {
  return (await muster.control.reads.jobs(ADA, { limit: 5000 })).items;
}

async function checkInvariants(muster: Rig, finals: Map<string, string>) {
  const jobs = await allJobs(muster);
  const cpuOf = new Map(jobs.map(({ metadata, spec }) => [metadata.id, Number(spec.groups[0].resources.cpu)]));
  const { items: active } = await muster.control.reads.tasks(ADA, { state: "active", limit: 5000 });
  const recomputed = active.reduce((sum, { metadata }) => sum + cpuOf.get(metadata.job), 0);
  const [own, team] = ["default", "team"].map((queue) => Number(muster.used(queue).cpu ?? 0));
  expect(own + team, "recorded usage").toBe(recomputed);
  expect(team).toBeLessThanOrEqual(TEAM_MAX);

  const running = [...muster.clusters.values()].flatMap((cluster) => cluster.running);
  for (const { name, capacity } of [...muster.clusters.values()].flatMap(({ nodes }) => nodes)) {
    const load = running.filter(({ node }) => node === name).reduce((sum, { jobId }) => sum + cpuOf.get(jobId), 0);
    expect(load, `the load of ${name}`).toBeLessThanOrEqual(Number(capacity.cpu));
  }
  expect(new Set(running.map(({ jobId, index }) => `${jobId} ${index}`)).size, "a task runs twice").toBe(
    running.length,
  );

  for (const {
    metadata: { id },
    spec,
    status,
  } of jobs) {
    expect(status.state, "a final state changed").toBe(finals.get(id) ?? status.state);
    if (jobLifecycle.isFinal(status.state)) finals.set(id, status.state);
    else expect(status.reason && status.message, `why ${id} is ${status.state}`).toBeTruthy();
    const { replicas, minReplicas } = spec.groups[0];
    if (minReplicas !== undefined) continue;
    expect(
      Object.values(status.tasks).reduce((sum, count) => sum + count, 0),
      `the tasks of ${id}`,
    ).toBe(replicas);
    const { Bound = 0, Completed = 0, Killing = 0 } = status.tasks;
    if (spec.gang === "hard" && status.state === "Running") expect(Bound + Completed + Killing).toBe(replicas);
  }
}

test.each(SEEDS)("keeps its invariants and finishes, with seed %i", async (seed) => {
  const pick = randomFrom(seed);
  const muster = await rig(...NODES.east);
  await muster.addCluster("west", NODES.west);
  await muster.queue("team", { min: { cpu: 3 }, max: { cpu: TEAM_MAX } });
  const clusters = [...muster.clusters.values()];
  const names: string[] = [];
  const submit = () => {
    const shape = pick([
      {},
      { gang: "soft", gangTimeout: "20s" },
      { gang: "none", parallelism: pick([1, 9]) },
      { minReplicas: 1 },
    ]);
    const after =
      names.length > 0 ? pick([undefined, undefined, [{ job: pick(names), condition: "finished" }]]) : undefined;
    const fields = {
      replicas: pick([1, 2, 4]),
      cpu: pick([1, 1, 2]),
      retries: pick([0, 2]),
      priority: pick([0, 0, 1]),
      preemptOwn: true,
      timeLimit: pick([undefined, "40s"]),
    };
    names.push(`n${names.length}`);
    return muster.submitAll([job(names.at(-1), { ...shape, ...fields, after, queue: pick(["default", "team"]) })]);
  };
  const endOne = (cluster = pick(clusters)) => cluster.running[0] && cluster.end(pick(cluster.running).id, pick(ENDS));
  const moves = [
    submit,
    submit,
    endOne,
    endOne,
    endOne,
    () => muster.act(pick(["cancel", "suspend", "suspend", "resume", "resume", "retry"]), pick(names), false),
    () => pick([() => muster.act("kill", pick(names), "main-0"), () => muster.act("deleteJob", pick(names), true)])(),
    () => muster.clock.advance(pick([500, 5000, 30_000])),
    () => pick(clusters).setReachable(pick([true, true, true, false])),
    () => Object.assign(pick(clusters), { lingers: pick([true, false]), refusal: pick([undefined, undefined, "no"]) }),
    // Dies between any two turns of the event loop: before a commit, or after it and before its effects.
    async () => {
      endOne();
      for (let turns = pick([0, 1, 2]); turns > 0; turns--) await new Promise(setImmediate);
      await muster.restart();
    },
  ];

  const finals = new Map<string, string>();
  await submit();
  for (let step = 0; step < STEPS; step++) {
    try {
      await pick(moves)();
    } catch (error) {
      if (!(error instanceof MusterError)) throw error;
    }
    await muster.clock.advance();
    await checkInvariants(muster, finals);
  }

  for (const cluster of clusters) Object.assign(cluster, { lingers: false, refusal: undefined }).setReachable(true);
  for (const { metadata, status } of await allJobs(muster))
    if (status.state === "Suspended") await muster.act("resume", metadata.id);
  const unfinished = async () => (await allJobs(muster)).filter(({ status }) => !jobLifecycle.isFinal(status.state));
  for (let round = 0; round < 300 && (await unfinished()).length > 0; round++) {
    for (const cluster of clusters) for (const { id } of cluster.running) cluster.end(id);
    await muster.clock.advance(10_000);
  }
  expect(await unfinished()).toEqual([]);
  await checkInvariants(muster, finals);
});
