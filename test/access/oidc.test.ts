import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { personOf } from "../../src/api/access/oidc/claims.ts";
import { Provider } from "../../src/api/access/oidc/provider.ts";
import { oidcConfig } from "../../src/model/schemas/access-config.ts";
import { launchBrowser, whyNoBrowser } from "../harness/browser.ts";
import { browse, CLIENT, IdentityProvider } from "../harness/identity-provider.ts";
import { freePort } from "../harness/kube/ports.ts";
import { describeUnless } from "../harness/kube/suites.ts";
import { installation } from "../harness/muster.ts";
import { Person } from "../harness/terminal.ts";
import { Team } from "./team.ts";

const roles = { admin: ["platform"], user: ["vision"] };
const ADA = { email: "ada@example.com", email_verified: true, groups: ["vision", "platform"] };
const provider = new IdentityProvider();
const team = new Team(async () => {
  const listen = `127.0.0.1:${await freePort()}`;
  await provider.start(`http://${listen}/v1/oidc/callback`);
  team.muster.write("secret", `${CLIENT.secret}\n`);
  const oidc = {
    issuer: provider.issuer,
    clientId: CLIENT.id,
    clientSecretFile: "secret",
    scopes: ["email", "groups"],
    roles,
  };
  return { listen, advertise: `http://${listen}`, oidc };
});
afterAll(() => provider.stop());

/** Runs `muster login`, and is the browser that it opens. */
async function login(person: object | undefined) {
  provider.person = person;
  const laptop = installation();
  const opened = laptop.write("opened", "");
  writeFileSync(`${opened}.sh`, `#!/bin/sh\nprintf %s "$1" > ${opened}\n`, { mode: 0o700 });
  const running = laptop.spawn(["login", "--browser", team.url], { env: { BROWSER: `${opened}.sh` } });
  await expect.poll(() => readFileSync(opened, "utf8")).toContain("port=");
  const page = await browse(readFileSync(opened, "utf8"));
  return { laptop, page, ...(await running.result) };
}

test("muster login signs in through a browser, with the role of the person's groups, until logout", async () => {
  const { laptop, page, stderr } = await login(ADA);
  expect(page.text).toContain("logged in as ada@example.com");
  expect(stderr).toContain("as ada@example.com, with the role admin");
  const client = team.clientWith(JSON.parse(readFileSync(laptop.home.login, "utf8")).token);
  const { groups, expiresAt } = await client.server();
  expect([groups, Math.round((Date.parse(expiresAt) - Date.now()) / 3_600_000)]).toEqual([ADA.groups, 12]);
  await laptop.ok(["logout"]);
  await expect(client.server()).rejects.toMatchObject({ code: "Unauthorized" });
  const { items } = await team.owner.audit({ user: ADA.email });
  expect(items.map(({ action }) => action)).toEqual(["revokeToken", "redeemOidc"]);
});

test("with no browser, it shows a link and takes the code", async () => {
  provider.person = { email: "bob@example.com", groups: "vision" };
  const laptop = installation();
  for (const name of ["BROWSER", "DISPLAY", "WAYLAND_DISPLAY"]) delete laptop.env[name];
  const bob = new Person(laptop, ["login", team.url]);
  await bob.sees("Code:");
  const { text } = await browse(/http:\S+/.exec(bob.screen)[0]);
  bob.type(`${text.trim().split("\n").at(-1)}\r`);
  await bob.sees("as bob@example.com, with the role user");
  expect(await bob.outcome()).toMatchObject({ code: 0 });
});

test.each([
  [{ ...ADA, groups: ["sales"] }, "in no group that has a role here"],
  [undefined, "access_denied"],
])("a refusal reaches the command line, and the trail: %j", async (person, why) => {
  const { laptop, code, stderr } = await login(person);
  expect([code, stderr, existsSync(laptop.home.login)]).toEqual([1, expect.stringContaining(why), false]);
  const [entry] = (await team.owner.audit({ action: "finishOidc", limit: 1 })).items;
  expect(entry).toMatchObject({ outcome: "refused", detail: expect.stringContaining(why) });
});

