// What lists and watches cost a server, and how long they keep it from other work.
import { once } from "node:events";
import { get, type IncomingMessage } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { type Benchmark, type Figures, median, seconds, usageOf } from "./measure.ts";
import { addCluster, FLAGS, jobOf, makePast } from "./past.ts";
import { longestStall, type Server, withHome, withServer } from "./server.ts";

const [NODES, QUEUES] = [5000, 5000];
const [JOBS_A_SECOND, WATCH_SECONDS] = [50, 10];

const READS = [
  "v1/jobs?limit=50",
  "v1/jobs?allUsers=true&state=finished&limit=50",
  "v1/jobs?allUsers=true&limit=5000",
  "v1/jobs?allUsers=true&state=finished&since=1h",
  "v1/jobs?allUsers=true&search=nothing",
  "v1/jobs?allUsers=true&label=nothing",
  "v1/tasks?limit=5000",
  "v1/tasks?state=active",
  "v1/events?limit=5000",
  "v1/events?kind=Queue&limit=50",
  "v1/nodes?limit=5000",
  "v1/queues?limit=5000",
  "v1/clusters",
  "v1/summary",
  "metrics",
];

export const largeReads: Benchmark = {
  title: `reads with ${NODES} nodes and ${QUEUES} queues: the median of 3, and the longest wait of a health check`,
  rounds: 1,
  contenders: {
    "1,000,000 finished, 100,000 waiting": () => withPast(1_000_000, 100_000),
    "10,000 finished, 10,000 waiting": () => withPast(10_000, 10_000),
  },
};

export const manyWatches: Benchmark = {
  title: `watches of all events, while ${JOBS_A_SECOND} jobs a second start and end`,
  contenders: Object.fromEntries(
    [500, 1, 0].map((count) => [`${count} watches`, () => withServer(FLAGS, (server) => watchJobs(server, count))]),
  ),
};

function withPast(finished: number, waiting: number): Promise<Figures> {
  return withHome(async (place) => {
    await makePast(place, { finished, waiting, runMs: 1000 });
    return place.serve(FLAGS, async (server) => {
      const { client } = server;
      await addCluster(client, { cpu: 64, nodes: NODES, state: "paused" });
      await client.apply(Array.from({ length: QUEUES }, (_, at) => ({ kind: "Queue", metadata: { name: `q${at}` } })));
      return timeReads(server);
    });
  });
}

async function timeReads(server: Server): Promise<Figures> {
  const figures: Record<string, number> = {};
  for (const path of READS) {
    const times: number[] = [];
    const [, heldMs] = await longestStall(server, async () => {
      while (times.length < 3) times.push(await seconds(async () => once((await open(server, path)).resume(), "end")));
    });
    figures[`ms, holding it ${Math.round(heldMs)}, for ${path}\n`] = median(times) * 1000;
  }
  return figures;
}

async function watchJobs(server: Server, count: number): Promise<Figures> {
  const { client, url, pid } = server;
  await addCluster(client, { cpu: 1000 });
  const { secret: token } = await client.createToken({ user: "watcher", role: "viewer" });
  const watches = await Promise.all(Array.from({ length: count }, () => open({ url, token }, "v1/watch")));
  const delays: number[] = [];
  for (const watch of watches) watch.on("error", () => {}).resume();
  watches[0]?.on("data", (data) => {
    for (const [, at = ""] of `${data}`.matchAll(/"at":"(.*?)"/g)) delays.push(Date.now() - Date.parse(at));
  });
  const cpu = (): number => usageOf(pid)["CPU s"] ?? 0;
  const submitFor = (time: number): Promise<unknown> =>
    Promise.all(
      Array.from({ length: time * JOBS_A_SECOND }, (_, at) =>
        sleep((at * 1000) / JOBS_A_SECOND).then(() => client.submit([jobOf("quick", 100)])),
      ),
    );
  await submitFor(3);
  const before = cpu();
  delays.length = 0;
  const [, heldMs] = await longestStall(server, () => submitFor(WATCH_SECONDS));
  const share = (100 * (cpu() - before)) / WATCH_SECONDS;
  for (const watch of watches) watch.destroy();
  const heard = { "events/s": delays.length / WATCH_SECONDS, "ms late": median(delays) };
  return { "% of a core": share, "ms held": heldMs, ...(count > 0 && heard) };
}

async function open({ url, token }: Pick<Server, "url" | "token">, path: string): Promise<IncomingMessage> {
  const [response] = await once(get(`${url}/${path}`, { headers: { authorization: `Bearer ${token}` } }), "response");
  if (response.statusCode !== 200) throw new Error(`${path}: ${await response.toArray()}`);
  return response;
}
