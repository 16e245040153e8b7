import { setTimeout as sleep } from "node:timers/promises";
import { ExecutorRegistry } from "../src/executors/registry.ts";
import { Federation } from "../src/federation/federation.ts";
import { dialWebSocket } from "../src/federation/wire/websocket.ts";
import { systemClock } from "../src/runtime/clock.ts";
import { openSqlite } from "../src/store/sqlite.ts";
import { Store } from "../src/store/store.ts";
import { type Benchmark, type Figures, median, usageOf } from "./measure.ts";
import { type Server, withServer } from "./server.ts";

const JOBS = 20;
const COMMAND = ["sleep", "600"];
const LINKS = 100;
/** Several of the links' pings. */
const IDLE_SECONDS = 40;

export const jointStart: Benchmark = {
  title: `from submit until a gang's three processes all run, for ${JOBS} jobs one after another`,
  contenders: {
    "three parties, approval by rule": () =>
      withServer(["--party", "a"], (host) =>
        withServer([], (b) =>
          withServer([], async (c) => {
            await link(host, "b", b);
            await link(host, "c", c);
            return timeStarts(host, ["a", "b", "c"]);
          }),
        ),
      ),
    "one server": () => withServer([], (server) => timeStarts(server, [undefined, undefined, undefined])),
  },
};

export const idleLinks: Benchmark = {
  title: `what a host uses in ${IDLE_SECONDS} idle seconds`,
  rounds: 1,
  contenders: { [`${LINKS} links`]: () => idleWith(LINKS), "no link": () => idleWith(0) },
};

async function link(host: Server, party: string, { client }: Server): Promise<void> {
  await client.join((await host.client.invite(party)).invitation);
  const spec = { allowLocal: true, autoApprove: [{ command: COMMAND, max: { cpu: 1 } }] };
  await client.apply([{ kind: "Link", metadata: { name: "a" }, spec }]);
}

/** Until the host itself shows every task as started, which is after the last has. */
async function timeStarts({ client }: Server, parties: readonly (string | undefined)[]): Promise<Figures> {
  const groups = parties.map((party, at) => ({ name: `g${at}`, party, command: COMMAND, resources: { cpu: 0.1 } }));
  const times: number[] = [];
  for (let count = 0; count < JOBS; count++) {
    const startMs = performance.now();
    const [job] = await client.submit([{ metadata: { name: "gang" }, spec: { groups } }]);
    const id = job?.metadata.id ?? "";
    const started = async (): Promise<number> =>
      (await client.list("tasks", { job: id, state: "Bound" })).items.filter(({ status }) => status.startedAt).length;
    while ((await started()) < groups.length) await sleep(5);
    times.push(performance.now() - startMs);
    await client.cancel(id);
    await client.wait(id);
  }
  return { "ms, median": median(times), "ms, slowest": Math.max(...times) };
}

/** The members are whole installations with no cluster, in this process. */
function idleWith(count: number): Promise<Figures> {
  const quiet = (): void => {};
  const log = { debug: quiet, info: quiet, warn: quiet, error: quiet };
  return withServer(["--party", "host"], async ({ client, pid }) => {
    const closers: (() => Promise<void>)[] = [];
    try {
      for (let at = 0; at < count; at++) {
        const store = await Store.open(openSqlite(":memory:"));
        const options = {
          store,
          log,
          executors: new ExecutorRegistry([]),
          clock: systemClock,
          dataDir: () => "",
          firstClusters: [],
        };
        const { control, federation } = await Federation.start(options, { dial: dialWebSocket });
        closers.push(() => control.close().then(() => store.close()));
        const { invitation } = await client.invite(`member-${at}`);
        await federation.join({ user: "bench", isAdmin: true, onOwnMachine: true }, { invitation });
      }
      const synced = async (): Promise<number> =>
        (await client.list("links")).items.filter(({ status }) => status.state === "Synced").length;
      while ((await synced()) < count) await sleep(50);
      const before = usageOf(pid)["CPU s"] ?? 0;
      await sleep(IDLE_SECONDS * 1000);
      const after = usageOf(pid);
      if ((await synced()) < count) throw new Error("a link was lost while it was idle");
      return {
        "% of a core": (((after["CPU s"] ?? 0) - before) / IDLE_SECONDS) * 100,
        "peak MiB": after["peak MiB"] ?? 0,
      };
    } finally {
      for (const close of closers) await close();
    }
  });
}
