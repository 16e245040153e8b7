// Every route, and the largest input that it takes. It is written by hand, as a second opinion on the routes' own bounds.
import { footprintOf } from "../../src/model/footprint.ts";
import { dataset, grant, job, lab, swarm } from "./route-table.ts";
import { openLocal } from "./team.ts";

export const [KIB, MIB] = [2 ** 10, 2 ** 20];

export const range = <Item>(count: number, make: (at: number) => Item) =>
  Array.from({ length: count }, (_, at) => make(at));

/** A limit on what a body holds. A body is made at the limit, which must succeed, and one past it. */
export interface Largest {
  readonly of: string;
  readonly most: number;
  /** `name` is what the route's path names. */
  readonly body: (size: number, name: string) => object | string;
  readonly refusal: string;
  /** What to make for the path, in place of what the route table says. */
  readonly on?: string;
}

export interface Bounds {
  readonly bytes: number;
  readonly values: number;
  readonly largest: readonly Largest[];
  readonly isStream?: boolean;
}

const bounded =
  (bytes: number, values: number) =>
  (...largest: Largest[]): Bounds => ({ bytes, values, largest });
const [small, medium, large] = [bounded(64 * KIB, 1000), bounded(2 * MIB, 50_000), bounded(16 * MIB, 3_000_000)];
const stream = (bounds = small()): Bounds => ({ ...bounds, isStream: true });

/** A manifest of an exact size. Its one text is cut in parts, since an argument or a variable has a limit too. */
function ofSize(make: (parts: string[], name: string) => object, longest = 131_071): Largest {
  const body = (size: number, name: string) => {
    const count = Math.ceil(size / longest);
    const room = size - footprintOf(make(Array(count).fill(""), name));
    return make(
      range(count, (at) => "x".repeat(Math.floor((room + at) / count))),
      name,
    );
  };
  return { of: "size", most: 2 * MIB, body, refusal: "a manifest may be at most 2 MiB" };
}

function labelled(make: (name: string) => { metadata: object }): Largest {
  const body = (count: number, name: string) => {
    const manifest = make(name);
    const labels = Object.fromEntries(range(count, (at) => [`${at}`.padEnd(317, "k"), "v".repeat(256)]));
    return { ...manifest, metadata: { ...manifest.metadata, labels } };
  };
  return { of: "labels", most: 64, body, refusal: "at most 64 labels" };
}

const entries = (of: string, most: number, body: Largest["body"], on?: string): Largest => ({
  of,
  most,
  body,
  on,
  refusal: `may have at most ${most} entries`,
});

export const hugeJob = (parts: string[]) => job("huge", { groups: [{ command: ["true", ...parts] }] });
const hugeJobSize = ofSize(hugeJob);
const waiting = entries("jobs to wait for", 10_000, (count) => ({ after: Array(count).fill("first") }));

/** A sweep with an exact number of values in all. What is left over from its rows goes in its command. */
export function sweepOf(values: number): string {
  const columns = range(15, (at) => `c${at}`);
  const [rows, rest] = [Math.floor((values - 28) / 16), (values - 28) % 16];
  const groups = [{ command: ["true", ...Array(rest).fill("x")] }];
  const sweep = { metadata: { name: "sweep" }, spec: { clusters: ["local"], groups, eachRow: { columns, rows: "…" } } };
  return JSON.stringify(sweep).replace('"…"', `[${Array(rows).fill(JSON.stringify(Array(15).fill("ab")))}]`);
}

