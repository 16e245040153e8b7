import { writeFileSync } from "node:fs";
import { request } from "node:http";
import { afterAll, beforeAll, expect, test } from "vitest";
import { Tickets } from "../../src/api/console/tickets.ts";
import { Installation, installation } from "../harness/muster.ts";

const muster = new Installation();
let url: string;
beforeAll(async () => ({ url } = await muster.start()));
afterAll(() => muster.cleanup());

/** Unlike fetch, it sends whatever headers it is given. */
function send(method: string, address: string, headers = {}, body?: object) {
  return new Promise<{ status; headers; json }>((resolve, reject) => {
    const all = { ...(body && { "content-type": "application/json" }), ...headers };
    const call = request(address, { method, headers: all, agent: false }, async (answer) => {
      const text = Buffer.concat(await answer.toArray()).toString();
      resolve({ status: answer.statusCode, headers: answer.headers, json: text[0] === "{" ? JSON.parse(text) : text });
    });
    call.on("error", reject).end(body && JSON.stringify(body));
  });
}

const ticketOf = (link: string) => new URL(link).hash.replace("#ticket=", "");

async function signIn(at = muster) {
  const { url: origin } = await at.start();
  const ticket = ticketOf((await (await at.client()).ticket()).url);
  const { headers, json } = await send("POST", `${origin}/v1/session`, { origin }, { ticket });
  const [setCookie] = headers["set-cookie"];
  return { ticket, setCookie, headers: { cookie: setCookie.split(";")[0], "muster-session-key": json.key } };
}

test("muster console hands a browser a link with no token in it", async () => {
  const browser = muster.write("browser", "");
  writeFileSync(`${browser}.sh`, `#!/bin/sh\nprintf %s "$1" > ${browser}\n`, { mode: 0o700 });
  const link = await muster.ok(["console"], { env: { BROWSER: `${browser}.sh` } });
  expect(link).toBe(`${url}/console/#ticket=${ticketOf(link)}`);
  await expect.poll(async () => (await muster.spawnProgram("cat", [browser]).result).stdout).toBe(link);
  expect((await send("GET", `${url}/v1/server`, { authorization: `Bearer ${ticketOf(link)}` })).status).toBe(401);
});

test("a ticket works once, and gives a cookie that scripts and other sites cannot use", async () => {
  const { ticket, setCookie, headers } = await signIn();
  expect(setCookie).toMatch(/; HttpOnly; SameSite=Strict$/);
  expect((await send("GET", `${url}/v1/server`, headers)).status).toBe(200);
  expect((await send("POST", `${url}/v1/session`, { origin: url }, { ticket })).json.detail).toContain("used already");
});

test("a ticket expires, and works only at the address that it was made for", () => {
  let now = 0;
  const tickets = new Tickets({ now: () => now });
  const issue = (at: string) => ticketOf(tickets.issue("ada", at).url);
  expect(tickets.redeem(issue("http://127.0.0.1:1"), "http://localhost:2")).toBe("ada");
  expect(() => tickets.redeem(issue("http://127.0.0.1:1"), "http://rebound.test:1")).toThrow("is for http://127");
  expect(tickets.issue("ada", "https://a.test/muster/").url).toContain("https://a.test/muster/console/#");
  const [bobs, first] = [ticketOf(tickets.issue("bob", "https://a.test").url), issue("https://a.test")];
  for (let count = 0; count < 2000; count++) issue("https://a.test");
  expect(tickets.redeem(bobs, "https://a.test")).toBe("bob");
  expect(() => tickets.redeem(first, "https://a.test")).toThrow("expired");
  const late = issue("https://a.test");
  now = 120_000;
  expect(() => tickets.redeem(late, "https://a.test")).toThrow("expired");
});

