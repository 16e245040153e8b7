import { describe, expect, test } from "vitest";
import { readManifests } from "../../../src/formats/manifests.ts";
import { ADA, job } from "../rig.ts";
import { cameras, swarm, swarmRig } from "./workers.ts";

const commands = ({ workers }) => workers.members.map(({ task }) => task.command[0]);
const probed = (command: string, more = {}) => ({ command: [command], ready: { command: ["true"] }, ...more });

describe("a new template", () => {
  test.each(["restart", "live"])("rolls one member at a time, with handover: %s", async (handover) => {
    const muster = await swarmRig(3);
    const fields = { replicas: 3, handover, items: cameras(6) };
    await muster.apply(swarm(fields));
    await muster.live(1);
    await muster.apply(swarm({ ...fields, template: { command: ["v2"] } }));
    const seen = new Set();
    for (let second = 0; second < 10; second++) {
      await muster.converse();
      seen.add(commands(muster).join());
      await muster.clock.advance(1000);
    }
    expect([...seen]).toEqual(["v1,v1,v2", "v1,v2,v2", "v2,v2,v2"]);
    expect(await muster.swarm()).toMatchObject({ state: "Ready", updatedReplicas: 3 });
    expect(muster.loads).toEqual([2, 2, 2]);
  });

  test("halts if a new member is not ready; the others keep theirs through restarts, and going back mends it", async () => {
    const muster = await swarmRig(8);
    const version = (command: string, cpu = 1) =>
      swarm({ replicas: 3, template: probed(command, { resources: { cpu } }) });
    muster.workers.passes = ({ command }) => command[0] !== "bad";
    await muster.apply(version("v1"));
    await muster.apply(version("bad", 2));
    await muster.clock.advance(59_000);
    expect(await muster.swarm()).toMatchObject({ state: "Changing", reason: "Rolling" });
    await muster.clock.advance(1000);
    await muster.restart();
    expect(await muster.swarm()).toMatchObject({
      state: "Halted",
      reason: "RolloutHalted",
      message:
        "the new member-2 was not ready within 1m (it has not passed its ready probe); the other members stay as they are",
    });
    await muster.act("kill", "cameras", "member-0");
    await muster.clock.advance(1000);
    expect([commands(muster), muster.used()]).toEqual([["v1", "v1", "bad"], { cpu: "4" }]);

    await muster.apply(version("v1"));
    await muster.clock.advance(2000);
    expect(muster.workers.members.map(({ task }) => task.attempt)).toEqual([2, 1, 3]);
    expect([(await muster.swarm()).state, muster.used()]).toEqual(["Ready", { cpu: "3" }]);
  });

  test("halts if a new member with no probe keeps exiting", async () => {
    const muster = await swarmRig(3);
    await muster.apply(swarm({ replicas: 3 }));
    await muster.apply(swarm({ replicas: 3, template: { command: ["bad"] } }));
    for (let second = 0; second < 20; second++) {
      const worker = muster.workers.member(2);
      if (worker) muster.workers.end(worker.task.id, { exitCode: 1 });
      await muster.clock.advance(1000);
      expect((await muster.swarm()).message).toContain("the new member-2 failed: exited with code 1");
    }
    expect(commands(muster).slice(0, 2)).toEqual(["v1", "v1"]);
  });

  test("reaches the members that run even if others lack room", async () => {
    const muster = await swarmRig(2);
    await muster.apply(swarm({ replicas: 4 }));
    await muster.apply(swarm({ replicas: 4, template: { command: ["v2"] } }));
    await muster.clock.advance(10_000);
    expect(commands(muster)).toEqual(["v2", "v2"]);
  });
});

