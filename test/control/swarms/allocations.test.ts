import { describe, expect, test } from "vitest";
import { cameras, swarm, swarmRig } from "./workers.ts";

describe("a member that the swarm restarts keeps its room", () => {
  /** The swarm fills the cluster, and a queue that has nothing yet is first in line for whatever comes free. */
  async function crowded(fields: object = {}) {
    const muster = await swarmRig(3);
    await muster.queue("other");
    const apply = (change: object) => muster.apply(swarm({ replicas: 3, items: cameras(6), ...fields, ...change }));
    await apply({});
    await muster.live(1);
    await muster.submit("backlog", { queue: "other", gang: "none", replicas: 10 });
    expect(muster.running("backlog")).toEqual([]);
    return { muster, apply };
  }

  test("when its items change", async () => {
    const { muster, apply } = await crowded();
    await apply({ items: cameras(9) });
    expect([muster.loads, muster.used()]).toEqual([[3, 3, 3], { cpu: "3" }]);
  });

  test("when it ends while the server is away", async () => {
    const { muster, apply } = await crowded();
    const { workers } = muster;
    workers.lingers = true;
    await apply({ items: cameras(9) });
    workers.setReachable(false);
    await muster.restart();
    for (const id of workers.stopping) workers.end(id);
    workers.setReachable(true);
    await muster.restart();
    expect([muster.loads, muster.used()]).toEqual([[3, 3, 3], { cpu: "3" }]);
  });

  test.each(["restart", "live"])("through a rollout that needs the same, with handover: %s", async (handover) => {
    const { muster, apply } = await crowded({ handover });
    await apply({ template: { command: ["v2"] } });
    await muster.live(10);
    expect([await muster.swarm(), muster.loads]).toMatchObject([{ state: "Ready", updatedReplicas: 3 }, [2, 2, 2]]);
  });

  test("but not if the new template needs more", async () => {
    const { muster, apply } = await crowded();
    await apply({ template: { resources: { cpu: 2 } } });
    expect([muster.used(), muster.running("backlog").length]).toEqual([{ cpu: "2" }, 1]);
  });

  test("but not against a higher priority", async () => {
    const { muster, apply } = await crowded();
    muster.workers.lingers = true;
    await apply({ items: cameras(9) });
    await muster.submit("urgent", { priority: 1, preemptOwn: true });
    muster.workers.lingers = false;
    for (const id of muster.workers.stopping) muster.workers.end(id);
    await muster.live(60);
    expect([await muster.states("urgent"), muster.loads.toSorted()]).toEqual([["Running"], [4, 5]]);
  });

  test("but not on a node that is being drained", async () => {
    const muster = await swarmRig(1, 1);
    await muster.apply(swarm({ items: cameras(1) }));
    const { node } = muster.workers.member(0).task;
    muster.workers.changeNode(node, { unschedulable: "it is cordoned" });
    await muster.apply(swarm({ items: cameras(2) }));
    expect(muster.workers.member(0).task.node).not.toBe(node);
  });
});

test("a member that waits for its items is not given them on a node that has gone silent meanwhile", async () => {
  const muster = await swarmRig(1, 1, 1);
  const { workers } = muster;
  await muster.apply(swarm({ replicas: 2, items: cameras(2) }));
  const [first, second] = workers.members.map(({ task }) => task);
  workers.lingers = true;
  await muster.apply(swarm({ replicas: 1, items: cameras(3).slice(1) }));
  await muster.settled(Promise.resolve(workers.end(first.id)));
  const [{ node, reason }] = (await muster.swarm()).members;
  expect(reason).toBe("Handover");

  workers.changeNode(node, { unreachable: true, unschedulable: "it is not ready" });
  await muster.settled(Promise.resolve(workers.end(second.id)));
  expect(muster.loads).toEqual([2]);
  expect(workers.member(0).task.node).not.toBe(node);
});

test("more members than one turn can place still start once each, with an even share", async () => {
  const muster = await swarmRig(250);
  await muster.apply(swarm({ replicas: 260, items: cameras(1000) }));
  await muster.clock.advance(5000);
  expect(muster.loads).toEqual(Array(250).fill(4));
  expect(muster.workers.runs.size).toBe(250);
});
