import { rig } from "./rig.ts";

export function gpuNode(name: string, count: number, fields: object = {}) {
  const gpus = Array.from({ length: count }, (_, id) => ({ id: `${id}`, model: "NVIDIA-H100-80GB-HBM3" }));
  return { name, capacity: { cpu: "8", memory: "64Gi" }, gpus, ...fields };
}

/** The fields of a job whose tasks ask for so many GPUs. */
export function gpus(gpu: number) {
  return { group: { resources: { gpu } } };
}

/** With one cluster, `east`, that has these nodes. */
export async function gpuRig(nodes: object[]) {
  const site = await rig();
  site.capabilities.push("gpuShares");
  site.cluster.nodes.push(...nodes);
  await site.restart();
  return site;
}
