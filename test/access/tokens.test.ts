import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { installation } from "../harness/muster.ts";
import { localJob, openLocal, Team } from "./team.ts";

const team = new Team({ clusters: [openLocal()] });

test("the home's owner makes the first admin, who makes a user, and all of it is audited", async () => {
  const { muster, url } = team;
  const secret = await muster.ok(["token", "create", "--user=ada", "--role=admin", "--ttl=365d"]);
  const ada = installation();
  expect((await ada.run(["login", url], { input: secret })).stderr).toContain("as ada, with the role admin");
  const bobs = await ada.ok(["token", "create", "--user=bob", "--group=vision", "--description=for \x1b[2J"]);
  const bob = team.clientWith(bobs);
  expect(await bob.server()).toMatchObject({ user: "bob", role: "user", groups: ["vision"], manages: [] });
  expect(await ada.ok(["token", "list"])).toMatch(/ada +admin.*\n.*bob +user +vision .* for \\u001b\[2J/);
  expect((await bob.tokens()).items.map(({ user }) => user)).toEqual(["bob"]);

  await expect(bob.drainNode("local")).rejects.toMatchObject({ code: "Forbidden" });
  expect(await ada.ok(["token", "revoke", "--user=bob"])).toMatch(/^token \w+ of bob revoked$/);
  await expect(bob.server()).rejects.toMatchObject({ code: "Unauthorized" });
  expect((await ada.ok(["audit", "--limit=4"])).split("\n").slice(1)).toEqual([
    expect.stringMatching(/ - +- +127.0.0.1 +getServer +refused .*not valid here/),
    expect.stringMatching(/ada .* revokeToken +done +Token\/\w+ +of bob/),
    expect.stringMatching(/bob .* drainNode +refused .*needs the role admin/),
    expect.stringMatching(/ada .* createToken +done .*for bob as user until .*, in vision/),
  ]);

  await expect(team.owner.audit({ action: "cancel" })).rejects.toThrow(/unknown action "cancel".*cancelJob/);
  await expect(team.owner.audit({ object: "vision" })).rejects.toThrow("write KIND/NAME");
  expect((await team.owner.audit({ action: "cancelJob" })).items).toEqual([]);

  await team.get(`/v1/tokens/${secret}?code=${secret}`, bobs);
  await team.owner.audit();
  const files = readdirSync(muster.home.dir, { withFileTypes: true }).filter((entry) => entry.isFile());
  const stored = files.map(({ name }) => readFileSync(join(muster.home.dir, name), "latin1")).join();
  expect([stored.includes("for bob as user"), stored.includes(secret), stored.includes(bobs)]).toEqual([
    true,
    false,
    false,
  ]);
});

test.each([
  [{ user: "ada" }, "only an admin may make a token for someone else"],
  [{ role: "admin" }, "role user may not make one with admin"],
  [{ groups: ["vision", "leads"] }, 'not in the group "leads"'],
  [{ ttl: "2h" }, "cannot outlive the one that makes it"],
])("a user's token cannot make one with %j", async (terms, message) => {
  const { client } = await team.person("bob", { groups: ["vision"], ttl: "1h" });
  await expect(client.createToken(terms)).rejects.toMatchObject({
    code: "Forbidden",
    message: expect.stringContaining(message),
  });
});

test.each(["namespace:vision", "party:b", "group:leads", "", "two words", "аda", "ada\n"])(
  "nobody can be called %j",
  (user) => expect(team.owner.createToken({ user })).rejects.toMatchObject({ code: "Invalid" }),
);

test("a token ends with the one that made it, and a weaker one cannot revoke a stronger", async () => {
  const carol = await team.person("carol", { groups: ["vision"], ttl: "1h" });
  const child = await carol.client.createToken({ role: "viewer" });
  const viewer = team.clientWith(child.secret);
  const grandchild = await viewer.createToken();
  const { expiresAt } = await carol.client.server();
  expect(grandchild).toMatchObject({ user: "carol", role: "viewer", groups: ["vision"], parent: child.id, expiresAt });
  await expect(viewer.revokeToken(carol.id)).rejects.toMatchObject({ code: "Forbidden" });
  await expect((await team.person("eve")).client.revokeToken(carol.id)).rejects.toMatchObject({ code: "NotFound" });

  const other = await team.person("carol");
  const { items } = JSON.parse(
    await team.muster.ok(["token", "revoke", "--user=carol", "--output=json"], { env: carol.env }),
  );
  expect(items.map(({ id }) => id).sort()).toEqual([carol.id, child.id, grandchild.id, other.id].sort());
  await expect(team.clientWith(grandchild.secret).server()).rejects.toMatchObject({ code: "Unauthorized" });
});

test("revoking ends that token's watch, log, terminal and session, and nobody else's", async () => {
  const [dan, again] = [await team.person("dan"), await team.person("dan")];
  const [{ metadata }] = await dan.client.submit([localJob("long", ["sh", "-c", "echo up; sleep 600"])]);
  const session = await team.session(dan.secret);
  const [logs, kept] = [dan, again].map(({ client }) => client.logs(metadata.id, { follow: true }));
  await Promise.all([logs.next(), kept.next()]);
  const output = vi.fn();
  const streams = [
    dan.client.exec(metadata.id, { command: ["sh", "-c", "echo in; sleep 600"], output }),
    logs.next(),
    (await team.get("/v1/watch", dan.secret)).text(),
    (await fetch(`${team.url}/v1/watch`, { headers: session })).text(),
  ];
  const ended = Promise.allSettled(streams);
  await expect.poll(() => output).toHaveBeenCalled();

  await team.owner.revokeToken(dan.id);
  expect((await ended).map(({ status }) => status)).toEqual(Array(4).fill("rejected"));
  expect((await fetch(`${team.url}/v1/server`, { headers: session })).status).toBe(401);
  expect((await again.client.cancel(metadata.id)).status.state).toMatch(/^Kill/);
  expect(await kept.next()).toMatchObject({ done: true });
});

test("expiry ends a watch, and so does signing out", async () => {
  const headers = await team.session((await team.person("fay")).secret);
  const watch = expect((await fetch(`${team.url}/v1/watch`, { headers })).text()).rejects.toThrow();
  expect((await fetch(`${team.url}/v1/session`, { method: "DELETE", headers })).status).toBe(200);
  await watch;

  const { client } = await team.person("fay", { ttl: "2s" });
  const events = client.watch({ kind: "Grant" });
  await expect(events.next()).rejects.toMatchObject({ code: "Unauthorized" });
});

test("only the home's owner passes a directory and an environment", async () => {
  const caller = { workingDir: team.muster.dir, env: { PASSED: "yes" } };
  const { user } = await team.owner.server();
  const outputs = [];
  for (const client of [team.owner, (await team.person(user, { role: "admin" })).client]) {
    const [{ metadata }] = await client.submit([localJob("where", ["sh", "-c", 'echo "$PASSED $PWD"'])], { caller });
    await client.wait(metadata.id);
    outputs.push(Buffer.from((await client.logs(metadata.id).next()).value.data).toString());
  }
  expect(outputs[0]).toBe(`yes ${team.muster.dir}\n`);
  expect(outputs[1]).toMatch(/^ \//);
  expect(outputs[1]).not.toContain(team.muster.dir);
});

test("a log that is being followed ends for whoever stops being its queue's admin", async () => {
  const lab = (admin: string[]) => ({ kind: "Queue", metadata: { name: "lab" }, spec: { access: { admin } } });
  const go = team.muster.write("go-lab", "");
  const script = `echo before; until [ -s ${go} ]; do sleep 0.02; done; echo after`;
  const [, { object }] = await team.owner.apply([
    lab(["lee"]),
    localJob("talks", ["sh", "-c", script], { queue: "lab" }),
  ]);
  const following = team.muster.spawn(["logs", "--follow", object.metadata.id], {
    env: (await team.person("lee")).env,
  });
  await expect.poll(() => following.stdout).toBe("before\n");
  await team.owner.apply([lab([])]);
  team.muster.write("go-lab", "now");
  expect(await following.result).toMatchObject({
    code: 1,
    stdout: "before\n",
    stderr: expect.stringContaining("read its logs"),
  });
});
