import { spawnSync } from "node:child_process";
import { join } from "node:path";
import Libsql from "libsql";
import type { JobManifest } from "../src/model/schemas/job.ts";
import { type Benchmark, type Figures, median, seconds, usageOf } from "./measure.ts";
import { inFolder, run, type Server, withServer } from "./server.ts";

const TASKS = 2000;
const JOBS = 20_000;
const BATCH = 500;
const CALLS = 15;

export const arrayOfTrue: Benchmark = {
  title: `${TASKS} runs of "true", two at a time, from the start of the command to its end`,
  contenders: {
    "muster run --array": () =>
      withServer([], async ({ command, client }) => {
        const flags = ["--array", `${TASKS}`, "--parallelism", "2", "--cpu", "0.1", "--name", "array"];
        const took = await seconds(() => command("run", ...flags, "--", "true"));
        const { tasks } = (await client.get("jobs", "array")).status;
        if (tasks.Completed !== TASKS) throw new Error(`the tasks ended as ${JSON.stringify(tasks)}`);
        return { "tasks/s": TASKS / took };
      }),
    "GNU parallel with a job log": async () =>
      spawnSync("parallel", ["--version"]).error ? "it is not installed" : pipeInto("parallel -j 2 --joblog log true"),
    "xargs, which records nothing": () => pipeInto("xargs -P 2 -n 1 true"),
  },
};

export const submissions: Benchmark = {
  title: `${JOBS} jobs in calls of ${BATCH}, one after another, each acknowledged once it is on disk`,
  contenders: {
    "muster, over HTTP": () =>
      withServer([], async (server) => {
        const took = await seconds(() => fillQueue(server, JOBS));
        return { "jobs/s": JOBS / took, ...usageOf(server.pid) };
      }),
    "bare SQLite, one row a job": () =>
      inFolder(async (folder) => {
        const database = new Libsql(join(folder, "peer.db"));
        database.exec(
          "pragma journal_mode = wal; pragma synchronous = full; create table jobs (id text primary key, body text)",
        );
        const insert = database.prepare("insert into jobs values (?, ?)");
        const store = database.transaction((jobs: JobManifest[]) => {
          for (const job of jobs) insert.run([job.metadata.name, JSON.stringify(job)]);
        });
        const took = await seconds(() => {
          for (const jobs of batches(JOBS)) store(jobs);
        });
        database.close();
        return { "jobs/s": JOBS / took };
      }),
  },
};

export const commandLatency: Benchmark = {
  title: `the median of ${CALLS} calls, with 5000 jobs waiting`,
  contenders: {
    "muster get jobs": () =>
      withServer([], async (server) => {
        await fillQueue(server, 5000);
        return latency(() => server.command("get", "jobs"));
      }),
    "node -e 0": () => latency(() => run(process.execPath, ["-e", "0"])),
  },
};

/** The cluster is paused, so that the jobs are checked and queued, and no process competes with the server. */
async function fillQueue({ client }: Server, count: number): Promise<void> {
  await client.apply([{ kind: "Cluster", metadata: { name: "local" }, spec: { executor: "local", state: "paused" } }]);
  for (const jobs of batches(count)) {
    const answers = await client.submit(jobs);
    if (answers.some(({ status }) => status.state !== "Accepted")) throw new Error("a job was not accepted");
  }
}

function* batches(count: number): Generator<JobManifest[]> {
  for (let first = 0; first < count; first += BATCH) {
    yield Array.from({ length: BATCH }, (_, at) => ({
      metadata: { name: `job-${first + at}` },
      spec: { groups: [{ command: ["echo", `${first + at}`] }] },
    }));
  }
}

function pipeInto(command: string): Promise<Figures> {
  return inFolder(async (folder) => {
    const took = await seconds(() => run("sh", ["-c", `cd "$HOME" && seq ${TASKS} | ${command}`], { HOME: folder }));
    return { "tasks/s": TASKS / took };
  });
}

async function latency(call: () => Promise<void>): Promise<Figures> {
  const times = [];
  for (let at = 0; at < CALLS; at++) times.push(await seconds(call));
  return { ms: median(times) * 1000 };
}
