import { describe, expect, test } from "vitest";
import { ADA } from "../rig.ts";
import { cameras, swarm, swarmRig } from "./workers.ts";

const PROBED = { ready: { command: ["true"] } };
const attempts = ({ workers }) => workers.members.map(({ task }) => task.attempt);

async function running(fields: object, cpus = [8]) {
  const muster = await swarmRig(...cpus);
  await muster.apply(swarm({ replicas: 3, items: cameras(12), ...fields }));
  await muster.live(4);
  expect(await muster.swarm()).toMatchObject({ state: "Ready" });
  return muster;
}

describe("handover: restart", () => {
  test("members start once, with their share, their index and every address", async () => {
    const muster = await running({});
    expect([muster.loads, attempts(muster)]).toEqual([
      [4, 4, 4],
      [1, 1, 1],
    ]);
    const { task, items } = muster.workers.member(1);
    const { members, version } = await muster.swarm();
    expect(task.member.assignment).toEqual({ version, index: 1, items, peers: members.map(({ address }) => address) });
    expect(members[1]).toMatchObject({ id: task.env.MUSTER_MEMBER_ID, address: "cameras-1.sim", ready: true, items });
    expect(muster.used()).toEqual({ cpu: "3" });
  });

  test("only the members whose items change are restarted", async () => {
    const muster = await running({});
    await muster.apply(swarm({ replicas: 3, items: cameras(13) }));
    expect([muster.loads, attempts(muster)]).toEqual([
      [5, 4, 4],
      [2, 1, 1],
    ]);
  });

  test("an item is granted only once its last owner has ended", async () => {
    const muster = await running({ replicas: 1 });
    muster.workers.lingers = true;
    await muster.scale(2);
    await muster.clock.advance(10_000);
    expect(muster.loads).toEqual([12, 0]);
    muster.workers.lingers = false;
    muster.workers.end(muster.workers.member(0).task.id);
    await muster.clock.advance();
    expect(muster.loads).toEqual([6, 6]);
  });

  test("a member that crashes gets the same items back, also across a restart of the server", async () => {
    const muster = await running({});
    const { task, items, version } = muster.workers.member(1);
    await muster.settled(Promise.resolve(muster.workers.end(task.id, { exitCode: 3 })));
    expect((await muster.swarm()).message).toBe(
      "2 of 3 members ready; member-1: exited with code 3; it starts again in 1s",
    );
    await muster.restart();
    await muster.clock.advance(1000);
    expect(attempts(muster)).toEqual([1, 2, 1]);
    expect(muster.workers.member(1).items).toEqual(items);
    expect(muster.workers.member(1).version).toBeGreaterThan(version);
  });

  test("a member keeps its share up to a deadline, which a restart of the server does not move", async () => {
    const muster = await running({ template: PROBED, readyTimeout: "20s" });
    muster.workers.passes = ({ index }) => index !== 1;
    muster.workers.setReady(muster.workers.member(1), false);
    await muster.clock.advance(15_000);
    await muster.restart();
    expect(muster.loads).toEqual([4, 4, 4]);
    await muster.clock.advance(5000);
    expect(muster.loads).toEqual([6, 0, 6]);
  });

  test("a restarted member gets its room back before one that never had any", async () => {
    const muster = await running({}, [3]);
    await muster.apply(swarm({ replicas: 5, items: cameras(15) }));
    expect(muster.workers.members.map(({ task }) => task.index)).toEqual([0, 1, 2]);
    expect(muster.loads).toEqual([5, 5, 5]);
  });
});