test("the provider's answer works once, and only in the browser that asked", async () => {
  provider.person = ADA;
  const { url, cookie } = await browse(`${team.url}/v1/oidc/start`, "/v1/oidc/callback");
  const statusWith = async (headers) => (await fetch(url, { headers, redirect: "manual" })).status;
  expect([await statusWith({}), await statusWith({ cookie }), await statusWith({ cookie })]).toEqual([401, 302, 401]);
});

test("a code is no good to another login", async () => {
  provider.person = ADA;
  const { text } = await browse(`${team.url}/v1/oidc/start?challenge=${"a".repeat(43)}`);
  const input = text.trim().split("\n").at(-1);
  expect(input).toMatch(/^[0-9a-f]{32}$/);
  const result = await installation().run(["login", "--no-browser", team.url], { input });
  expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining("the code is not this login's") });
});

const settings = (more = {}) => oidcConfig.parse({ issuer: provider.issuer, clientId: "muster", roles, ...more });

test.each([
  [{ ...ADA, email_verified: "false" }, "has not been verified"],
  [{ groups: ADA.groups }, 'sent no claim "email"'],
  [{ ...ADA, email: "namespace:vision" }, "cannot be a user's name"],
  [{ ...ADA, email: "root" }, "the server's own user"],
  [{ ...ADA, groups: { platform: true } }, "in no group"],
])("the claims %j are refused", (claims, why) => {
  expect(() => personOf(claims, settings(), "root")).toThrow(why);
});

test("groups may be deep in the claims, and a default role is for those in none", () => {
  const config = settings({ userClaim: "sub", groupsClaim: "realm_access.roles", defaultRole: "viewer" });
  const person = (held) => personOf({ sub: "auth|1", realm_access: { roles: held } }, config, "root");
  expect(person(["vision", 7, "/a b"])).toEqual({ user: "auth|1", role: "user", groups: ["vision", "/a b"] });
  expect(person(undefined)).toEqual({ user: "auth|1", role: "viewer", groups: [] });
});

test("a public client needs no secret, and a provider that is down is named", async () => {
  const [own, callback] = [new IdentityProvider(), `${team.url}/v1/oidc/callback`];
  await own.start(callback);
  onTestFinished(() => own.stop());
  own.person = ADA;
  const config = settings({ issuer: own.issuer, clientId: "public", scopes: ["email"] });
  const client = new Provider(config, callback);
  const { url, checks } = await client.begin();
  const back = await browse(url, "/v1/oidc/callback");
  expect(await client.finish(back.url.search, checks)).toMatchObject({ email: ADA.email });
  own.stop();
  await expect(new Provider(config, callback).begin()).rejects.toThrow(`cannot use the provider ${own.issuer}`);
});

describeUnless(whyNoBrowser(), "the console", () => {
  test("signs in through the provider, and signing out revokes the token", async () => {
    provider.person = { email: "carol@example.com", groups: ["vision"] };
    const browser = await launchBrowser();
    onTestFinished(() => browser.close());
    const page = await browser.newPage();
    page.setDefaultTimeout(60_000);
    await page.goto(team.url);
    for (const name of ["Sign in with your organisation", "Continue"]) await page.getByRole("link", { name }).click();
    await page.getByRole("heading", { name: "Overview" }).waitFor();
    expect(page.url()).toBe(`${team.url}/console/`);
    const tokens = async () => (await team.owner.tokens({ user: "carol@example.com" })).items;
    expect(await tokens()).toMatchObject([{ role: "user", description: "signed in to the console" }]);
    await page.getByRole("button", { name: "Sign out" }).click();
    await expect.poll(tokens).toEqual([]);
  });
});
