import { expect, test } from "vitest";
import { ADA, job, type Rig, rig } from "./rig.ts";

const scale = (muster: Rig, replicas: number, group?: string) =>
  muster.settled(muster.control.commands.scaleJob(ADA, "train", { replicas, group }));
const running = (muster: Rig) => muster.running("train").map(({ index, attempt }) => `${index}#${attempt}`);

test("an elastic job grows, shrinks and grows again, and the tasks that stay are not disturbed", async () => {
  const muster = await rig(8);
  await muster.submit("train", { replicas: 2, minReplicas: 1 });
  await scale(muster, 4);
  expect(muster.running("train")[3].env).toMatchObject({ RANK: "3", PET_NNODES: "1:4" });
  expect(muster.running("train")[3].env.MUSTER_PEERS.split(",")).toHaveLength(4);
  await scale(muster, 1);
  expect([running(muster), muster.used()]).toEqual([["0#1"], { cpu: "1" }]);
  await muster.restart();
  await muster.apply(job("train", { replicas: 3, minReplicas: 1 }));
  expect(running(muster)).toEqual(["0#1", "1#2", "2#2"]);
  await muster.finish("train");
  expect(await muster.states("train")).toEqual(["Completed"]);
});

test("an index comes back only once its last task is gone", async () => {
  const muster = await rig(8);
  await muster.submit("train", { replicas: 2, minReplicas: 1 });
  muster.cluster.lingers = true;
  await scale(muster, 1);
  await scale(muster, 2);
  expect(running(muster)).toEqual(["0#1", "1#1"]);
  await muster.finish("train", { exitCode: 0 }, [1]);
  expect(running(muster)).toEqual(["0#1", "1#2"]);
});

test("a gang that scaling leaves below its minimum starts over, and spends no retry", async () => {
  const muster = await rig(8);
  await muster.submit("train", { replicas: 3, minReplicas: 2, retries: 1 });
  await muster.finish("train", { exitCode: 1 }, [1]);
  await scale(muster, 2);
  expect(running(muster)).toEqual(["0#3", "1#3"]);
});

test("what cannot be scaled says why", async () => {
  const muster = await rig(8);
  const group = (name: string, minReplicas?: number) => ({ name, replicas: 2, minReplicas, command: ["work"] });
  await muster.submit("train", { groups: [group("boss"), group("fast", 2), group("slow", 1)] });
  await expect(scale(muster, 3)).rejects.toThrow("has the groups fast and slow; name one with --group");
  await expect(scale(muster, 3, "fsat")).rejects.toThrow('did you mean "fast"?');
  await expect(scale(muster, 1, "fast")).rejects.toThrow("can have from 2 to");
  await expect(scale(muster, 3, "boss")).rejects.toThrow("only a group with minReplicas can be resized");
  expect(running(muster)).toHaveLength(6);
});
