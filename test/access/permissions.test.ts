// Who may do what to which object, on the real control loop.
import { describe, expect, test } from "vitest";
import { validateManifest } from "../../src/model/schemas/manifest.ts";
import { ADA, job, type Rig, rig } from "../control/rig.ts";
import { swarm, swarmRig } from "../control/swarms/workers.ts";

const person = (user: string, ...groups: string[]) => ({ user, groups, isAdmin: false, onOwnMachine: false });
const [BOB, EVE, LEE] = [person("bob", "vision"), person("eve"), person("lee", "leads")];
const image = { image: "trainer" };
const hostPath = { ...image, podTemplate: { spec: { volumes: [{ name: "root", hostPath: { path: "/" } }] } } };
const queue = (name: string, spec = {}, labels?) => ({ kind: "Queue", metadata: { name, labels }, spec });
const east = (openToUsers: boolean) => ({
  kind: "Cluster",
  metadata: { name: "east" },
  spec: { executor: "simulated", openToUsers },
});

function apply(muster: Rig, actor, ...manifests: object[]) {
  const items = manifests.map((each) => ({ manifest: validateManifest(each), path: [] }));
  return muster.settled(muster.control.commands.apply(actor, { items }));
}

async function submit(muster: Rig, actor, fields = {}, name = "train") {
  return (await muster.submitAll([job(name, { group: image, ...fields })], actor))[0].metadata.id;
}

describe("a queue", () => {
  test("takes work from those in the nearest submit list, and from its admins", async () => {
    const muster = await swarmRig(8);
    await muster.queue("lab", { access: { submit: ["group:vision"], admin: ["group:leads"] } });
    await muster.queue("lab.inner", { access: { namespaces: ["a"] } });
    await muster.queue("lab.guests", { access: { submit: ["eve", "vision"] }, aliases: ["guests"] });
    const admitted = async (name: string) => {
      const tries = [ADA, BOB, EVE, LEE].map((actor) =>
        submit(muster, actor, { queue: name }).then(
          () => actor.user,
          ({ code }) => code,
        ),
      );
      return (await Promise.all(tries)).join(" ");
    };
    expect(await admitted("default")).toBe("ada bob eve lee");
    expect(await admitted("lab.inner")).toBe("ada bob Forbidden lee");
    expect(await admitted("guests")).toBe("ada Forbidden eve lee");
    await expect(apply(muster, EVE, swarm({ queue: "lab", template: image }))).rejects.toThrow(
      "eve may not submit to queue lab, which is for group:vision",
    );
    expect(muster.control.reads.managedQueues(LEE)).toEqual(["lab", "lab.guests", "lab.inner"]);
  });

  test("lets its admins say who submits, and nothing else", async () => {
    const muster = await rig(1);
    const [access, max] = [{ admin: ["group:leads"] }, { cpu: 1 }];
    await muster.queue("lab", { access, max });
    await apply(muster, LEE, queue("lab", { max, access: { ...access, submit: ["bob"] } }));
    await expect(submit(muster, EVE, { queue: "lab" })).rejects.toMatchObject({ code: "Forbidden" });
    const refused = {
      max: queue("lab", { access }),
      allow: queue("lab", { access, max, allow: ["privileged"] }),
      namespace: queue("lab", { access, max, namespace: "kube-system" }),
      aliases: queue("lab", { access, max, aliases: ["default/default"] }),
      maxPriority: queue("lab", { access, max, maxPriority: 9 }),
      "access.admin": queue("lab", { max, access: { admin: ["lee"] } }),
      "access.namespaces": queue("lab", { max, access: { ...access, namespaces: ["a"] } }),
      labels: queue("lab", { access, max }, { a: "b" }),
      "make a queue": queue("lab.mine"),
      "change queue default": queue("default"),
      "write a Cluster": east(true),
    };
    for (const [words, manifest] of Object.entries(refused)) {
      await expect(apply(muster, LEE, manifest)).rejects.toMatchObject({
        code: "Forbidden",
        message: expect.stringContaining(words),
      });
    }
  });

  test("caps the priority of all but admins, by every path", async () => {
    const muster = await swarmRig(8);
    const over = "priority 1 needs an admin; the maxPriority of queue default is 0";
    await expect(submit(muster, BOB, { priority: 1 })).rejects.toThrow(over);
    await expect(apply(muster, BOB, swarm({ priority: 1, template: image }))).rejects.toThrow(over);
    const id = await submit(muster, BOB);
    const at = (priority: number) => job("train", { group: image, priority });
    await expect(apply(muster, BOB, at(1))).rejects.toThrow(over);
    await muster.control.commands.update(ADA, id, validateManifest(at(9)));
    await apply(muster, BOB, at(1));
    await muster.finish("train", { exitCode: 1 });
    await expect(muster.control.commands.retry(BOB, id)).rejects.toThrow(over);

    await muster.queue("lab", { maxPriority: 5 });
    await muster.queue("lab.inner");
    await submit(muster, BOB, { queue: "lab.inner", priority: 5 });
    await expect(submit(muster, BOB, { queue: "lab.inner", priority: 6 })).rejects.toThrow("is 5");
  });

  test("lets its admins stop work that has powers which they lack, but not drive it", async () => {
    const muster = await rig(4);
    const { commands } = muster.control;
    await muster.queue("default", { access: { admin: ["lee"] } });
    const id = await submit(muster, ADA, { group: hostPath, minReplicas: 1, replicas: 2 });
    const sameName = { ...ADA, isAdmin: false };
    await expect(commands.exec(sameName, id, {})).rejects.toThrow("hostPath");
    await expect(commands.scaleJob(LEE, id, { replicas: 3 })).rejects.toThrow("hostPath");
    await muster.settled(commands.scaleJob(LEE, id, { replicas: 1 }));
    await muster.settled(commands.suspend(LEE, id));
    await expect(commands.resume(LEE, id)).rejects.toThrow("hostPath");
    await muster.settled(commands.cancel(LEE, id, false));
    await expect(commands.retry(LEE, id)).rejects.toThrow("hostPath");
  });
});

