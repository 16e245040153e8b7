// What each person is told of somebody else's work, by every route that tells of it.
import { beforeAll, expect, test, vi } from "vitest";
import { specFor } from "../../src/control/access/visibility.ts";
import { localJob, openLocal, Team } from "./team.ts";

const team = new Team({
  clusters: [openLocal()],
  queues: [{ metadata: { name: "default" }, spec: { access: { admin: ["lee"] } } }],
});
const paths = [
  "jobs?allUsers=true",
  "tasks",
  "events",
  "swarms",
  "swarms/cameras",
  "summary",
  "clusters/local/schedule",
  "audit",
];

beforeAll(async () => {
  const { client } = await team.person("olive");
  const env = { KEY: "s3cret-variable" };
  const running = localJob("running", ["sh", "-c", "echo s3cret-'out'put; sleep 600", "s3cret-argument"]);
  Object.assign(running.spec.groups[0], { env });
  const template = { command: ["s3cret-member"], env, ready: { command: ["s3cret-probe"] }, resources: { cpu: 0.1 } };
  const swarm = { clusters: ["local"], items: ["s3cret-item"], template };
  const [made, failed] = await client.submit([running, localJob("failed", ["s3cret-program"])]);
  await client.apply([{ kind: "Swarm", metadata: { name: "cameras" }, spec: swarm }]);
  await client.wait("failed");
  await client.logs("running", { follow: true }).next();
  await client.exec("running", { command: ["true", "s3cret-exec"] });
  const hasFailed = async () => (await client.get("swarms", "cameras")).status.message.includes("s3cret-member");
  await vi.waitUntil(hasFailed, { timeout: 60_000 });
  for (const { metadata } of [made, failed]) {
    const [task] = (await client.list("tasks", { job: metadata.id })).items;
    paths.push(
      ...["", "/explain", "/graph", "/logs"].map((end) => `jobs/${metadata.id}${end}`),
      `tasks/${task.metadata.id}`,
    );
  }
  paths.push("jobs/cameras", "jobs/cameras/explain");
});

async function secretsTold(user: string, role: string) {
  const { secret, client } = await team.person(user, { role });
  const told = await Promise.all(paths.map(async (path) => (await team.get(`/v1/${path}`, secret)).text()));
  const [newest] = (await client.list("events", { limit: 1 })).items;
  for await (const event of client.watch({ cursor: 0 })) {
    told.push(JSON.stringify(event));
    if (event.id >= newest.id) break;
  }
  return [...new Set(told.join().match(/(?<=s3cret-)\w+/g))].sort().join(" ");
}

test.each([
  ["olive", "user", "argument exec item member output probe program variable"],
  ["ada", "admin", "argument exec item member output probe program"],
  ["lee", "user", "argument exec item member output probe program"],
  ["uma", "user", ""],
  ["vic", "viewer", ""],
])("%s, as %s, is told: %s", async (user, role, secrets) => {
  expect(await secretsTold(user, role)).toBe(secrets);
});

test("the audit trail holds none of it", async () => {
  const trail = JSON.stringify(await team.owner.audit({ user: "olive" }));
  expect(trail).toMatch(/"exec".*"apply".*"submitJobs"/);
  expect(trail).not.toContain("s3cret");
});

test("others still see whose work it is, and why it waits", async () => {
  const big = localJob("big");
  big.spec.groups[0].resources.cpu = 8;
  const [{ metadata }] = await (await team.person("olive")).client.submit([big]);
  const { client } = await team.person("vic", { role: "viewer" });
  await expect
    .poll(() => client.explain(metadata.id))
    .toMatchObject({ message: expect.stringContaining("needs 8 cpu") });
  expect(await client.get("jobs", metadata.id)).toMatchObject({
    metadata: { owner: "olive" },
    spec: { groups: [{ command: ["(hidden)"], resources: { cpu: "8" } }] },
  });
});

test("an object's spec and annotations, and a pod's template, are its owner's alone", () => {
  const metadata = { name: "a", annotations: { "last-applied": "s3cret" } };
  const object = { apiVersion: "batch/v1", kind: "Job", metadata, spec: { key: "s3cret" }, data: "s3cret" };
  const spec = { object, groups: [{ podTemplate: { spec: { key: "s3cret" } } }] };
  expect(specFor("owner", spec)).toEqual(spec);
  expect(JSON.stringify(specFor("manager", spec))).not.toContain("s3cret");
});
