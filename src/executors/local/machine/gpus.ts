import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { messageOf } from "../../../model/errors.ts";
import type { Logger } from "../../../runtime/logger.ts";
import { codeOf } from "../../../runtime/system-error.ts";

/** Without persistence mode, the driver takes seconds for each GPU. */
const QUERY_TIMEOUT_MS = 60_000;

interface Gpu {
  /** The name of the GPU in CUDA_VISIBLE_DEVICES. */
  readonly id: string;
  readonly model?: string;
}

interface Device extends Gpu {
  readonly uuid: string;
}

/** The GPUs that the server may hand out: all that it sees, or exactly `count`. */
export async function detectGpus(count: number | undefined, log: Logger): Promise<Gpu[]> {
  if (count === 0) return [];
  const devices = await listDevices(log);
  const gpus = visibleOf(devices, process.env.CUDA_VISIBLE_DEVICES);
  // GPUs beyond those that were found are numbered past every real one, so that none names a hidden device.
  const firstUnused = Math.max(-1, ...devices.map(({ id }) => Number(id))) + 1;
  return Array.from({ length: count ?? gpus.length }, (_, at) => {
    const { id, model } = gpus[at] ?? { id: `${firstUnused + at - gpus.length}` };
    return { id, model };
  });
}

async function listDevices(log: Logger): Promise<Device[]> {
  try {
    const query = ["--query-gpu=index,uuid,name", "--format=csv,noheader"];
    const { stdout } = await promisify(execFile)("nvidia-smi", query, {
      timeout: QUERY_TIMEOUT_MS,
      killSignal: "SIGKILL",
    });
    const rows = stdout.matchAll(/^(\d+), *(GPU-\S+), *(.+)$/gm);
    return [...rows].map(([, id = "", uuid = "", model = ""]) => ({ id, uuid, model: model.trim() }));
  } catch (error) {
    if (codeOf(error) !== "ENOENT") {
      // nvidia-smi explains its failures on standard output.
      const { stdout }: { stdout?: string } = Object(error);
      log.warn({ error: stdout?.trim() || messageOf(error) }, "nvidia-smi failed, so no GPU was detected");
    }
    return [];
  }
}

/** Reads the variable as CUDA does: indexes or the starts of UUIDs, up to the first that names no device. */
function visibleOf(devices: readonly Device[], setting: string | undefined): readonly Gpu[] {
  if (setting === undefined) return devices;
  const visible = new Map<string, Gpu>();
  for (const entry of setting.split(",").map((text) => text.trim())) {
    const matches: Gpu[] = entry.startsWith("MIG-")
      ? [{ id: entry }]
      : devices.filter(({ id, uuid }) => id === entry || (entry.startsWith("GPU-") && uuid.startsWith(entry)));
    const [gpu] = matches;
    if (!gpu || matches.length > 1) break;
    visible.set(gpu.id, gpu);
  }
  return [...visible.values()];
}
