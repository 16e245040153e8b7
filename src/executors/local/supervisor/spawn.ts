import { closeSync } from "node:fs";
import type { TaskEnd } from "../../contract.ts";
import { markChildren } from "../children/limit-mark.ts";
import { type Child, StartError, startChild } from "../children/start.ts";
import { CANNOT_RUN, findObstacle } from "../obstacle.ts";
import type { Launch } from "../protocol.ts";
import { MARK_VARIABLE } from "./processes/family.ts";

/** These errors mean that the machine is short of something, or the program is being written; a later try may work. */
const PASSING_FAULTS = new Set(["EAGAIN", "ENOMEM", "EMFILE", "ENFILE", "ETXTBSY", "EINTR"]);

/** Adds the mark to the task's variables, starts its main process, and closes our copy of `output`. */
export function spawnTask(
  { command, workingDir, env }: Launch,
  mark: string,
  output: number,
  isStandby: boolean,
): Child {
  try {
    markChildren(mark);
    env[MARK_VARIABLE] = mark;
    return startChild(command, { workingDir, env }, ["null", output, output], { remembers: isStandby });
  } finally {
    closeSync(output);
  }
}

/** The task's end, if the error means that it can never start. */
export async function refusalFor(launch: Launch, error: unknown): Promise<TaskEnd | undefined> {
  if (!(error instanceof StartError) || PASSING_FAULTS.has(error.code)) return undefined;
  return { reason: "Refused", exitCode: CANNOT_RUN, message: error.message, ...(await findObstacle(launch)) };
}
