import { subscribe, unsubscribe } from "node:diagnostics_channel";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { createApp } from "../../src/api/app.ts";
import { SMALL } from "../../src/api/bounds/bounds.ts";
import { serverConfig } from "../../src/model/schemas/config.ts";
import { Wire } from "../../src/runtime/wire.ts";
import { rig } from "../control/rig.ts";
import { dataset, EVERYONE, grant, job, lab, MEMBERS, PEOPLE, ROUTES, STRANGERS, swarm } from "./route-table.ts";
import { openLocal, Team } from "./team.ts";

const team = new Team({
  party: "a",
  clusters: [openLocal({ state: "paused" })],
  queues: [lab()],
  rateLimits: { failedSignInsPerMinute: 0 },
});
const tokens: Record<string, string> = { "wrong token": "muster_wrong" };
let count = 0;

beforeAll(async () => {
  for (const [who, { user, ...terms }] of Object.entries(PEOPLE)) tokens[who] = (await team.person(user, terms)).secret;
  const former = await team.person("ada", { role: "admin" });
  await team.owner.revokeToken(former.id);
  Object.assign(tokens, { "revoked token": former.secret, "home's owner": team.muster.server().token });
  await team.owner.apply([dataset("scans")]);
});

const olive = () => team.clientWith(tokens["job's owner"]);
const newJob = async () => (await olive().submit([job("olives")]))[0].metadata.id;
const MAKERS: Record<string, (name: string, who: string) => Promise<unknown>> = {
  job: newJob,
  "suspended job": async () => (await olive().suspend(await newJob())).metadata.id,
  "cancelled job": async () => (await olive().cancel(await newJob())).metadata.id,
  swarm: (name) => olive().apply([swarm(name)]),
  "queue under lab": (name) =>
    team.owner.apply([{ kind: "Queue", metadata: { name: `lab.${name}` } }]).then(() => `lab.${name}`),
  link: (name) => team.owner.invite(name),
  dataset: (name) => team.owner.apply([dataset(name)]),
  grant: (name) => team.owner.apply([grant(name)]),
  "own token": async (_, who) => STRANGERS.includes(who) || (await team.clientWith(tokens[who]).createToken()).id,
};

async function call(route: string, who: string): Promise<number> {
  const [, { on, body, upgrades, archive, query = "" } = {}] = ROUTES[route];
  const [method, path] = route.split(" ");
  const name = `n${++count}`;
  const made = await (MAKERS[on] ? MAKERS[on](name, who) : on);
  const url = new URL(team.url + path.replace(/:\w+|\*/, typeof made === "string" ? made : name) + query);
  const headers = { ...(tokens[who] && { authorization: `Bearer ${tokens[who]}` }) };
  if (upgrades) {
    const answer = await Wire.dial(url, { headers });
    return answer instanceof Wire ? (answer.hangUp() ?? 101) : answer.status;
  }
  const json = body && {
    headers: { ...headers, "content-type": "application/json" },
    body: JSON.stringify(body(name)),
  };
  const tar = archive && { headers: { ...headers, "content-type": "application/x-tar" }, body: Buffer.alloc(1024) };
  const answer = await fetch(url, { method, headers, redirect: "manual", ...json, ...tar });
  await answer.body?.cancel();
  return answer.status;
}

test.each(Object.keys(ROUTES))("%s lets in those who may, and audits changes and refusals", async (route) => {
  const [allowed, { status = 200, isQuiet = route.startsWith("GET") } = {}] = ROUTES[route];
  const [method, path] = route.split(" ");
  const action = (await operations())[path.replace(/:(\w+)/, "{$1}")]?.[method.toLowerCase()].operationId;
  const [seen, expected] = [{}, {}];
  for (const who of EVERYONE) {
    const [last] = (await team.owner.audit({ action, limit: 1 })).items;
    const answered = await call(route, who);
    const entries = (await team.owner.audit({ action, limit: 5 })).items.filter(({ id }) => id > (last?.id ?? 0));
    seen[who] = [answered, ...entries.map(({ outcome, user }) => `${outcome} ${user}`)];

    const user = who === "home's owner" ? (await team.owner.server()).user : PEOPLE[who]?.user;
    if (allowed.includes(who)) expected[who] = status < 300 && !isQuiet ? [status, `done ${user}`] : [status];
    else if (allowed === MEMBERS || who === "nobody") expected[who] = [401];
    else expected[who] = [user ? 403 : 401, `refused ${user}`];
  }
  expect(seen).toEqual(expected);
});

let described: Promise<object>;
function operations() {
  described ??= fetch(`${team.url}/openapi.json`).then(async (answer) => (await answer.json()).paths);
  return described;
}

/** The API in this process, with every route that it has registered, those that its description hides too. */
async function bareApp() {
  const routes: string[] = [];
  const collect = ({ fastify }) =>
    fastify.addHook("onRoute", ({ method, url }) => routes.push(...[method].flat().map((each) => `${each} ${url}`)));
  subscribe("fastify.initialization", collect);
  const { control } = await rig(1);
  const app = await createApp({ ...serverConfig.parse({}), control, federation: {}, token: "own", user: "root" });
  unsubscribe("fastify.initialization", collect);
  onTestFinished(() => app.close());
  return { app, routes };
}

test("the table has every route", async () => {
  const { app, routes } = await bareApp();
  await app.ready();
  expect(routes.toSorted()).toEqual(Object.keys(ROUTES).sort());
});

test("a route that declares no rule refuses even the home's owner", async () => {
  const { app } = await bareApp();
  app.get("/v1/forgotten", { config: { bounds: SMALL } }, () => "open by accident");
  const answer = await app.inject({ url: "/v1/forgotten", headers: { authorization: "Bearer own" } });
  expect([answer.statusCode, answer.json().detail]).toEqual([403, expect.stringContaining("does not say who may")]);
  expect((await app.inject({ url: "/v1/forgotten" })).statusCode).toBe(401);
});
