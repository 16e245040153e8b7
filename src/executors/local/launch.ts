import { homedir } from "node:os";
import { resolve } from "node:path";
import { UNIT } from "../../model/quantity.ts";
import type { TaskLaunch } from "../contract.ts";
import type { Launch } from "./protocol.ts";

/** A task with no caller gets only these variables from the server, whose other variables may be secrets. */
const BASIC_VARIABLES = ["PATH", "HOME", "USER", "LOGNAME", "LANG", "LC_ALL", "TZ", "TMPDIR"];
const DEFAULT_PATH = "/usr/local/bin:/usr/bin:/bin";

/** A caller that is itself a task has these variables, and they describe its place, not the new task's. */
const PLACE_VARIABLE = new RegExp(
  `^(${[
    "(LOCAL_|GROUP_|ROLE_)?(RANK|WORLD_SIZE)",
    "NODE_RANK",
    "(PET_)?MASTER_(ADDR|PORT)",
    "PET_(NNODES|NODE_RANK|NPROC_PER_NODE|RDZV_\\w+|MAX_RESTARTS|LOCAL_ADDR)",
    "TORCHELASTIC_\\w+|(PL_TRAINER|LT)_NUM_NODES|ACCELERATE_USE_CPU",
    "MUSTER_(JOB_NUMBER|TASK_NUMBER|SHARED_PATH)",
    "MUSTER_(JOB_ID|JOB_NAME|GROUP|INDEX|ATTEMPT|PEERS|EXEC_MARK|ASSIGNMENT|SWARM|MEMBER_\\w+|PORT_\\w+|SERVER_URL(_FILE)?|VOLUME_\\w+)",
  ].join("|")})$`,
);

/** Settles the directory and the environment that a task runs in. */
export function toLaunch(
  task: TaskLaunch,
  maxLogBytes: number,
  { inherited = inheritedBy(task), volumes }: { inherited?: Launch["env"]; volumes?: Launch["env"] } = {},
): Launch {
  const { id, jobId, gracePeriodMs } = task;
  const workingDir = workingDirOf(task);
  const env = {
    ...inherited,
    PWD: workingDir,
    ...task.env,
    ...volumes,
    CUDA_VISIBLE_DEVICES: task.gpus.join(","),
    // nvidia-smi counts in this order, and CUDA by default does not.
    ...(task.gpus.length > 0 && { CUDA_DEVICE_ORDER: "PCI_BUS_ID" }),
  };
  const memoryBytes = Number((task.resources.get("memory") ?? 0n) / UNIT) || undefined;
  return { id, jobId, command: task.command ?? [], workingDir, env, memoryBytes, gracePeriodMs, maxLogBytes };
}

export function inheritedBy({ caller }: TaskLaunch): Launch["env"] {
  return caller
    ? Object.fromEntries(Object.entries(caller.env).filter(([name]) => !PLACE_VARIABLE.test(name)))
    : basicEnvironment();
}

export function workingDirOf({ caller, workingDir = "." }: TaskLaunch): string {
  return resolve(caller?.workingDir ?? homedir(), workingDir);
}

export function basicEnvironment(): Record<string, string> {
  const env: Record<string, string> = { PATH: DEFAULT_PATH };
  for (const name of BASIC_VARIABLES) {
    const value = process.env[name];
    if (value) env[name] = value;
  }
  return env;
}
