// A busy site: many users at once, on a full cluster with a long backlog.
import { fork } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { MusterClient } from "../src/client/client.ts";
import type { JobManifest } from "../src/model/schemas/job.ts";
import type { Manifest } from "../src/model/schemas/manifest.ts";
import { seeded } from "../src/simulator/random.ts";
import { type Benchmark, type Figures, inParallel, seconds, usageOf } from "./measure.ts";
import { longestStall, type Server, withServer } from "./server.ts";

const [NODES, QUEUES, JOBS, USERS, WATCHES] = [2000, 500, 50_000, 200, 500];
const MINUTES = Number(process.env.MUSTER_BENCH_MINUTES ?? 10);
const THINK_MS = 2000;
const CLUSTER = "stopwatch";
const beside = (file: string): string => fileURLToPath(new URL(file, import.meta.url));
const random = seeded(1);
const upTo = (most: number): number => 1 + Math.floor(random() * most);

interface User {
  readonly at: number;
  readonly token: string;
  readonly client: MusterClient;
  /** The ids of the user's jobs, oldest first. */
  readonly jobs: string[];
}

/** What users do, and how often in a hundred. Submissions make up for the jobs that end or are cancelled. */
const ACTIONS: Readonly<Record<string, readonly [number, (user: User) => Promise<unknown>]>> = {
  submit: [25, (user) => submit(user, 1)],
  list: [35, ({ client }) => client.list("jobs", { limit: 50, ...FILTERS[upTo(FILTERS.length) - 1] })],
  explain: [32, ({ client, jobs }) => client.explain(jobs.at(-upTo(100)) ?? "")],
  cancel: [8, ({ client, jobs }) => client.cancel(jobs.splice(-upTo(100), 1)[0] ?? "").catch(unlessEnded)],
};
const FILTERS = [{}, { state: "active" }, { state: "queued" }, { allUsers: true }, { allUsers: true, queue: "team-7" }];

export const mixedLoad: Benchmark = {
  title: `${MINUTES} minutes of ${USERS} users and ${WATCHES} watches, with ${NODES} nodes, ${QUEUES} queues and ${JOBS} jobs`,
  rounds: 1,
  contenders: {
    muster: () => withServer(["--executor-module", beside("kueue-executor.mjs")], serveSite),
    "a server that does nothing": serveNothing,
  },
};

async function serveSite({ client, url, pid }: Server): Promise<Figures> {
  await client.apply(site());
  while ((await client.get("clusters", CLUSTER)).status.state !== "Running") await sleep(100);
  const users: User[] = [];
  for (let at = 0; at < USERS; at++) {
    const { secret: token } = await client.createToken({ user: `user-${at}`, role: "user" });
    users.push({ at, token, client: new MusterClient({ url, token }), jobs: [] });
  }
  await inParallel(USERS, 1, (at) => submit(users[at] as User, JOBS / USERS));
  const watchers = fork(beside("watchers.mjs"), { execArgv: [] });
  try {
    watchers.send({ url, tokens: Array.from({ length: WATCHES }, (_, at) => users[at % USERS]?.token) });
    await once(watchers, "message");
    const before = usageOf(pid)["CPU s"] ?? 0;
    const [figures, memory] = await Promise.all([act(url, users, MINUTES), residentMemory(pid)]);
    watchers.send("count");
    const [{ open, bytes }] = await once(watchers, "message");
    if (open !== WATCHES) throw new Error(`only ${open} watches stayed open`);
    const cpu = ((usageOf(pid)["CPU s"] ?? 0) - before) / (MINUTES * 60);
    return { ...figures, ...memory, "% of a core": 100 * cpu, "MB to each watch": bytes / WATCHES / 1e6 };
  } finally {
    watchers.kill();
  }
}

/** The same users for a minute, which shows what the machine and the clients themselves cost. */
async function serveNothing(): Promise<Figures> {
  const server = fork(beside("idle-server.mjs"), { execArgv: [] });
  try {
    const [url] = await once(server, "message");
    const user = (at: number): User => {
      const jobs = Array(JOBS / USERS).fill("job");
      return { at, token: "", client: new MusterClient({ url, token: "none" }), jobs };
    };
    return await act(
      url,
      Array.from({ length: USERS }, (_, at) => user(at)),
      Math.min(MINUTES, 1),
    );
  } finally {
    server.kill();
  }
}