describe("members", () => {
  test("restart with a backoff that doubles, and that a steady run resets", async () => {
    const muster = await swarmRig(1);
    await muster.apply(swarm());
    const downtime = async () => {
      muster.workers.end(muster.workers.member(0).task.id);
      let seconds = 0;
      for (; !muster.workers.member(0); seconds++) await muster.clock.advance(1000);
      return seconds;
    };
    expect([await downtime(), await downtime(), await downtime()]).toEqual([1, 2, 4]);
    await muster.clock.advance(60_000);
    expect(await downtime()).toBe(1);
    expect((await muster.swarm()).members[0].restarts).toBe(4);
  });

  test("are held to their queue's max, say so, and are not listed as jobs", async () => {
    const muster = await swarmRig(8);
    await muster.queue("team", { max: { cpu: 2 }, defaultTimeLimit: "1m" });
    await muster.apply(swarm({ queue: "team", replicas: 3, items: cameras(4) }));
    await muster.clock.advance(120_000);
    const { members, reason } = await muster.swarm();
    expect([reason, muster.loads, muster.used("team")]).toEqual(["QueueLimit", [2, 2], { cpu: "2" }]);
    expect(members).toMatchObject([
      { restarts: 0 },
      {},
      { state: "Waiting", message: expect.stringContaining("max 2") },
    ]);
    expect((await muster.control.reads.jobs(ADA, { limit: 10 })).items).toEqual([]);
    await expect(muster.act("cancel", "cameras", false)).rejects.toThrow("cameras is a swarm, not a job");
    await expect(muster.control.commands.deleteQueue(ADA, "team", false)).rejects.toThrow("queue team has 1 swarm");
  });

  test("are preempted, hand their items on, and come back", async () => {
    const muster = await swarmRig(3);
    await muster.apply(swarm({ replicas: 3, items: cameras(6), handover: "live" }));
    await muster.converse();
    await muster.submit("urgent", { priority: 1, preemptOwn: true });
    await muster.converse();
    expect([await muster.states("urgent"), muster.loads]).toEqual([["Running"], [3, 3]]);
    expect(await muster.swarm()).toMatchObject({ reason: "Preempted" });
    await muster.finish("urgent");
    await muster.converse();
    expect(muster.loads).toEqual([2, 2, 2]);
  });
});

describe("after", () => {
  test.each([["cameras"], [{ swarm: "cameras" }], [{ job: "cameras", condition: "ready" }]])(
    "%j makes a job and a swarm wait until the swarm is ready",
    async (entry) => {
      const muster = await swarmRig(8);
      muster.workers.passes = () => false;
      const after = [entry];
      await muster.apply(job("load", { after }), swarm({ name: "front", after }), swarm({ template: probed("v1") }));
      await muster.restart();
      const why = { reason: "Dependency", message: "waits for swarm/cameras to be ready" };
      expect([await muster.status("load"), await muster.swarm("front")]).toMatchObject([why, why]);
      muster.workers.setReady(muster.workers.member(0), true);
      await muster.clock.advance();
      await muster.submit("late", { after });
      expect([await muster.states("load", "late"), (await muster.swarm("front")).state]).toEqual([
        ["Running", "Running"],
        "Ready",
      ]);
    },
  );

  test("says so when what is waited for can no longer come", async () => {
    const muster = await swarmRig(8);
    await muster.apply(job("prepare"), swarm({ after: ["prepare"] }), job("load", { after: ["cameras"] }));
    await muster.finish("prepare", { exitCode: 1 });
    expect(await muster.swarm()).toMatchObject({ state: "Waiting", reason: "DependencyUnmet" });
    await muster.settled(muster.control.commands.deleteSwarm(ADA, "cameras", false));
    expect(await muster.status("load")).toMatchObject({
      state: "Skipped",
      message: expect.stringContaining("deleted"),
    });
  });
});

