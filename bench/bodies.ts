// What the largest bodies cost a server, and how long they keep it from other work.
import { type Benchmark, type Figures, seconds, usageOf } from "./measure.ts";
import { longestStall, withServer } from "./server.ts";

const range = <Item>(count: number, make: (at: number) => Item): Item[] =>
  Array.from({ length: count }, (_, at) => make(at));

const held = (name: string, spec = {}): object => ({
  metadata: { name },
  spec: { held: true, groups: [{ command: ["true"] }], ...spec },
});

const sweep = (spec = {}): object =>
  held("sweep", { eachRow: { columns: ["a", "b"], rows: range(990_000, (at) => [`${at}`, "b"]) }, ...spec });

const aliases = (): object => {
  const groups = `  - {command: &long [${"[],".repeat(80_000)}]}\n${"  - {command: *long}\n".repeat(63)}`;
  return { text: `metadata: {name: aliases}\nspec:\n  groups:\n${groups}` };
};

const listing = (): object => ({
  entries: range(199_000, (at) => ({ type: "file", path: `${at % 1000}/${at}.txt`, mode: 0o644, size: 0, chunks: [] })),
});

export const largestBodies: Benchmark = {
  title: "the largest bodies: the time to the answer, and the longest wait of a health check",
  contenders: {
    "10,000 jobs": () => post("jobs", 201, { items: range(10_000, (at) => held(`job-${at}`)) }),
    "a sweep of 990,000 rows": () => post("jobs", 201, sweep()),
    "10 of those at once, for no queue": () => post("jobs", 422, sweep({ queue: "none" }), 10),
    "aliases for 5,000,000 values": () => post("check", 200, aliases()),
    "a listing of 200,000 entries": () => post("snapshots", 200, listing()),
    "one plain job": () => post("jobs", 201, held("plain")),
  },
};

function post(route: string, status: number, value: object, copies = 1): Promise<Figures> {
  const body = Buffer.from(JSON.stringify(value));
  return withServer([], async (server) => {
    const send = async (at: number): Promise<void> => {
      const headers = {
        authorization: `Bearer ${server.token}`,
        "content-type": "application/json",
        "idempotency-key": `${at}`,
      };
      const answer = await fetch(`${server.url}/v1/${route}`, { method: "POST", headers, body });
      const text = await answer.text();
      if (answer.status !== status) throw new Error(`${route} answered ${answer.status}: ${text.slice(0, 200)}`);
    };
    const [s, heldMs] = await longestStall(server, () => seconds(() => Promise.all(range(copies, send))));
    return { s, "ms held": heldMs, ...usageOf(server.pid) };
  });
}