/** No request waits for the one before, so a stall counts for every request that it holds up. */
async function act(url: string, users: readonly User[], minutes: number): Promise<Figures> {
  const lots = Object.entries(ACTIONS).flatMap(([name, [share, run]]) => Array(share).fill({ name, run }));
  const times = new Map(Object.keys(ACTIONS).map((name) => [name, [] as number[]]));
  const endMs = Date.now() + minutes * 60_000;
  const keepActing = async (user: User): Promise<void> => {
    const requests: Promise<unknown>[] = [];
    for (await sleep(random() * THINK_MS); Date.now() < endMs; await sleep(2 * random() * THINK_MS)) {
      const { name, run } = lots[upTo(lots.length) - 1];
      requests.push(seconds(() => run(user)).then((took) => times.get(name)?.push(took * 1000)));
    }
    await Promise.all(requests);
  };
  const [, heldMs] = await longestStall({ url }, () => Promise.all(users.map(keepActing)));
  const p99 = (all: number[]): number => all.sort((a, b) => a - b)[Math.ceil(all.length * 0.99) - 1] ?? Number.NaN;
  return {
    "ms held at most": heldMs,
    "ms at p99": p99([...times.values()].flat()),
    ...Object.fromEntries([...times].map(([name, all]) => [`ms to ${name}`, p99(all)])),
  };
}

/** Memory rises and falls with each garbage collection, so this gives the most in each fifth of the run. */
async function residentMemory(pid: number): Promise<Figures> {
  const figures: Record<string, number> = {};
  for (let second = 0; second < MINUTES * 60; second++) {
    await sleep(1000);
    const [, kiB] = /^VmRSS:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, "utf8")) ?? [];
    const name = `MiB in ${1 + Math.floor(second / (MINUTES * 12))}/5`;
    figures[name] = Math.max(figures[name] ?? 0, Number(kiB) / 1024);
  }
  return figures;
}

/** Half of the cpus are guaranteed, and every third queue has a max that it reaches. */
function site(): Manifest[] {
  const options = { nodes: NODES, cpu: 64, memory: "256Gi" };
  const share = (NODES * options.cpu) / QUEUES;
  const queue = (at: number): Manifest => ({
    kind: "Queue",
    metadata: { name: `team-${at}` },
    spec: { clusters: [CLUSTER], min: { cpu: share / 2 }, max: at % 3 === 0 ? { cpu: share } : undefined },
  });
  return [
    { kind: "Cluster", metadata: { name: CLUSTER }, spec: { executor: "stopwatch", openToUsers: true, options } },
    ...Array.from({ length: QUEUES }, (_, at) => queue(at)),
  ];
}

async function submit({ at, client, jobs }: User, count: number): Promise<void> {
  const made = await client.submit(Array.from({ length: count }, () => jobOf(at)));
  jobs.push(...made.map(({ metadata }) => metadata.id));
}

/** A job runs for up to ten minutes. One in ten is a gang, and one in three has no time limit. */
function jobOf(user: number): JobManifest {
  const runMs = upTo(600_000);
  const resources = { cpu: upTo(32), memory: `${1024 + upTo(100_000)}Mi` };
  return {
    metadata: { name: `job-${upTo(20)}` },
    spec: {
      clusters: [CLUSTER],
      queue: `team-${(user + USERS * (upTo(5) - 1)) % QUEUES}`,
      timeLimit: random() < 1 / 3 ? undefined : `${60 + Math.round((runMs / 1000) * (1 + 3 * random()))}s`,
      groups: [{ replicas: random() < 0.1 ? 1 + upTo(7) : 1, command: ["sleep", `${runMs}`], resources }],
    },
  };
}

function unlessEnded(error: unknown): void {
  if (Object(error).code !== "Conflict") throw error;
}
