import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync } from "node:fs";
import type { TaskEnd } from "../../contract.ts";
import { CANNOT_RUN, findObstacle } from "../obstacle.ts";
import type { Launch } from "../protocol.ts";
import { codeOf } from "../system-error.ts";
import { MARK_VARIABLE } from "./processes/family.ts";

/** The machine is short of something, or the program is being written; a later try may work. */
const PASSING_FAULTS = new Set(["EAGAIN", "ENOMEM", "EMFILE", "ENFILE", "ETXTBSY", "EINTR"]);

const FAULTS: Readonly<Record<string, string>> = {
  E2BIG: "its arguments and environment are too long",
  ENOENT: "its interpreter or loader does not exist",
  ENOEXEC: "it is not a program for this machine",
  EACCES: "permission denied",
  ERR_INVALID_ARG_VALUE: "an argument or variable holds a NUL character",
};

/** Keeps only the code of Node's error, whose message may quote a variable's value. */
class SpawnError extends Error {
  readonly code: string;

  constructor(program: string, error: unknown) {
    const code = codeOf(error) ?? "unknown error";
    super(`cannot start ${JSON.stringify(program)}: ${FAULTS[code] ?? code}`);
    this.code = code;
  }
}

type Spawned = { readonly child: ChildProcess; readonly pid: number } | { readonly failure: Promise<Error> };

/** Starts the command as the leader of a new session and process group, and closes our copy of `output`. */
export function spawnTask({ command, workingDir, env }: Launch, mark: string, output: number): Spawned {
  const [program = "", ...args] = command;
  try {
    const child = spawn(program, args, {
      cwd: workingDir,
      env: { ...env, [MARK_VARIABLE]: mark },
      detached: true,
      stdio: ["ignore", output, output],
    });
    if (child.pid !== undefined) return { child, pid: child.pid };
    // Node throws some failures, and emits others on the next tick.
    return { failure: once(child, "error").then(([error]) => new SpawnError(program, error)) };
  } catch (error) {
    return { failure: Promise.resolve(new SpawnError(program, error)) };
  } finally {
    closeSync(output);
  }
}

/** The task's end, if the error means that it can never start. */
export async function refusalFor(launch: Launch, error: unknown): Promise<TaskEnd | undefined> {
  if (!(error instanceof SpawnError) || PASSING_FAULTS.has(error.code)) return undefined;
  return { reason: "Refused", exitCode: CANNOT_RUN, message: error.message, ...(await findObstacle(launch)) };
}
