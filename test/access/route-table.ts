// Every route, and who may call it. It is written by hand, so that it is a second opinion on the routes' own rules.
import { localJob, openLocal } from "./team.ts";

/** The job and the swarm in a request are olive's, in a queue whose admins are lee and vera. */
export const PEOPLE = {
  viewer: { user: "vic", role: "viewer" },
  "viewer who is a queue admin": { user: "vera", role: "viewer", groups: ["leads"] },
  user: { user: "uma" },
  "job's owner": { user: "olive" },
  "queue admin": { user: "lee", groups: ["leads"] },
  admin: { user: "ada", role: "admin" },
};
export const STRANGERS = ["nobody", "wrong token", "revoked token"];

const admins = ["admin", "home's owner"];
const queueAdmins = ["queue admin", ...admins];
const owners = ["job's owner", ...admins];
const managers = ["job's owner", ...queueAdmins];
const users = ["user", ...managers];
const readers = ["viewer", "viewer who is a queue admin", ...users];
export const EVERYONE = [...STRANGERS, ...readers];
/** Only a swarm's member has the token for it. */
export const MEMBERS = [];

export const lab = (submit?: string[]) => ({
  kind: "Queue",
  metadata: { name: "lab" },
  spec: { access: { admin: ["group:leads"], submit } },
});
export const job = (name: string, spec = {}) => localJob(name, ["true"], { queue: "lab", ...spec });
export const swarm = (name: string, replicas = 0) => ({
  kind: "Swarm",
  metadata: { name },
  spec: { queue: "lab", clusters: ["local"], replicas, template: { command: ["true"] } },
});
export const dataset = (name: string) => ({ kind: "Dataset", metadata: { name }, spec: { location: "/data" } });
export const grant = (name: string) => ({ kind: "Grant", metadata: { name }, spec: { dataset: "scans", party: "b" } });

export interface Row {
  /** What those who may are answered. Default: 200. */
  status?: number;
  /** The kind of object to make for the request, whose name or id goes in the path; or else what goes there. */
  on?: string;
  body?: (name: string) => object;
  /** It changes nothing, or nothing but the caller's own session, so it leaves no entry in the audit trail. */
  isQuiet?: boolean;
  upgrades?: boolean;
  query?: string;
  /** Its body is an empty tar archive. */
  archive?: boolean;
}

const named =
  (kind: string, spec = {}) =>
  (name: string) => ({ kind, metadata: { name }, spec });