export const BOUNDS: Record<string, Bounds> = {
  "GET /healthz": small(),
  "GET /readyz": small(),
  "GET /openapi.json": small(),
  "GET /": small(),
  "GET /console": small(),
  "GET /console/*": small(),
  "GET /console/assets/:name": small(),
  "GET /v1/sign-in": small(),
  "GET /v1/oidc/start": small(),
  "GET /v1/oidc/callback": small(),
  "POST /v1/oidc/token": small(),
  "POST /v1/session": small(),
  "GET /v1/downloads/:ticket": small(),
  "GET /v1/federation": stream(),
  "GET /v1/assignment": stream(),
  "POST /v1/assignment/acknowledge": small(),

  "GET /v1/server": small(),
  "POST /v1/tickets": small({
    of: "characters",
    most: 2048,
    body: (length) => ({ url: "http://localhost/".padEnd(length, "a") }),
    refusal: "at most 2048 characters",
  }),
  "POST /v1/downloads": small(),
  "DELETE /v1/session": small(),
  "GET /v1/tokens": small(),
  "POST /v1/tokens": medium(
    entries("groups", 1000, (count) => ({ groups: range(count, (at) => `${at}`.padEnd(200, "g")) })),
  ),
  "DELETE /v1/tokens/:id": small(),
  "GET /v1/audit": small(),
  "POST /v1/backup": stream(),
  "GET /v1/unconfirmed": small(),
  "POST /v1/confirm": medium(),

  "POST /v1/jobs": large(
    hugeJobSize,
    entries("jobs", 10_000, (count) => ({ items: range(count, (at) => job(`many-${at}`, { held: true })) })),
    { of: "values", most: 3_000_000, body: sweepOf, refusal: "at most 3000000 values" },
    {
      ...ofSize((parts) => ({ ...parts })),
      of: "bytes of environment",
      body: (size, name) => ({
        items: [job(name)],
        caller: { workingDir: "/", env: ofSize((parts) => ({ ...parts })).body(size, name) },
      }),
      refusal: "the environment may be at most 2 MiB",
    },
  ),
  "POST /v1/apply": large(
    { ...hugeJobSize, body: (size, name) => ({ items: [hugeJobSize.body(size, name)] }) },
    entries("manifests", 10_000, (count) => ({ items: range(count, (at) => dataset(`many-${at}`)) })),
  ),
  "POST /v1/check": medium({
    of: "characters",
    most: 256 * KIB,
    body: (length) => ({ text: JSON.stringify(hugeJob(Array(4000).fill("x".repeat(60)))).padEnd(length, "\n") }),
    refusal: "at most 262144 characters",
  }),
  "GET /v1/jobs": small(),
  "GET /v1/jobs/:job": small(),
  "GET /v1/jobs/:job/explain": small(),
  "GET /v1/jobs/:job/actions": small(),
  "GET /v1/jobs/:job/measurements": small(),
  "GET /v1/jobs/:job/graph": small(),
  "GET /v1/jobs/:job/logs": stream(),
  "POST /v1/jobs/:job/logs/taken": medium(
    entries("tasks", 10_000, (count) => ({
      tasks: range(count, (at) => ({ task: `main-${at}`, attempt: 1, offset: 1 })),
    })),
  ),
  "GET /v1/jobs/:job/exec": stream(),
  "GET /v1/jobs/:job/port-forward": stream(),
  "GET /v1/jobs/:job/files": stream(),
  "PUT /v1/jobs/:job/files": stream(),
  "GET /v1/jobs/:job/outputs": stream(),
  "GET /v1/jobs/:job/outputs/entries": small(),
  "GET /v1/jobs/:job/outputs/file": stream(),
  "GET /v1/jobs/:job/snapshot": stream(),
  "GET /v1/storage": small(),
  "POST /v1/snapshots": stream(
    bounded(64 * MIB, 3_000_000)(
      entries("entries", 200_000, (count) => ({ entries: range(count, (at) => ({ type: "folder", path: `f${at}` })) })),
      {
        of: "folders that paths imply",
        most: 200_000,
        body: (count) => ({
          entries: range(Math.ceil(count / 100), (at) => ({
            type: "folder",
            path: `f${at}${"/a".repeat(Math.min(count - at * 100, 100) - 1)}`,
          })),
        }),
        refusal: "at most 200000 files and folders",
      },
    ),
  ),
  "POST /v1/chunks": stream(),
  "PUT /v1/jobs/:job": large({ ...ofSize((parts, name) => ({ ...hugeJob(parts), metadata: { name } })), on: "none" }),
  "DELETE /v1/jobs/:job": small(),
  "POST /v1/jobs/:job/cancel": small(),
  "POST /v1/jobs/:job/cancel-tasks": medium({
    of: "indexes",
    most: 10_000,
    body: (count) => ({ tasks: range(count, (at) => 2 * at).join() }),
    refusal: "10000",
    on: "array",
  }),
  "POST /v1/jobs/:job/update": medium(waiting),
  "POST /v1/jobs/:job/hold": small(),
  "POST /v1/jobs/:job/release": small(),
  "POST /v1/jobs/:job/suspend": small(),
  "POST /v1/jobs/:job/resume": small(),
  "POST /v1/jobs/:job/retry": medium(waiting),
  "POST /v1/jobs/:job/kill": small(),
  "POST /v1/jobs/:job/scale": small(),
  "GET /v1/tasks": small(),
  "GET /v1/tasks/:id": small(),
  "GET /v1/events": small(),
  "GET /v1/watch": stream(),
  "GET /v1/owners": small(),
  "GET /v1/summary": small(),
  "GET /v1/usage/history": small(),
  "GET /v1/usage": small(),
  "GET /v1/top": small(),
  "GET /metrics": small(),

  "GET /v1/swarms": small(),
  "GET /v1/swarms/:name": small(),
  "GET /v1/swarms/:name/actions": small(),
  "PUT /v1/swarms/:name": large(
    ofSize((parts, name) => ({
      ...swarm(name),
      spec: { ...swarm(name).spec, template: { command: parts.with(0, `x${parts[0]}`) } },
    })),
    entries("items", 250_000, (count, name) => ({
      ...swarm(name),
      spec: { ...swarm(name).spec, items: range(count, (at) => `item-${at}`) },
    })),
  ),
  "DELETE /v1/swarms/:name": small(),
  "POST /v1/swarms/:name/scale": small({
    of: "members",
    most: 5000,
    body: (replicas) => ({ replicas }),
    refusal: "at most 5000 members",
  }),

  "GET /v1/queues": small(),
  "GET /v1/queues/:name": small(),
  "PUT /v1/queues/:name": large(labelled(() => lab())),
  "DELETE /v1/queues/:name": small(),
  "GET /v1/clusters": small(),
  "GET /v1/clusters/:name": small(),
  "GET /v1/clusters/:name/schedule": small(),
  "PUT /v1/clusters/:name": large(labelled(() => ({ kind: "Cluster", ...openLocal({ state: "paused" }) }))),
  "DELETE /v1/clusters/:name": small(),
  "GET /v1/nodes": small(),
  "GET /v1/nodes/:name": small(),
  "GET /v1/nodes/:name/actions": small(),
  "POST /v1/nodes/:name/label": small(),
  "POST /v1/nodes/:name/drain": small(),
  "POST /v1/nodes/:name/restore": small(),

  "GET /v1/channels": small(),
  "GET /v1/channels/:name": small(),
  "POST /v1/channels/:name/test": small(),

  "GET /v1/party": small(),
  "GET /v1/links": small(),
  "GET /v1/links/:name": small(),
  "PUT /v1/links/:name": large(labelled((name) => ({ kind: "Link", metadata: { name } }))),
  "DELETE /v1/links/:name": small(),
  "POST /v1/links/:name/invite": small(),
  "POST /v1/links/join": small(),
  "GET /v1/approvals": small(),
  "GET /v1/approvals/:name": small(),
  "POST /v1/approvals/:name/approve": small(),
  "POST /v1/approvals/:name/reject": small(),
  "GET /v1/datasets": small(),
  "GET /v1/datasets/:name": small(),
  "PUT /v1/datasets/:name": large(labelled(dataset)),
  "DELETE /v1/datasets/:name": small(),
  "GET /v1/grants": small(),
  "GET /v1/grants/:name": small(),
  "PUT /v1/grants/:name": large(labelled(grant)),
  "DELETE /v1/grants/:name": small(),
};
