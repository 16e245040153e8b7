import { beforeAll, expect, test } from "vitest";
import { SMALL } from "../../src/api/bounds/bounds.ts";
import { Wire } from "../../src/runtime/wire.ts";
import { bareApp } from "./bare-app.ts";
import { makersOf } from "./makers.ts";
import { dataset, EVERYONE, lab, MEMBERS, PEOPLE, ROUTES, STRANGERS } from "./route-table.ts";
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
const MAKERS: Record<string, (name: string, who: string) => Promise<unknown>> = {
  ...makersOf(team, olive),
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

test("the table has every route", async () => {
  const { app, routes } = await bareApp();
  await app.ready();
  expect(Object.keys(routes).sort()).toEqual(Object.keys(ROUTES).sort());
});

test("a route that declares no rule refuses even the home's owner", async () => {
  const { app } = await bareApp();
  app.get("/v1/forgotten", { config: { bounds: SMALL } }, () => "open by accident");
  const answer = await app.inject({ url: "/v1/forgotten", headers: { authorization: "Bearer own" } });
  expect([answer.statusCode, answer.json().detail]).toEqual([403, expect.stringContaining("does not say who may")]);
  expect((await app.inject({ url: "/v1/forgotten" })).statusCode).toBe(401);
});