export const ROUTES: Record<string, [string[], Row?]> = {
  "GET /healthz": [EVERYONE],
  "GET /readyz": [EVERYONE],
  "GET /openapi.json": [EVERYONE],
  "GET /": [EVERYONE, { status: 302 }],
  "GET /console": [EVERYONE, { status: 302 }],
  "GET /console/*": [EVERYONE],
  "GET /console/assets/:name": [EVERYONE, { status: 404 }],
  "GET /v1/sign-in": [EVERYONE],
  "GET /v1/oidc/start": [EVERYONE, { status: 422 }],
  "GET /v1/oidc/callback": [EVERYONE, { status: 422 }],
  "POST /v1/oidc/token": [EVERYONE, { status: 422 }],
  "POST /v1/session": [EVERYONE, { status: 400 }],
  "GET /v1/downloads/:ticket": [EVERYONE, { status: 404 }],
  "GET /v1/federation": [EVERYONE, { status: 101, upgrades: true }],
  "GET /v1/assignment": [MEMBERS],
  "POST /v1/assignment/acknowledge": [MEMBERS],

  "GET /v1/server": [readers],
  "POST /v1/tickets": [readers, { body: () => ({ url: "http://localhost" }), isQuiet: true }],
  "POST /v1/downloads": [readers, { status: 400, body: () => ({ path: "/v1/jobs", fileName: "jobs" }) }],
  "DELETE /v1/session": [readers, { status: 400 }],
  "GET /v1/tokens": [readers],
  "POST /v1/tokens": [readers, { status: 201 }],
  "DELETE /v1/tokens/:id": [readers, { on: "own token" }],
  "GET /v1/audit": [admins],
  "POST /v1/backup": [admins],
  "GET /v1/unconfirmed": [admins],
  "POST /v1/confirm": [admins, { body: () => ({ kind: "Token" }) }],

  "POST /v1/jobs": [users, { status: 201, body: job }],
  "POST /v1/apply": [users, { body: (name) => ({ items: [job(name)] }) }],
  "POST /v1/check": [readers, { body: () => ({ text: "kind: Job" }), isQuiet: true }],
  "GET /v1/jobs": [readers],
  "GET /v1/jobs/:job": [readers, { on: "job" }],
  "GET /v1/jobs/:job/explain": [readers, { on: "job" }],
  "GET /v1/jobs/:job/actions": [readers, { on: "job" }],
  "GET /v1/jobs/:job/measurements": [readers, { on: "job" }],
  "GET /v1/jobs/:job/graph": [readers, { on: "job" }],
  "GET /v1/jobs/:job/logs": [["viewer who is a queue admin", ...managers], { on: "job" }],
  "POST /v1/jobs/:job/logs/taken": [["job's owner"], { on: "job", body: () => ({ tasks: [] }), isQuiet: true }],
  "GET /v1/jobs/:job/exec": [owners, { on: "job", status: 409, upgrades: true }],
  "GET /v1/jobs/:job/port-forward": [owners, { on: "job", query: "?port=1", status: 409, upgrades: true }],
  "GET /v1/jobs/:job/files": [owners, { on: "job", status: 409 }],
  "PUT /v1/jobs/:job/files": [owners, { on: "job", status: 409, archive: true }],
  "GET /v1/jobs/:job/outputs": [["viewer who is a queue admin", ...managers], { on: "job", status: 404 }],
  "GET /v1/jobs/:job/outputs/entries": [["viewer who is a queue admin", ...managers], { on: "job", status: 404 }],
  "GET /v1/jobs/:job/outputs/file": [["viewer who is a queue admin", ...managers], { on: "job", status: 404 }],
  "GET /v1/jobs/:job/snapshot": [["viewer who is a queue admin", ...managers], { on: "job", status: 404 }],
  "GET /v1/storage": [readers],
  "POST /v1/snapshots": [users, { body: () => ({ entries: [] }), isQuiet: true }],
  "POST /v1/chunks": [users, { archive: true, isQuiet: true }],
  "PUT /v1/jobs/:job": [managers, { on: "job", body: () => job("olives", { priority: -1 }) }],
  "DELETE /v1/jobs/:job": [managers, { on: "job" }],
  "POST /v1/jobs/:job/cancel": [managers, { on: "job" }],
  "POST /v1/jobs/:job/cancel-tasks": [managers, { on: "job", status: 422, body: () => ({ tasks: "0" }) }],
  "POST /v1/jobs/:job/update": [managers, { on: "job", body: () => ({ priority: -1 }) }],
  "POST /v1/jobs/:job/hold": [managers, { on: "job" }],
  "POST /v1/jobs/:job/release": [managers, { on: "job" }],
  "POST /v1/jobs/:job/suspend": [managers, { on: "job" }],
  "POST /v1/jobs/:job/resume": [managers, { on: "suspended job" }],
  "POST /v1/jobs/:job/retry": [managers, { on: "cancelled job" }],
  "POST /v1/jobs/:job/kill": [managers, { on: "job", status: 409, body: () => ({ task: "main-0" }) }],
  "POST /v1/jobs/:job/scale": [managers, { on: "job", body: () => ({ replicas: 2 }) }],
  "GET /v1/tasks": [readers],
  "GET /v1/tasks/:id": [readers, { status: 404 }],
  "GET /v1/events": [readers],
  "GET /v1/watch": [readers],
  "GET /v1/owners": [readers],
  "GET /v1/summary": [readers],
  "GET /v1/usage/history": [readers],
  "GET /v1/usage": [readers],
  "GET /v1/top": [readers],
  "GET /metrics": [readers],

  "GET /v1/swarms": [readers],
  "GET /v1/swarms/:name": [readers, { on: "swarm" }],
  "GET /v1/swarms/:name/actions": [readers, { on: "swarm" }],
  "PUT /v1/swarms/:name": [managers, { on: "swarm", body: (name) => swarm(name, 1) }],
  "DELETE /v1/swarms/:name": [managers, { on: "swarm" }],
  "POST /v1/swarms/:name/scale": [managers, { on: "swarm", body: () => ({ replicas: 1 }) }],

  "GET /v1/queues": [readers],
  "GET /v1/queues/:name": [readers, { on: "lab" }],
  "PUT /v1/queues/:name": [queueAdmins, { on: "lab", body: (name) => lab(["olive", "uma", name]) }],
  "DELETE /v1/queues/:name": [admins, { on: "queue under lab" }],
  "GET /v1/clusters": [readers],
  "GET /v1/clusters/:name": [readers, { on: "local" }],
  "GET /v1/clusters/:name/schedule": [readers, { on: "local" }],
  "PUT /v1/clusters/:name": [
    admins,
    {
      on: "local",
      body: (name) => ({ ...openLocal({ state: "paused" }), metadata: { name: "local", labels: { name } } }),
    },
  ],
  "DELETE /v1/clusters/:name": [admins, { status: 404 }],
  "GET /v1/nodes": [readers],
  "GET /v1/nodes/:name": [readers, { on: "local" }],
  "GET /v1/nodes/:name/actions": [readers, { on: "local" }],
  "POST /v1/nodes/:name/label": [admins, { on: "local", body: (name) => ({ labels: { name } }) }],
  "POST /v1/nodes/:name/drain": [admins, { on: "local" }],
  "POST /v1/nodes/:name/restore": [admins, { on: "local" }],

  "GET /v1/channels": [readers],
  "GET /v1/channels/:name": [readers, { status: 404 }],
  "POST /v1/channels/:name/test": [admins, { status: 404 }],

  "GET /v1/party": [readers],
  "GET /v1/links": [readers],
  "GET /v1/links/:name": [readers, { on: "link" }],
  "PUT /v1/links/:name": [admins, { on: "link", body: named("Link", { workers: 2 }) }],
  "DELETE /v1/links/:name": [admins, { on: "link" }],
  "POST /v1/links/:name/invite": [admins],
  "POST /v1/links/join": [admins, { status: 400 }],
  "GET /v1/approvals": [admins],
  "GET /v1/approvals/:name": [admins, { status: 404 }],
  "POST /v1/approvals/:name/approve": [admins, { status: 404 }],
  "POST /v1/approvals/:name/reject": [admins, { status: 404 }],
  "GET /v1/datasets": [readers],
  "GET /v1/datasets/:name": [readers, { on: "scans" }],
  "PUT /v1/datasets/:name": [admins, { status: 201, body: dataset }],
  "DELETE /v1/datasets/:name": [admins, { on: "dataset" }],
  "GET /v1/grants": [readers],
  "GET /v1/grants/:name": [readers, { on: "grant" }],
  "PUT /v1/grants/:name": [admins, { status: 201, body: grant }],
  "DELETE /v1/grants/:name": [admins, { on: "grant" }],
};
