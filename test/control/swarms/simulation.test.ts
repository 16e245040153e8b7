// Swarms under random scaling, rollouts, deletions, failures, silences, outages and crashes. A failure names its seed.
import fc from "fast-check";
import { expect, test } from "vitest";
import { ADA } from "../rig.ts";
import { cameras, swarm, swarmRig, unlessRefused } from "./workers.ts";

const STEPS = 120;
const SEEDS = [...Array(20).keys()];
const ENDS = [{ exitCode: 1 }, { exitCode: 0 }, { reason: "Evicted" }, { reason: "Lost" }];

test.each(SEEDS)("no item ever has two holders, and each has one in the end, with seed %i", async (seed) => {
  const numbers = fc.sample(fc.noBias(fc.nat()), { seed, numRuns: STEPS * 20 });
  const pick = <Item>(items: readonly Item[]) => items[numbers.pop() % items.length];
  const muster = await swarmRig(3, 4);
  const { workers, clock } = muster;
  const wanted = {
    replicas: 3,
    items: cameras(12),
    handover: seed % 2 ? "live" : "restart",
    template: { command: ["v0"], ready: seed % 4 < 2 ? undefined : { command: ["true"] } },
  };
  const apply = (change: object) => muster.apply(swarm(Object.assign(wanted, change)));
  const someone = (act: (worker) => unknown) => workers.members[0] && act(pick(workers.members));
  const someoneLive = (act: (worker) => unknown) => someone((worker) => worker.task.member.isLive && act(worker));
  // Dies between any two turns of the event loop: before a commit, or after it and before its effects.
  const crash = async () => {
    for (let turns = pick([0, 1, 2, 3]); turns > 0; turns--) await new Promise(setImmediate);
    await muster.restart();
  };
  const silence = (node: string, unreachable: boolean) =>
    workers.changeNode(node, { unreachable, unschedulable: unreachable ? "it is not ready" : undefined });
  const remake = async () => {
    await muster.settled(muster.control.commands.deleteSwarm(ADA, "cameras", false));
    for (const id of workers.stopping) workers.end(id);
    await muster.restart();
    Object.assign(workers, { lingers: false }).setReachable(true);
    await clock.advance(60_000);
    for (const id of workers.stopping) workers.end(id);
    await clock.advance();
    await apply({});
  };
  const moves = [
    () => silence("east-1", pick([true, false, false])),
    () => pick([0, 1, 2]) || remake(),
    () => apply({ replicas: pick([0, 1, 2, 3, 4, 5, 9]) }),
    () => apply({ replicas: pick([2, 3, 5]) }),
    () => apply({ items: cameras(pick([2, 12, 13, 20])).slice(pick([0, 1, 5])) }),
    () => apply({ template: { ...wanted.template, command: [pick(["v0", "v1", "v2"])] } }),
    () => pick([0, 1, 2]) || apply({ handover: pick(["live", "restart"]) }),
    () => someone(({ task }) => workers.end(task.id, pick(ENDS))),
    () => someone((worker) => workers.setReady(worker, pick([true, true, false]))),
    () => someone(({ task }) => muster.act("kill", "cameras", `member-${task.index}`)),
    () => someoneLive((worker) => muster.hear(worker)),
    () => someoneLive((worker) => muster.answer(worker)),
    () => muster.converse(),
    () => muster.converse(() => pick([true, true, false])),
    () => clock.advance(pick([500, 3000, 3000, 40_000])),
    () => clock.advance(3000),
    () => workers.stopping.size > 0 && workers.end(pick([...workers.stopping])),
    () => Object.assign(workers, { lingers: pick([true, false]) }),
    () => workers.setReachable(pick([true, true, true, false])),
    () =>
      pick([0, 1]) ||
      muster.submit(`urgent${numbers.length}`, { cpu: 3, priority: 1, preemptOwn: true, timeLimit: "20s" }),
    () => Promise.resolve(someone(({ task }) => workers.end(task.id))).then(crash),
    () => {
      // Its answer may never come.
      const token = (worker) => worker.task.env.MUSTER_MEMBER_TOKEN;
      someoneLive((worker) =>
        muster.control.assignments.acknowledge(token(worker), worker.version).catch(unlessRefused),
      );
      return crash();
    },
  ];

  await apply({});
  for (let step = 0; step < STEPS; step++) {
    await Promise.resolve(pick(moves)()).catch(unlessRefused);
    await clock.advance();
    expect(workers.breaches).toEqual([]);
    for (const { name, capacity } of workers.nodes) {
      const cpus = workers.running.filter(({ node }) => node === name).map(({ member }) => (member ? 1 : 3));
      expect(
        cpus.reduce((sum, each) => sum + each, 0),
        name,
      ).toBeLessThanOrEqual(capacity.cpu);
    }
    const status = await muster.swarm();
    expect(status.reason && status.message, `why it is ${status.state}`).toBeTruthy();
    for (const { task, items } of workers.members) {
      expect(status.members.find(({ index }) => index === task.index).items).toEqual(expect.arrayContaining(items));
    }
  }

  Object.assign(workers, { lingers: false }).setReachable(true);
  silence("east-1", false);
  await apply({ replicas: 4 });
  for (let round = 0; round < 200 && (round < 4 || (await muster.swarm()).state !== "Ready"); round++) {
    for (const id of workers.stopping) workers.end(id);
    for (const worker of workers.members) workers.setReady(worker, true);
    await muster.converse();
    await clock.advance(10_000);
    // A template that failed on a member which has since been removed gets no second try by itself.
    if ((await muster.swarm()).message.includes("apply another")) {
      await apply({ template: { ...wanted.template, command: ["mended"] } });
    }
  }
  expect(await muster.swarm()).toMatchObject({ state: "Ready", readyReplicas: 4, updatedReplicas: 4 });
  expect(workers.breaches).toEqual([]);
  expect(workers.members.flatMap(({ items }) => items).sort()).toEqual(wanted.items.toSorted());
  expect(Math.max(...muster.loads) - Math.min(...muster.loads)).toBeLessThanOrEqual(1);
  expect(workers.members.map(({ task }) => task.command)).toEqual(Array(4).fill(wanted.template.command));

  await muster.settled(muster.control.commands.deleteSwarm(ADA, "cameras", false));
  expect(workers.members).toEqual([]);
  expect(await muster.database.selectFrom("shelves").selectAll().where("kind", "like", "swarm%").execute()).toEqual([]);
});