describe("a cluster of processes", () => {
  const asProcess = { clusters: ["east"], group: {} };
  const closed = { code: "Forbidden", message: expect.stringContaining("only admins may use east") };

  test("takes no job or swarm of a user until it is opened", async () => {
    const muster = await swarmRig(4);
    await muster.apply(east(false));
    await expect(submit(muster, BOB, asProcess)).rejects.toMatchObject(closed);
    await expect(submit(muster, BOB, { group: {} })).rejects.toMatchObject(closed);
    await expect(submit(muster, person("namespace:a"), asProcess)).rejects.toMatchObject(closed);
    await expect(apply(muster, BOB, job("train", asProcess))).rejects.toMatchObject(closed);
    await expect(apply(muster, BOB, swarm({ clusters: ["east"] }))).rejects.toMatchObject(closed);
    await apply(muster, BOB, swarm({ template: image }));
    await expect(apply(muster, BOB, swarm({ clusters: ["east"] }))).rejects.toMatchObject(closed);
    await muster.apply(east(true));
    await submit(muster, BOB, asProcess);
    expect(muster.running("train")).toHaveLength(1);
  });

  test("that is closed again starts nothing more of theirs, and lets them into nothing", async () => {
    const muster = await rig(1);
    const { commands } = muster.control;
    const first = await submit(muster, BOB, asProcess, "first");
    await submit(muster, BOB, asProcess, "queued");
    await submit(muster, BOB, { ...asProcess, after: [{ job: "first", condition: "finished" }] }, "after");
    await muster.apply(east(false));
    await expect(commands.exec(BOB, first, {})).rejects.toMatchObject(closed);
    await muster.finish("first", { exitCode: 1 });
    await expect(commands.retry(BOB, first)).rejects.toMatchObject(closed);
    expect(muster.cluster.running).toEqual([]);
    await muster.restart();
    expect(muster.cluster.running).toEqual([]);
  });

  test("is not reached by retrying a job that an admin's waited for, or by feeding an admin's swarm", async () => {
    const muster = await swarmRig(4);
    await muster.apply(east(false), queue("default", { access: { admin: ["lee"] } }));
    const id = await submit(muster, BOB);
    await submit(muster, ADA, { ...asProcess, after: [id] }, "publish");
    await muster.finish("train", { exitCode: 1 });
    await expect(muster.control.commands.retry(LEE, id)).rejects.toMatchObject(closed);
    const again = await muster.settled(muster.control.commands.retry(BOB, id));
    expect(again.map(({ metadata }) => metadata.name)).toEqual(["train"]);

    await muster.apply(swarm());
    await expect(apply(muster, LEE, swarm({ items: ["mine"] }))).rejects.toMatchObject(closed);
    await expect(muster.control.commands.scaleSwarm(LEE, "cameras", 2)).rejects.toMatchObject(closed);
    await muster.settled(muster.control.commands.scaleSwarm(LEE, "cameras", 0));
  });
});