test("a session needs both of its halves, and its own page", async () => {
  const { headers } = await signIn();
  const drain = async (given) => (await send("POST", `${url}/v1/nodes/local/restore`, given)).status;
  expect(await drain({ ...headers, origin: url })).toBe(200);
  // Another server on this host is sent the cookie.
  expect(await drain({ cookie: headers.cookie, origin: url })).toBe(401);
  expect(await drain({ ...headers, cookie: "", origin: url })).toBe(401);
  expect(await drain({ ...headers, origin: "http://127.0.0.1:1" })).toBe(401);
  expect(await drain(headers)).toBe(401);
  expect((await send("GET", `${url}/v1/jobs`, { ...headers, host: "rebound.test" })).status).toBe(401);
  const upgrade = { ...headers, connection: "upgrade", upgrade: "websocket" };
  expect((await send("GET", `${url}/v1/jobs`, upgrade)).status).toBe(401);
});

test("sessions with two servers on one host stand side by side, outlive a restart, and can be ended", async () => {
  const other = installation();
  const { url: origin } = await other.start();
  const [first, second] = [await signIn(), await signIn(other)];
  expect(first.headers.cookie.split("=")[0]).not.toBe(second.headers.cookie.split("=")[0]);
  const headers = { ...second.headers, cookie: `${first.headers.cookie}; ${second.headers.cookie}`, origin };
  await other.kill();
  await other.serve(["--listen", new URL(origin).host]);
  expect((await send("GET", `${origin}/v1/server`, headers)).status).toBe(200);
  expect((await send("DELETE", `${origin}/v1/session`, headers)).status).toBe(200);
  expect((await send("GET", `${origin}/v1/server`, headers)).status).toBe(401);
});

test("every page has a strict policy and finds its assets, and no other file is served", async () => {
  const address = `${url}/console/jobs/some.name?state=queued`;
  const { headers, json: page } = await send("GET", address);
  expect(headers["content-security-policy"]).toMatch(/default-src 'none'.*frame-ancestors 'none'.*script-src 'self';/);
  expect(headers["content-security-policy"]).not.toContain("unsafe");
  const script = new URL(/<script type="module" src="(.*?)"/.exec(page)[1], address);
  expect((await fetch(script)).headers.get("content-encoding")).toBe("gzip");
  expect((await send("GET", `${url}/console/assets/..%2F..%2Fmuster.js`)).status).toBe(404);
  expect((await fetch(url)).url).toBe(`${url}/console/`);
});

test("a download ticket stands in for the key in one GET, and only with its own session's cookie", async () => {
  const [{ headers }, other] = [await signIn(), await signIn()];
  const id = await muster.ok(["run", "-d", "--", "echo", "<html>"]);
  await muster.ok(["wait", id]);
  const ask = (given: object, path = `/v1/jobs/${id}/logs`) =>
    send("POST", `${url}/v1/downloads`, { ...given, origin: url }, { path, fileName: '../a"\r\né.log' });
  const link = async () => `${url}/v1/downloads/${(await ask(headers)).json.ticket}`;
  const { cookie } = headers;

  const used = await link();
  const answer = await send("GET", used, { cookie });
  expect([answer.status, answer.json, answer.headers["x-content-type-options"]]).toEqual([200, "<html>\n", "nosniff"]);
  const [, plain, exact] = /^attachment; filename="(.*)"; filename\*=UTF-8''(.*)$/.exec(
    answer.headers["content-disposition"],
  );
  expect([plain, decodeURIComponent(exact)]).toEqual([".._a____.log", '.._a"__é.log']);
  expect((await send("GET", used, { cookie })).json.detail).toContain("used already");

  const strangers = [
    {},
    { cookie: other.headers.cookie },
    { cookie, host: "rebound.test" },
    { cookie, origin: "http://127.0.0.1:1" },
  ];
  for (const given of strangers) expect((await send("GET", await link(), given)).status).toBe(401);
  expect((await send("DELETE", await link(), { cookie, origin: url })).status).toBe(401);
  expect((await ask(headers, "/console/")).status).toBe(400);
  expect((await ask({ cookie })).status).toBe(401);

  const late = await link();
  await send("DELETE", `${url}/v1/session`, { ...headers, origin: url });
  expect((await send("GET", late, { cookie })).status).toBe(401);
});