describe("handover: live", () => {
  test("3 to 5 to 2 restarts nobody, and moves only what it must", async () => {
    const muster = await running({ handover: "live", items: cameras(30) });
    const before = muster.workers.members.map(({ items }) => items);
    await muster.scale(5);
    await muster.converse();
    expect(muster.loads).toEqual([6, 6, 6, 6, 6]);
    for (const [index, items] of before.entries())
      expect(items).toEqual(expect.arrayContaining(muster.workers.member(index).items));
    await muster.scale(2);
    await muster.converse();
    expect([muster.loads, attempts(muster)]).toEqual([
      [15, 15],
      [1, 1],
    ]);
    expect(muster.workers.member(0).peers).toEqual(["cameras-0.sim", "cameras-1.sim"]);
  });

  test("an item waits for its owner's answer, and an old answer will not do", async () => {
    const muster = await running({ handover: "live", replicas: 1 });
    const owner = muster.workers.member(0);
    await muster.scale(2);
    await muster.answer(owner);
    await muster.converse((worker) => worker !== owner);
    expect(muster.loads).toEqual([12, 0]);
    await muster.hear(owner);
    await muster.restart();
    await muster.converse((worker) => worker !== owner);
    expect(muster.loads).toEqual([6, 0]);
    await muster.converse();
    expect(muster.loads).toEqual([6, 6]);
  });

  test("a member that does not answer is stopped, and its items wait for its end", async () => {
    const muster = await running({ handover: "live", replicas: 1 });
    const { workers } = muster;
    const silent = workers.member(0);
    workers.lingers = true;
    await muster.scale(2);
    await muster.clock.advance(29_000);
    expect(workers.stopping.size).toBe(0);
    await muster.clock.advance(1000);
    await muster.converse((worker) => worker !== silent);
    expect([[...workers.stopping], muster.loads]).toEqual([[silent.task.id], [12, 0]]);
    expect((await muster.swarm()).members[0]).toMatchObject({ state: "Stopping", reason: "Unresponsive" });
    workers.end(silent.task.id);
    await muster.live(0);
    await muster.converse();
    expect(muster.loads).toEqual([12]);
  });

  test("a token ends with its task, and a version that was never sent is refused", async () => {
    const muster = await running({ handover: "live" });
    const worker = muster.workers.member(0);
    await expect(muster.answer({ ...worker, version: worker.version + 1000 })).rejects.toThrow("never sent");
    const token = worker.task.env.MUSTER_MEMBER_TOKEN;
    const ahead = muster.control.assignments.watch(token, worker.version + 1, AbortSignal.abort());
    await expect(ahead).rejects.toThrow("never sent");
    await muster.act("kill", "cameras", "member-0");
    await muster.live(2);
    await expect(muster.answer(worker)).rejects.toMatchObject({ code: "Unauthorized" });
  });

  test("versions go on rising in a new swarm of the same name", async () => {
    const muster = await running({ handover: "live" });
    const { version } = await muster.swarm();
    await muster.settled(muster.control.commands.deleteSwarm(ADA, "cameras", false));
    await muster.apply(swarm({ items: cameras(12) }));
    expect(muster.workers.member(0).version).toBeGreaterThan(version);
  });

  test("one more item among 100,000 writes little", async () => {
    const items = cameras(100_000);
    const muster = await running({ handover: "live", items });
    const stored = async () =>
      (await muster.database.selectFrom("shelves").select("body").execute()).map(({ body }) => body);
    const before = new Set(await stored());
    await muster.apply(swarm({ replicas: 3, handover: "live", items: items.toSpliced(50_000, 0, "new") }));
    const written = (await stored()).filter((body) => !before.has(body)).join("");
    expect(written).toContain('"new"');
    expect(written.length).toBeLessThan([...before].join("").length / 50);
    await muster.restart();
    expect(await muster.swarm()).toMatchObject({ itemCount: 100_001, heldItemCount: 100_001 });
  });
});

describe.each(["restart", "live"])("a node that does not answer, with handover: %s", (handover) => {
  async function cutOff() {
    const muster = await running({ handover }, [2, 1]);
    const lost = muster.workers.members.find(({ task }) => task.node === "east-1");
    const { stopping, runs } = muster.workers;
    // It runs on, whatever it is told.
    const end = muster.workers.end.bind(muster.workers);
    muster.workers.end = (id, how) => (id === lost.task.id ? void stopping.add(id) : end(id, how));
    muster.workers.changeNode("east-1", { unreachable: true, unschedulable: "it is not ready" });
    const pass = async (seconds: number) => {
      for (let step = 0; step < seconds; step += 10) {
        await muster.converse((worker) => worker !== lost);
        await muster.clock.advance(10_000);
      }
    };
    await pass(600);
    expect(muster.loads).toEqual([4, 4, 4]);
    expect((await muster.swarm()).message).toContain(
      `keeps its 4 items; if it is switched off, run: muster kill cameras`,
    );
    runs.get(lost.task.id).end = { atMs: 0 };
    return { muster, lost, pass };
  }

  test("keeps its items until a person forces it", async () => {
    const { muster, lost, pass } = await cutOff();
    await muster.settled(
      muster.control.commands.kill(ADA, "cameras", { task: `member-${lost.task.index}`, force: true }),
    );
    await pass(10);
    expect(muster.loads).toEqual([6, 6]);
  });

  test("keeps its items until it is marked out of service", async () => {
    const { muster, pass } = await cutOff();
    const taints = [{ key: "node.kubernetes.io/out-of-service", effect: "NoExecute" }];
    muster.workers.changeNode("east-1", { traits: { taints } });
    await pass(20);
    expect(muster.loads).toEqual([6, 6]);
  });
});
