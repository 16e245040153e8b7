import { constants, existsSync, readdirSync } from "node:fs";
import { constants as system } from "node:os";
import { isAbsolute } from "node:path";
import type { TaskEnvironment } from "../exec/protocol.ts";
import { SYSTEM_PATH } from "../obstacle.ts";
import * as libc from "./libc.ts";
import { type Exit, exitOf } from "./reaper.ts";

export interface Child {
  readonly pid: number;
  readonly exit: Promise<Exit>;
}

/** Standard input, output and error are each a descriptor of this process, or /dev/null. */
export type Streams = readonly [number | "null", number | "null", number | "null"];

const SHELL = "/bin/sh";
const SPARE_FD = 3;
const F_SETFD = 2;
const FD_CLOEXEC = 1;
const POSIX_SPAWN_SETSIGDEF = 0x04;
const POSIX_SPAWN_SETSIGMASK = 0x08;
const POSIX_SPAWN_SETSID = libc.IS_MACOS ? 0x400 : 0x80;
/** The entries are reversed, so that EAGAIN stands for the number that it shares with EWOULDBLOCK. */
const ERROR_NAMES = new Map(
  Object.entries(system.errno)
    .toReversed()
    .map(([name, number]) => [number, name]),
);
/** The errors after which execvp tries the next folder of PATH. */
const NOT_HERE = new Set(["ENOENT", "ENOTDIR", "EACCES", "ESTALE", "ENODEV", "ETIMEDOUT"]);

const FAULTS: Readonly<Record<string, string>> = {
  E2BIG: "its arguments and environment are too long",
  ENOENT: "its interpreter or loader does not exist",
  EACCES: "permission denied",
  EINVAL: "an argument or variable holds a NUL character",
};

export class StartError extends Error {
  constructor(
    program: string,
    readonly code: string,
  ) {
    super(`cannot start ${JSON.stringify(program)}: ${FAULTS[code] ?? code}`);
  }
}

const attributes = Buffer.alloc(libc.OPAQUE_BYTES);
const actions = Buffer.alloc(libc.OPAQUE_BYTES);
const newPid = new Int32Array(1);
let preparedFor: string | undefined;
let lastFound: Readonly<Record<"program" | "searchPath" | "workingDir" | "path", string>> | undefined;

libc.initActions(actions);
libc.initAttributes(attributes);
libc.setFlags(attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
// Every bit is set, because sigfillset leaves out glibc's own two signals, which the child would then ignore.
libc.setDefaultSignals(attributes, Buffer.alloc(libc.OPAQUE_BYTES, 0xff));
libc.setSignalMask(attributes, Buffer.alloc(libc.OPAQUE_BYTES));
// What Node opens is closed on exec. What it inherited, such as a lock of whoever started the server, may not be.
for (const fd of existsSync("/dev/fd") ? readdirSync("/dev/fd").map(Number) : []) {
  if (fd > 2) libc.fcntl(fd, F_SETFD, "int", FD_CLOEXEC);
}

/**
 * Starts the command as the leader of a new session, with no signal ignored or blocked and no descriptor but its three
 * streams. Throws a StartError if it cannot. With `remembers`, it first tries where the last child's program was found,
 * as a shell does.
 */
export function startChild(
  command: readonly string[],
  { workingDir, env }: TaskEnvironment,
  streams: Streams,
  { remembers = false } = {},
): Child {
  const [program = ""] = command;
  const variables: string[] = [];
  for (const name in env) variables.push(`${name}=${env[name]}`);
  if (`${workingDir}${command.join("")}${variables.join("")}`.includes("\0")) throw new StartError(program, "EINVAL");
  const spawn = (path: string, argv: readonly string[]): number | string =>
    spawnIn(workingDir, path, argv, variables, streams);

  const { PATH: searchPath = SYSTEM_PATH } = env;
  if (
    remembers &&
    lastFound?.program === program &&
    lastFound.searchPath === searchPath &&
    lastFound.workingDir === workingDir
  ) {
    const outcome = spawn(lastFound.path, command);
    if (typeof outcome === "number") return { pid: outcome, exit: exitOf(outcome) };
  }
  let failure = "ENOENT";
  for (const path of placesOf(program, searchPath)) {
    const fullPath = isAbsolute(path) ? path : `${workingDir}/${path}`;
    // Checking for the file costs far less than a process that fails to exec.
    if (!existsSync(fullPath)) continue;
    // Given a relative path and a directory, macOS starts the program and yet reports ENOENT.
    let outcome = spawn(libc.IS_MACOS ? fullPath : path, command);
    lastFound = typeof outcome === "number" && isAbsolute(path) ? { program, searchPath, workingDir, path } : undefined;
    // A file with no #! line is a shell script.
    if (outcome === "ENOEXEC") outcome = spawn(SHELL, [SHELL, path, ...command.slice(1)]);
    if (typeof outcome === "number") return { pid: outcome, exit: exitOf(outcome) };
    if (!NOT_HERE.has(outcome)) throw new StartError(program, outcome);
    if (failure !== "EACCES") failure = outcome;
  }
  throw new StartError(program, failure);
}

/** posix_spawnp would search this process's PATH, and not the child's. */
function placesOf(program: string, searchPath: string): string[] {
  if (program === "") return [];
  return program.includes("/") ? [program] : searchPath.split(":").map((folder) => `${folder || "."}/${program}`);
}

/** Returns the new pid, or the error's name. */
function spawnIn(
  workingDir: string,
  path: string,
  argv: readonly string[],
  variables: readonly string[],
  streams: Streams,
): number | string {
  // Where the C library cannot enter the directory for the child, a shell does.
  const [file, args] = libc.addChdir
    ? [path, argv]
    : [SHELL, [SHELL, "-c", 'cd -- "$0" && exec "$@"', workingDir, path, ...argv.slice(1)]];
  const error =
    prepareActions(workingDir, streams) ||
    libc.spawn(newPid, file, actions, attributes, [...args, null], [...variables, null]);
  return error === 0 ? (newPid[0] ?? 0) : (ERROR_NAMES.get(error) ?? `error ${error}`);
}

/** Returns 0, or an error's number. The tasks of an array mostly need the same actions, which are then kept. */
function prepareActions(workingDir: string, streams: Streams): number {
  const wanted = `${streams} ${workingDir}`;
  if (wanted === preparedFor) return 0;
  libc.destroyActions(actions);
  libc.initActions(actions);
  const error = streams.map(redirect).find(Boolean) || (libc.addChdir?.(actions, workingDir) ?? 0);
  preparedFor = error === 0 ? wanted : undefined;
  return error;
}

function redirect(from: number | "null", fd: number): number {
  if (from === "null") return libc.addOpen(actions, fd, "/dev/null", constants.O_RDWR, 0);
  if (from !== fd) return libc.addDup2(actions, from, fd);
  // Only a copy of a descriptor loses the close-on-exec flag.
  return libc.addDup2(actions, fd, SPARE_FD) || libc.addDup2(actions, SPARE_FD, fd) || libc.addClose(actions, SPARE_FD);
}