describe("odd input", () => {
  test("spare members hold nothing, and with none the items wait", async () => {
    const muster = await swarmRig(8);
    await muster.apply(swarm({ replicas: 3, items: cameras(2) }));
    expect(muster.loads).toEqual([1, 1, 0]);
    expect((await muster.swarm()).message).toBe("3 of 3 members ready, holding 2 items; 1 spare");
    await muster.scale(0);
    expect(await muster.swarm()).toMatchObject({
      state: "Idle",
      message: "it has no members, so nobody holds its 2 items",
    });
    expect(muster.used()).toEqual({});
    await muster.scale(1);
    expect(muster.loads).toEqual([2]);
  });

  test("text that looks like a number stays as it was written", async () => {
    const text = `{kind: Swarm, metadata: {name: cameras}, spec: {items: [007, 1.10, 1.1, 1e3, 12345678901234567890],
      template: {command: [sleep, 010], env: {V: 3.10}, ports: [80], ready: {command: [test, 1.0]}}}}`;
    const [{ value }] = readManifests([{ name: "swarm.yaml", bytes: Buffer.from(text) }]);
    const [{ object }] = await (await swarmRig(1)).apply(value);
    expect(object.spec).toMatchObject({
      items: ["007", "1.10", "1.1", "1e3", "12345678901234567890"],
      template: {
        command: ["sleep", "010"],
        env: { V: "3.10" },
        ports: [{ port: 80 }],
        ready: { command: ["test", "1.0"] },
      },
    });
  });

  test("applying twice, or applying what get prints, changes nothing", async () => {
    const muster = await swarmRig(8);
    await muster.submit("prepare");
    const manifest = swarm({ items: [1, "b"], after: ["prepare"], template: { ports: [80], ready: { tcp: {} } } });
    const [{ object }] = await muster.apply(manifest);
    for (const again of [manifest, JSON.parse(JSON.stringify(object))]) {
      expect(await muster.apply(again)).toMatchObject([{ result: "unchanged" }]);
    }
  });

  test.each([
    [{ items: ["a", "b", "a"] }, 'spec.items[2]: "a" is given twice, first as items[0]'],
    [{ items: [""] }, "spec.items[0]: must not be empty"],
    [{ replicas: -1 }, "spec.replicas: must be at least 0"],
    [{ name: "Cameras" }, "use lower-case letters"],
    [{ template: { command: undefined } }, 'spec.template: needs a "command"'],
    [{ template: { ready: {} } }, 'needs exactly one of "http", "tcp" and "command"'],
    [{ template: { ready: { http: {} } } }, 'needs a "port"'],
    [{ template: { ports: [80, { port: 80 }] } }, "80 is given twice"],
    [{ template: { resources: { cpu: 9 } } }, "a member of cameras can never start"],
    [{ queue: "short" }, "a swarm never ends, and queue short allows no work longer than 1h"],
    [{ queue: "brief" }, "a swarm never ends, and queue short allows no work longer than 1h"],
    [{ after: ["cameras"] }, "wait for each other"],
    [{ after: [{ swarm: "other" }] }, "there is no such swarm"],
    [{ after: [{ swarm: "other", condition: "failed" }] }, 'it can only be "ready"'],
  ])("%j is refused", async (fields, message) => {
    const muster = await swarmRig(8);
    await muster.queue("short", { maxTimeLimit: "1h", aliases: ["brief"] });
    await expect(muster.apply(swarm(fields))).rejects.toThrow(message);
    await expect(muster.swarm()).rejects.toThrow("there is no swarm");
  });

  test("a name is not free, nor a queue changeable, while members run", async () => {
    const muster = await swarmRig(8);
    await muster.queue("other");
    await muster.apply(swarm());
    await expect(muster.apply(swarm({ queue: "other" }))).rejects.toThrow("delete it and apply again");
    muster.workers.lingers = true;
    const deletion = await muster.settled(muster.control.commands.deleteSwarm(ADA, "cameras", false));
    expect(deletion.deleted).toBe(false);
    await muster.restart();
    await expect(muster.apply(swarm())).rejects.toThrow("is being deleted");
    await muster.finish("swarm/cameras");
    expect(await muster.apply(swarm())).toMatchObject([{ result: "created" }]);
  });
});
