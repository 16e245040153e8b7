import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { spread } from "../src/control/workloads/swarm/items/spread.ts";
import { type Benchmark, type Figures, seconds } from "./measure.ts";
import { withServer } from "./server.ts";

const ITEMS = 100_000;
const MEMBERS = 1000;
const WORKER = fileURLToPath(new URL("../examples/swarm-worker.mjs", import.meta.url));

type Deal = (items: readonly string[], shares: readonly string[][]) => string[][];

const names = (count: number): string[] => Array.from({ length: count }, (_, at) => `stream-${at}`);
const nobody = (count: number): string[][] => Array.from({ length: count }, () => []);

/** What a worker does that takes every nth item. */
const inTurn: Deal = (items, shares) => {
  const next = nobody(shares.length);
  for (const [at, item] of items.entries()) next[at % next.length]?.push(item);
  return next;
};

async function rebalanceWith(deal: Deal): Promise<Figures> {
  const items = names(ITEMS);
  const before = deal(items, nobody(MEMBERS - 1));
  let after: string[][] = [];
  const took = await seconds(() => {
    after = deal(items, [...before, []]);
  });
  const moved = after.flatMap((share, at) => share.filter((item) => !before[at]?.includes(item)));
  return { ms: took * 1000, "items moved": moved.length };
}

export const rebalance: Benchmark = {
  title: "100,000 items, as a swarm's 1,000th member becomes ready",
  contenders: { muster: () => rebalanceWith(spread), "index modulo size": () => rebalanceWith(inTurn) },
};

/** From the request until the swarm is Ready, which a live one is only once every member has acknowledged. */
function handOver(handover: "live" | "restart", command: string[]): Promise<Figures> {
  return withServer([], async ({ client }) => {
    const settled = async (): Promise<void> => {
      for (const untilMs = Date.now() + 60_000; (await client.get("swarms", "bench")).status.state !== "Ready"; ) {
        if (Date.now() > untilMs) throw new Error("the swarm did not become ready");
        await sleep(5);
      }
    };
    const scale = (replicas: number): Promise<number> =>
      seconds(() => client.scale("swarms", "bench", replicas).then(settled));
    const spec = { replicas: 4, items: names(500), handover, template: { command, resources: { cpu: 0.01 } } };
    await client.apply([{ kind: "Swarm", metadata: { name: "bench" }, spec }]);
    await settled();
    return { "ms to 3 members": (await scale(3)) * 1000, "ms back to 4": (await scale(4)) * 1000 };
  });
}

export const handover: Benchmark = {
  title: "500 items change hands as a local swarm of 4 is scaled",
  contenders: {
    "live, the example worker": () => handOver("live", [process.execPath, WORKER]),
    "restart, sleep": () => handOver("restart", ["sleep", "600"]),
  },
};
