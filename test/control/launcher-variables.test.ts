import { expect, test } from "vitest";
import { federation } from "../federation/parties.ts";
import { Rig } from "./rig.ts";
import { SimulatedCluster } from "./simulated-cluster.ts";

async function withGpus() {
  const muster = new Rig();
  await muster.restart();
  const gpus = Array.from({ length: 16 }, (_, at) => ({ id: `${at}` }));
  muster.clusters.set("east", new SimulatedCluster(muster.clock, [{ name: "n0", capacity: { cpu: 64 }, gpus }]));
  await muster.addCluster("east", []);
  return muster;
}

/** The environment of the job's last task. */
async function envOf(gpu: number, { env, ...fields }: Record<string, unknown>) {
  const muster = await withGpus();
  await muster.submit("train", { ...fields, group: { env, resources: gpu > 0 ? { gpu } : { cpu: 1 } } });
  return muster.running("train").at(-1).env;
}

test.each([
  // gpus, tasks, then PET_NPROC_PER_NODE, LOCAL_RANK and PL_TRAINER_NUM_NODES
  [8, 2, "8", undefined, "2"],
  [1, 2, "1", "0", "2"],
  [0, 2, undefined, "0", "2"],
  [2, 1, "2", undefined, undefined],
  [1, 1, "1", "0", undefined],
  [0, 1, undefined, undefined, undefined],
])("with %i GPUs in each of %i tasks, launchers start a process for each", async (gpu, replicas, ...expected) => {
  const env = await envOf(gpu, { replicas });
  expect([env.PET_NPROC_PER_NODE, env.LOCAL_RANK, env.PL_TRAINER_NUM_NODES]).toEqual(expected);
  expect([env.NODE_RANK, env.PET_NNODES, env.PET_RDZV_BACKEND]).toEqual([`${replicas - 1}`, `${replicas}`, undefined]);
});

test("an array's task uses all of its GPUs, and joins no other", async () => {
  const env = await envOf(2, { replicas: 2, gang: "none" });
  expect([env.PET_NPROC_PER_NODE, env.RANK, env.PET_NNODES]).toEqual(["2", undefined, undefined]);
});

test("a job's own variables win, and torchrun hears of its own master", async () => {
  const env = await envOf(2, { replicas: 2, env: { PET_NPROC_PER_NODE: 1, MASTER_ADDR: "head", MASTER_PORT: 99 } });
  expect(env).toMatchObject({ PET_NPROC_PER_NODE: "1", PET_MASTER_ADDR: "head", PET_MASTER_PORT: "99" });
});

test("an elastic gang meets at rank 0, and starts over only if that is lost", async () => {
  const muster = await withGpus();
  await muster.submit("train", { replicas: 3, minReplicas: 1, retries: 2 });
  const meeting = { PET_NNODES: "1:3", PET_RDZV_BACKEND: "c10d", PET_RDZV_ENDPOINT: "main-0.sim:7000" };
  expect(muster.running("train")).toMatchObject([{ env: meeting }, { env: meeting }, { env: meeting }]);
  const attemptsAfterLosing = async (index: number) => {
    await muster.finish("train", { exitCode: 1 }, [index]);
    await muster.clock.advance(60_000);
    return muster.running("train").map(({ attempt }) => attempt);
  };
  expect(await attemptsAfterLosing(2)).toEqual([1, 1, 2]);
  expect(await attemptsAfterLosing(0)).toEqual([3, 3, 3]);
});

test("DeepSpeed's launcher, which would train in each task alone, is refused", async () => {
  const muster = await withGpus();
  const submit = (replicas: number, ...command: string[]) => muster.submit("train", { replicas, group: { command } });
  await expect(submit(2, "deepspeed", "train.py")).rejects.toThrow("start the script with torchrun");
  await submit(1, "deepspeed", "train.py");
  await submit(2, "deepspeed", "--hostfile=hosts", "--no_ssh", "train.py");
  expect(muster.running("train")).toHaveLength(3);
});

test("the ranks of a joint gang have one MASTER_PORT, whatever their clusters would choose", async () => {
  const parties = await federation(4, 4);
  await parties[0].host("train", parties);
  const ports = parties
    .map((party) => party.running("train")[0].env)
    .map((env) => [env.MASTER_PORT, env.PET_MASTER_PORT]);
  expect(ports.flat()).toEqual(Array(4).fill("29500"));
});