test("a swarm as its manager sees it cannot be applied over its variables", async () => {
  const muster = await swarmRig(4);
  await apply(muster, BOB, swarm({ template: { ...image, env: { KEY: "secret" } } }));
  await expect(muster.apply(await muster.control.reads.swarm(ADA, "cameras"))).rejects.toThrow(
    "apply its own manifest",
  );
});

describe("the audit trail", () => {
  const via = (actor, action: string) => ({ ...actor, via: { action } });
  const trail = async (muster: Rig, query = {}) =>
    (await muster.control.audit.read(ADA, { limit: 100, ...query })).items;

  test("is stored with its change or not at all, and names fields but no values", async () => {
    const muster = await rig(1);
    await muster.queue("lab-1");
    await apply(muster, via(ADA, "apply"), queue("lab-1", { max: { cpu: 777 } }), queue("default"));
    await muster.database.schema.alterTable("audit").renameTo("away").execute();
    await expect(submit(muster, via(BOB, "submitJobs"))).rejects.toThrow("cannot write");
    await muster.database.schema.alterTable("away").renameTo("audit").execute();
    await muster.restart();
    expect((await muster.control.reads.jobs(BOB, { limit: 9 })).items).toEqual([]);

    const id = await submit(muster, via(BOB, "submitJobs"));
    await muster.settled(muster.control.commands.deleteJob(via(BOB, "deleteJob"), id, true));
    await muster.restart();
    expect(await trail(muster)).toMatchObject([
      { id: 3, user: "bob", action: "deleteJob", objects: [`Job/${id}`] },
      { id: 2, user: "bob", action: "submitJobs", objects: [`Job/${id}`] },
      { id: 1, user: "ada", detail: "updated Queue/lab-1 (max); updated Queue/default" },
    ]);
    expect(await trail(muster, { object: "queue/lab-1" })).toHaveLength(1);
    for (const object of ["queue/lab_1", "queue/lab", "%"]) expect(await trail(muster, { object })).toEqual([]);
  });

  test("is kept for as long as auditRetention says, and tokens for as long as they last", async () => {
    const muster = await rig(1);
    muster.auditRetentionMs = 3_600_000;
    await muster.restart();
    const create = (ttl: string) => muster.control.tokens.create(via(ADA, "createToken"), { user: "bob", ttl });
    const [, long, revoked] = [await create("1h"), await create("9h"), await create("9h")];
    await muster.clock.advance(2 * 3_600_000);
    await muster.control.tokens.revoke(via(ADA, "revokeToken"), revoked.id);
    await muster.restart();
    expect(await trail(muster)).toMatchObject([{ id: 4, action: "revokeToken" }]);
    expect(muster.control.tokens.list(BOB, { limit: 9 }).items.map(({ id }) => id)).toEqual([long.id]);
  });
});
