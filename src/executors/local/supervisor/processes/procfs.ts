import { closeSync, existsSync, openSync, readdirSync, readFileSync, readlinkSync, readSync } from "node:fs";
import { constants } from "node:os";
import { basename } from "node:path";
import { messageOf } from "../../../../model/errors.ts";
import { codeOf } from "../../../../runtime/system-error.ts";
import { EXEC_MARK_VARIABLE, MARK_VARIABLE } from "./family.ts";
import type { Process, ProcessTable, Profile } from "./table.ts";

/** Positions in /proc/PID/stat, counted from the field after the name. */
const STAT = {
  state: 0,
  parent: 1,
  session: 3,
  flags: 6,
  threads: 17,
  birth: 19,
  exitSignal: 35,
  envStart: 47,
  envEnd: 48,
} as const;
const KERNEL_THREAD = 0x20_0000;
const MARKS = new RegExp(`(?:^|\0)(?:${MARK_VARIABLE}|${EXEC_MARK_VARIABLE})=([^\0]+)`, "g");
/** With more pids than this to try, listing the folder is cheaper. */
const MOST_GUESSES = 64;
const CATCH_UP_ROUNDS = 8;

const scratch = Buffer.allocUnsafe(16 * 1024);

/** The process table of Linux, read from /proc. */
export function procfsTable(): ProcessTable {
  return {
    // A container that restarts keeps the boot id, and counts its pids anew.
    boot: `${readSmall("/proc/sys/kernel/random/boot_id").trim()} ${linkOf("/proc/self/ns/pid")}`,
    list,
    birthOf: (pid) => Number(statOf(pid)[STAT.birth] ?? 0),
    isAlive: (pid, birth) => Number(statOf(pid)[STAT.birth]) === birth,
    stateOf,
    profileOf,
    variableOf,
    cluesOf,
    residentBytes,
    proportionalBytes: (pid) =>
      sum(`/proc/${pid}/smaps_rollup`, /^Pss_(?:Anon|Shmem):\s*(\d+)/gm) ?? residentBytes(pid),
  };
}

/** Pids are given out in order, so the children of a young task are among the few that came after it. */
function list(youngLeaders?: readonly number[]): Process[] {
  let last = lastPid();
  const isNear = youngLeaders?.every((pid) => pid <= last && last - pid <= MOST_GUESSES);
  const pids = youngLeaders && isNear ? range(Math.min(...youngLeaders), last) : allPids();
  const found = pids.flatMap(describe);
  // A daemon forks and exits, perhaps between our listing it and reading it.
  for (let round = 0; round < CATCH_UP_ROUNDS; round++) {
    const latest = lastPid();
    if (!(latest > last)) break;
    found.push(...range(last + 1, latest).flatMap(describe));
    last = latest;
  }
  return found;
}

function allPids(): number[] {
  try {
    return readdirSync("/proc").map(Number).filter(Boolean);
  } catch (error) {
    // The likely cause is a lack of file descriptors. To crash now would lose every task.
    console.error(`cannot list processes: ${messageOf(error)}`);
    return [];
  }
}

function lastPid(): number {
  return Number(readSmall("/proc/loadavg").split(" ")[4]);
}

function range(first: number, last: number): number[] {
  return Array.from({ length: last - first + 1 }, (_, at) => first + at);
}

function describe(pid: number): Process[] {
  // Most guesses are wrong, and an exception costs more than a check.
  const stat = existsSync(`/proc/${pid}`) ? statOf(pid) : [];
  // A guessed pid may be a thread's, which would count its process's memory again.
  const isThread = stat[STAT.exitSignal] === "-1";
  if (isDead(stat) || isThread || Number(stat[STAT.flags]) & KERNEL_THREAD) return [];
  return [
    { pid, parent: Number(stat[STAT.parent]), session: Number(stat[STAT.session]), birth: Number(stat[STAT.birth]) },
  ];
}

function stateOf({ pid, birth }: Process): "running" | "paused" | "ended" {
  const stat = statOf(pid);
  if (isDead(stat) || Number(stat[STAT.birth]) !== birth) return "ended";
  return stat[STAT.state] === "T" ? "paused" : "running";
}

