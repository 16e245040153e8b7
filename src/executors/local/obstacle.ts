import { access, constants, open, stat } from "node:fs/promises";
import { resolve } from "node:path";
import type { Launch } from "./protocol.ts";

/** The exit codes that shells use. */
export const CANNOT_RUN = 126;
const NOT_FOUND = 127;

/** Where the system looks when there is no PATH. */
export const SYSTEM_PATH = "/usr/bin:/bin";
const FIRST_LINE_BYTES = 256;

export interface LaunchObstacle {
  readonly exitCode: number;
  readonly message: string;
}

type Entry = "missing" | "forbidden" | "directory" | "program";

/** Why the command can never start, if that can be seen without starting it. */
export async function findObstacle({
  command,
  workingDir,
  env,
}: Pick<Launch, "command" | "workingDir" | "env">): Promise<LaunchObstacle | undefined> {
  const [program] = command;
  if (!program) return { exitCode: NOT_FOUND, message: "there is no command to run" };

  const place = await inspect(workingDir);
  if (place !== "directory") {
    const fault = place === "missing" ? "does not exist" : "is not a directory that the server's user may enter";
    return { exitCode: CANNOT_RUN, message: `the working directory ${JSON.stringify(workingDir)} ${fault}` };
  }

  const isPath = program.includes("/");
  let obstacle: LaunchObstacle | undefined;
  for (const folder of isPath ? ["."] : (env.PATH ?? SYSTEM_PATH).split(":")) {
    const path = resolve(workingDir, folder, program);
    const entry = await inspect(path);
    if (entry === "program") return findMissingInterpreter(path, workingDir);
    if (entry === "missing" || (entry === "directory" && !isPath)) continue;
    const fault = entry === "directory" ? "is a directory, not a program" : "is not executable; try chmod +x";
    obstacle ??= { exitCode: CANNOT_RUN, message: `${JSON.stringify(path)} ${fault}` };
  }
  if (obstacle) return obstacle;

  const missing = isPath
    ? `${JSON.stringify(resolve(workingDir, program))} does not exist`
    : `${JSON.stringify(program)} was not found in PATH`;
  return { exitCode: NOT_FOUND, message: `the program ${missing}${await advice(program, workingDir)}` };
}

async function advice(program: string, workingDir: string): Promise<string> {
  if ((await inspect(resolve(workingDir, program))) === "program") return `; try ${JSON.stringify(`./${program}`)}`;
  return /\s/.test(program) ? "; give each argument separately, or use sh -c" : "";
}

async function inspect(path: string): Promise<Entry> {
  try {
    const [stats] = await Promise.all([stat(path), access(path, constants.X_OK)]);
    return stats.isDirectory() ? "directory" : stats.isFile() ? "program" : "forbidden";
  } catch {
    return stat(path).then(
      () => "forbidden",
      () => "missing",
    );
  }
}

/** Checks a script's interpreter, since the system would only say that the script itself does not exist. */
async function findMissingInterpreter(script: string, workingDir: string): Promise<LaunchObstacle | undefined> {
  const [, interpreter] = /^#![ \t]*([^ \t\n]+)[ \t\n]/.exec(await beginningOf(script)) ?? [];
  if (interpreter === undefined || (await inspect(resolve(workingDir, interpreter))) !== "missing") return undefined;
  const fault = interpreter.endsWith("\r")
    ? "has Windows line endings; convert it with dos2unix"
    : `needs the interpreter ${JSON.stringify(interpreter)}, which does not exist`;
  return { exitCode: CANNOT_RUN, message: `the script ${JSON.stringify(script)} ${fault}` };
}

async function beginningOf(path: string): Promise<string> {
  // A program may be executable and yet not readable.
  const file = await open(path).catch(() => undefined);
  if (!file) return "";
  try {
    const { buffer, bytesRead } = await file.read(Buffer.alloc(FIRST_LINE_BYTES));
    return buffer.toString("utf8", 0, bytesRead);
  } finally {
    await file.close();
  }
}
