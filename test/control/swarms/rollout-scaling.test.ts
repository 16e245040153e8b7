import { describe, expect, test } from "vitest";
import { cameras, swarm, swarmRig } from "./workers.ts";

describe.each(["restart", "live"])("scaling during a rollout, with handover: %s", (handover) => {
  /** Three members of `v1`. The template `exits` ends at once, `hangs` is never ready, and `slow` is when told. */
  async function running(cpus = 8) {
    const muster = await swarmRig(cpus);
    const { workers } = muster;
    workers.passes = ({ command }) => command[0].startsWith("v");
    const apply = (command: string, replicas = 3, more = {}, cpu = 1) => {
      const template = { command: [command], ready: { command: ["true"] }, resources: { cpu } };
      return muster.apply(swarm({ replicas, handover, items: cameras(6), template, ...more }));
    };
    const wait = async (seconds: number) => {
      for (let second = 0; second < seconds; second++) {
        for (const { task } of workers.members) if (task.command[0] === "exits") workers.end(task.id, { exitCode: 3 });
        await muster.live(1);
      }
    };
    /** The state, and each member that runs, with its number of items. */
    const picture = async () => {
      expect(workers.breaches).toEqual([]);
      const members = workers.members.filter(({ task }) => task.command[0] !== "exits");
      return [(await muster.swarm()).state, ...members.map(({ task, items }) => `${task.command[0]}:${items.length}`)];
    };
    await apply("v1");
    await wait(5);
    return { muster, apply, wait, picture };
  }

  describe.each([
    ["exits", "the new template failed: exited with code 3; apply another, or scale to 3 to try it again"],
    ["hangs", "the new template failed: it was not ready within 1m; apply another, or scale to 3 to try it again"],
  ])("when the new template %s", (bad, message) => {
    async function halted() {
      const made = await running();
      await made.apply(bad);
      await made.wait(100);
      expect((await made.muster.swarm()).state).toBe("Halted");
      return made;
    }

    test("a smaller swarm stays Halted on the old one, through restarts and other changes, until it is mended", async () => {
      const { muster, apply, wait, picture } = await halted();
      await muster.scale(2);
      await muster.restart();
      await wait(70);
      expect(await picture()).toEqual(["Halted", "v1:3", "v1:3"]);
      await apply(bad, 1);
      await apply(bad, 1, { priority: -1 });
      await muster.restart();
      await wait(70);
      expect(await picture()).toEqual(["Halted", "v1:6"]);
      expect((await muster.swarm()).message).toContain(message);
      await apply("v2", 2);
      await wait(15);
      expect(await picture()).toEqual(["Ready", "v2:3", "v2:3"]);
    });

    test("members come back from 0 with the old one", async () => {
      const { muster, wait, picture } = await halted();
      await muster.scale(0);
      await wait(5);
      await muster.restart();
      expect(await picture()).toEqual(["Idle"]);
      await muster.scale(2);
      await wait(10);
      expect(await picture()).toEqual(["Halted", "v1:3", "v1:3"]);
    });

    test("members that are added get the old one", async () => {
      const { muster, wait, picture } = await halted();
      await muster.scale(4);
      await wait(70);
      expect((await picture()).filter((each) => each !== "hangs:0")).toEqual(["Halted", "v1:2", "v1:2", "v1:2"]);
    });

    test("scaling down before the trial is over risks no other member", async () => {
      const { muster, apply, wait, picture } = await running();
      await apply(bad);
      await muster.scale(1);
      await wait(10);
      await muster.restart();
      await wait(70);
      expect(await picture()).toEqual(["Halted", "v1:6"]);
      expect((await muster.swarm()).replicas).toBe(1);
    });

    test("the last member gets the old one back if it was the one to fail", async () => {
      const { muster, apply, wait, picture } = await running();
      muster.workers.setReady(muster.workers.member(0), false);
      await wait(1);
      await apply(bad);
      await wait(100);
      expect((await muster.swarm()).message).toContain("the new member-0");
      await muster.scale(1);
      await wait(70);
      expect(await picture()).toEqual(["Halted", "v1:6"]);
    });
  });

  test("a removed member that turns out to work lets the rollout finish, and then goes", async () => {
    const { muster, apply, wait, picture } = await running();
    await apply("slow");
    await wait(5);
    await muster.scale(1);
    await wait(20);
    expect(await picture()).toEqual(["Changing", "v1:6", "slow:0"]);
    muster.workers.passes = () => true;
    muster.workers.setReady(muster.workers.member(2), true);
    await wait(10);
    expect(await picture()).toEqual(["Ready", "slow:6"]);
    await muster.scale(3);
    await wait(10);
    expect(await picture()).toEqual(["Ready", "slow:2", "slow:2", "slow:2"]);
  });

  test("scaling up again gives the template another try", async () => {
    const { muster, apply, wait, picture } = await running();
    await apply("slow");
    await wait(70);
    await muster.scale(1);
    await wait(5);
    muster.workers.passes = () => true;
    await muster.scale(3);
    await wait(30);
    expect(await picture()).toEqual(["Ready", "slow:2", "slow:2", "slow:2"]);
  });

  test("a rollout that only lacked room goes on when scaling down makes some", async () => {
    const { muster, apply, wait, picture } = await running(3);
    await apply("v2", 3, {}, 2);
    await wait(70);
    expect((await muster.swarm()).state).toBe("Halted");
    await muster.scale(1);
    await wait(20);
    expect(await picture()).toEqual(["Ready", "v2:6"]);
  });
});
