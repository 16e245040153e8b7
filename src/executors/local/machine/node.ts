import { availableParallelism, hostname, totalmem } from "node:os";
import { parseQuantity, UNIT } from "../../../model/quantity.ts";
import type { Resources } from "../../../model/resources.ts";
import type { Logger } from "../../../runtime/logger.ts";
import type { NodeDescription } from "../../contract.ts";
import { readCgroupLimits } from "./cgroup.ts";
import { detectGpus } from "./gpus.ts";

/** This machine, as far as the server may use it. */
export async function describeNode(name: string, overrides: Resources, log: Logger): Promise<NodeDescription> {
  const { gpu, ...others } = overrides;
  const gpuCount = gpu === undefined ? undefined : Number(parseQuantity("gpu", gpu) / UNIT);
  const [limits, gpus] = await Promise.all([readCgroupLimits(), detectGpus(gpuCount, log)]);
  const cpu = Math.min(availableParallelism(), limits.cpu);
  const memoryBytes = Math.min(totalmem(), limits.memoryBytes);
  return {
    name,
    capacity: { cpu: `${Math.round(cpu * 1000) / 1000}`, memory: `${Math.floor(memoryBytes / 2 ** 20)}Mi`, ...others },
    gpus,
    labels: {
      "kubernetes.io/hostname": hostname(),
      "kubernetes.io/os": process.platform,
      "kubernetes.io/arch": process.arch === "x64" ? "amd64" : process.arch,
    },
  };
}
