import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { MusterClient } from "../src/client/client.ts";
import { PODS } from "../src/kube/index.ts";
import { BUSYBOX_IMAGE, ControlPlane, createFakeNode, podDraft } from "../test/harness/kube/index.ts";
import { Postgres, whyNoPostgres } from "../test/harness/postgres.ts";
import { type Benchmark, type Figures, inParallel, seconds, usageOf } from "./measure.ts";
import { longestStall, withServer } from "./server.ts";

const PODS_BEFORE = 100;
const MANY = 100_000;
const BATCH = 250;
/** A job from Slurm's commands carries about this much of one program in its variables. */
const PROGRAM = randomBytes(24_000).toString("base64");

interface Backlog {
  readonly jobs: number;
  readonly env?: Readonly<Record<string, string>>;
}

export const failover: Benchmark = {
  title: `two replicas with ${PODS_BEFORE} pods: from a signal to the leader until a pod made after it is bound`,
  needsKubernetes: true,
  rounds: 1,
  contenders: {
    "muster, SIGKILL": () => ofMuster("SIGKILL"),
    "muster, SIGSTOP": () => ofMuster("SIGSTOP"),
    "muster, SIGTERM": () => ofMuster("SIGTERM"),
    "muster, SIGKILL, 100,000 jobs": () => ofMuster("SIGKILL", { jobs: MANY }),
    "the same, with 32 KB of env each": () => ofMuster("SIGKILL", { jobs: MANY, env: { PROGRAM } }),
    "kube-scheduler, SIGKILL": ofKubeScheduler,
  },
};

async function ofMuster(signal: NodeJS.Signals, backlog: Backlog = { jobs: 0 }): Promise<Figures | string> {
  const obstacle = whyNoPostgres();
  if (obstacle) return obstacle;
  return withNode(async (plane) => {
    const postgres = await Postgres.start();
    plane.onStop(() => postgres.stop());
    // One user stands for all of a site's.
    const config = plane.write("muster.yaml", "{localCluster: false, userLimits: {liveSize: 10Gi}}");
    const flags = ["--config", config, "--database", await postgres.create(), "--kubeconfig", plane.kubeconfig];
    return withServer(flags, (leader) =>
      withServer(flags, async (follower) => {
        await bindOne(plane, "muster", "first");
        await submitWaiting(leader.client, backlog);
        const [s, stallMs] = await longestStall(follower, () => takeOver(plane, "muster", leader.pid, signal));
        return { s, "ms stalled": stallMs, ...usageOf(follower.pid) };
      }),
    );
  });
}

/** Its leader election has the default times. */
function ofKubeScheduler(): Promise<Figures> {
  return withNode(async (plane) => {
    const config = { leaderElection: { leaderElect: true } };
    const leader = plane.startScheduler(config);
    await bindOne(plane, "default-scheduler", "first");
    const follower = plane.startScheduler(config);
    await follower.until("it waited for the lease", () => /attempting to acquire/i.test(follower.log()));
    return { s: await takeOver(plane, "default-scheduler", leader.pid, "SIGKILL") };
  });
}

async function withNode<Result>(work: (plane: ControlPlane) => Promise<Result>): Promise<Result> {
  const plane = await ControlPlane.start();
  try {
    await createFakeNode(plane.client, "node", { resources: { cpu: "1000" } });
    return await work(plane);
  } finally {
    await plane.stop();
  }
}

/** The jobs' queue has room for one of them. */
async function submitWaiting(client: MusterClient, { jobs, env }: Backlog): Promise<void> {
  await client.apply([{ kind: "Queue", metadata: { name: "narrow" }, spec: { max: { cpu: 1 } } }]);
  const jobAt = (at: number) => {
    const groups = [{ image: BUSYBOX_IMAGE, command: ["echo", `${at}`], env, resources: { cpu: 1 } }];
    return { metadata: { name: `job-${at}` }, spec: { queue: "narrow", groups } };
  };
  await inParallel(jobs / BATCH, 1, (call) =>
    client.submit(Array.from({ length: BATCH }, (_, at) => jobAt(call * BATCH + at))),
  );
}

async function takeOver(plane: ControlPlane, scheduler: string, pid: number, signal: NodeJS.Signals): Promise<number> {
  await inParallel(PODS_BEFORE, PODS_BEFORE, (at) => createPod(plane, scheduler, `load-${at}`));
  process.kill(pid, signal);
  // A leader that is stopping could still bind a pod that came at once.
  return seconds(() => sleep(300).then(() => bindOne(plane, scheduler, "after")));
}

async function bindOne(plane: ControlPlane, scheduler: string, name: string): Promise<void> {
  const { metadata } = await createPod(plane, scheduler, name);
  while (!(await plane.client.get(PODS, metadata)).spec.nodeName) await sleep(20);
}

function createPod({ client }: ControlPlane, schedulerName: string, name: string) {
  return client.create(PODS, podDraft({ name }, { schedulerName }));
}