/** A process whose first thread has ended shows as a zombie while the others run. */
function isDead(stat: readonly string[]): boolean {
  return stat.length === 0 || (/[ZX]/.test(stat[STAT.state] ?? "") && Number(stat[STAT.threads]) <= 1);
}

function statOf(pid: number): string[] {
  const text = readSmall(`/proc/${pid}/stat`);
  // The process's name may hold spaces and brackets of its own.
  return text === "" ? [] : text.slice(text.lastIndexOf(")") + 2).split(" ");
}

function profileOf(pid: number): Profile {
  const status = readSmall(`/proc/${pid}/status`);
  const has = (set: string, name: NodeJS.Signals): boolean => {
    const [, lowBits = "0"] = new RegExp(`^Sig${set}:\\s*\\w*(\\w{8})$`, "m").exec(status) ?? [];
    return (Number.parseInt(lowBits, 16) & (1 << (constants.signals[name] - 1))) !== 0;
  };
  // Around a fork, shells and libc block every signal, even SIGSEGV. The process then runs, or waits for a vfork's child.
  const isForking = has("Blk", "SIGSEGV") && /^State:\s*(D|R.*^Threads:\s*1$)/ms.test(status);
  // A program that takes its signals by signalfd blocks them. One that is in sigwait has unblocked them for the while.
  const isHandled =
    has("Cgt", "SIGTERM") ||
    (has("Blk", "SIGTERM") && !isForking) ||
    readSmall(`/proc/${pid}/wchan`).includes("sigtimedwait");
  const [input, ...outputs] = [0, 1, 2].map((fd) => /^pipe:.*/.exec(linkOf(`/proc/${pid}/fd/${fd}`))?.[0]);
  return {
    argv: readSmall(`/proc/${pid}/cmdline`).split("\0"),
    onTerm: has("Ign", "SIGTERM") ? "ignores" : isHandled ? "handles" : "dies",
    isBackground: has("Ign", "SIGQUIT"),
    input,
    outputs: outputs.filter((pipe) => pipe !== undefined),
  };
}

function variableOf(pid: number, name: string): string | undefined {
  try {
    const entries = readFileSync(`/proc/${pid}/environ`, "utf8").split("\0");
    return entries.find((entry) => entry.startsWith(`${name}=`))?.slice(name.length + 1);
  } catch {
    return undefined;
  }
}

function cluesOf(pid: number): string[] | undefined {
  const limit = /^Max file locks +(\d+)/m.exec(readSmall(`/proc/${pid}/limits`))?.slice(1) ?? [];
  let environment: string;
  try {
    environment = readFileSync(`/proc/${pid}/environ`, "latin1");
  } catch (error) {
    return codeOf(error) === "EACCES" || codeOf(error) === "EPERM" ? limit : undefined;
  }
  if (environment === "") {
    // The environment also reads as empty during exec and exit.
    const stat = statOf(pid);
    if (!(Number(stat[STAT.envEnd]) > 0 && stat[STAT.envStart] === stat[STAT.envEnd])) return undefined;
  }
  const pipes = [1, 2].map((fd) => basename(linkOf(`/proc/${pid}/fd/${fd}`), " (deleted)"));
  return [...Array.from(environment.matchAll(MARKS), ([, mark = ""]) => mark), ...pipes, ...limit];
}

/** Pages of files are left out, since the system takes those back when it needs them. */
function residentBytes(pid: number): number {
  return sum(`/proc/${pid}/status`, /^Rss(?:Anon|Shmem):\s*(\d+)/gm) ?? 0;
}

function sum(path: string, kibibytes: RegExp): number | undefined {
  const rows = [...readSmall(path).matchAll(kibibytes)];
  return rows.length > 0 ? rows.reduce((total, row) => total + Number(row[1]) * 1024, 0) : undefined;
}

/**
 * Reads a small file, or returns "" if it has gone. It allocates no buffer, unlike readFileSync, and runs several times
 * for each task.
 */
function readSmall(path: string): string {
  let file: number | undefined;
  try {
    file = openSync(path, "r");
    return scratch.toString("latin1", 0, readSync(file, scratch));
  } catch {
    return "";
  } finally {
    if (file !== undefined) closeSync(file);
  }
}

function linkOf(path: string): string {
  try {
    return readlinkSync(path);
  } catch {
    return "";
  }
}
