import { existsSync, readdirSync, readFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { basename } from "node:path";
import { messageOf } from "../../../../model/errors.ts";
import { codeOf } from "../../../../runtime/system-error.ts";
import { EXEC_MARK_VARIABLE, MARK_VARIABLE } from "./family.ts";
import { keptOpen, linkOf, readSmall, signalSet } from "./proc-files.ts";
import { awaitsSignal, handlingOf, scriptOf } from "./procfs-signals.ts";
import { hasSignal, type Process, type ProcessTable, type ProcessUsage, type Profile } from "./table.ts";

/** Positions in /proc/PID/stat, counted from the field after the name. */
const STAT = {
  state: 0,
  parent: 1,
  session: 3,
  flags: 6,
  /** Four counts of page faults are followed by the four times. */
  faults: 7,
  user: 11,
  system: 12,
  childrenUser: 13,
  childrenSystem: 14,
  threads: 17,
  birth: 19,
  pages: 21,
  exitSignal: 35,
  envStart: 47,
  envEnd: 48,
} as const;
const KERNEL_THREAD = 0x20_0000;
const MARKS = new RegExp(`(?:^|\0)(?:${MARK_VARIABLE}|${EXEC_MARK_VARIABLE})=([^\0]+)`, "g");
/** With more pids than this to try, listing the folder is cheaper. */
const MOST_GUESSES = 64;
const CATCH_UP_ROUNDS = 8;
const PIDS_IN_A_STEP = 64;
/** USER_HZ, which is the same on every architecture that Node runs on. */
const TICKS_PER_SECOND = 100;

/** The process table of Linux, read from /proc. */
export function procfsTable(): ProcessTable {
  let ownPeakBytes = 0;
  return {
    // A container that restarts keeps the boot id, and counts its pids anew.
    boot: `${readSmall("/proc/sys/kernel/random/boot_id").trim()} ${linkOf("/proc/self/ns/pid")}`,
    list: (youngLeaders) => [...listInSteps(youngLeaders)].flat(),
    listInSteps,
    lastPid,
    birthOf: (pid) => Number(statOf(pid)[STAT.birth] ?? 0),
    isAlive: (pid, birth) => Number(statOf(pid)[STAT.birth]) === birth,
    stateOf,
    profileOf,
    handlingOf,
    awaitsSignal,
    scriptOf,
    variableOf,
    cluesOf,
    remainsOf: (pid) => ({ session: Number(statOf(pid)[STAT.session]), clue: limitOf(pid)[0] }),
    usageOf,
    proportionalBytes,
    mayBeInherited(peakBytes) {
      // A peak never falls, so it is read again only when the last reading does not settle the matter.
      if (peakBytes > ownPeakBytes) ownPeakBytes = bytesIn(readSmall("/proc/self/status"), "VmHWM") ?? 0;
      return peakBytes <= ownPeakBytes || ownPeakBytes === 0;
    },
  };
}

/** Pids are given out in order, so the children of a young task are among the few that came after it. */
function* listInSteps(youngLeaders?: readonly number[]): Iterable<Process[]> {
  let last = lastPid();
  const isNear = youngLeaders?.every((pid) => pid <= last && last - pid <= MOST_GUESSES);
  const pids = youngLeaders && isNear ? existingPids(Math.min(...youngLeaders), last) : allPids();
  for (let at = 0; at < pids.length; at += PIDS_IN_A_STEP) yield pids.slice(at, at + PIDS_IN_A_STEP).flatMap(describe);
  // A daemon forks and exits, perhaps between our listing it and reading it.
  for (let round = 0; round < CATCH_UP_ROUNDS; round++) {
    const latest = lastPid();
    if (!(latest > last)) break;
    yield existingPids(last + 1, latest).flatMap(describe);
    last = latest;
  }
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

const readLoad = keptOpen("/proc/loadavg");

function lastPid(): number {
  const load = readLoad();
  return load === "" ? Number.NaN : Number(load.slice(load.lastIndexOf(" ")));
}

/** Most guesses are wrong, and an exception costs more than a check. */
function existingPids(first: number, last: number): number[] {
  return Array.from({ length: last - first + 1 }, (_, at) => first + at).filter((pid) => existsSync(`/proc/${pid}`));
}

function describe(pid: number): Process[] {
  const stat = statOf(pid);
  // A guessed pid may be a thread's, which would count its process's memory again.
  const isThread = stat[STAT.exitSignal] === "-1";
  if (isDead(stat) || isThread || Number(stat[STAT.flags]) & KERNEL_THREAD) return [];
  const birth = Number(stat[STAT.birth]);
  const stamp = [pid, birth, stat[STAT.pages], ...stat.slice(STAT.faults, STAT.childrenSystem + 1)].join(" ");
  return [{ pid, parent: Number(stat[STAT.parent]), session: Number(stat[STAT.session]), birth, stamp }];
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
  const has = (set: "Blk" | "Ign" | "Cgt", name: NodeJS.Signals): boolean => hasSignal(signalSet(status, set), name);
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
  const limit = limitOf(pid);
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

function limitOf(pid: number): string[] {
  return /^Max file locks +(\d+)/m.exec(readSmall(`/proc/${pid}/limits`))?.slice(1) ?? [];
}

function usageOf({ pid, birth }: Process): ProcessUsage | undefined {
  const stat = statOf(pid);
  if (isDead(stat) || Number(stat[STAT.birth]) !== birth) return undefined;
  const seconds = (user: number, system: number): number =>
    (Number(stat[user]) + Number(stat[system])) / TICKS_PER_SECOND;
  const status = readSmall(`/proc/${pid}/status`);
  return {
    ownSeconds: seconds(STAT.user, STAT.system),
    childrenSeconds: seconds(STAT.childrenUser, STAT.childrenSystem),
    residentBytes: (bytesIn(status, "RssAnon") ?? 0) + (bytesIn(status, "RssShmem") ?? 0),
    fileBytes: bytesIn(status, "RssFile") ?? 0,
    peakBytes: bytesIn(status, "VmHWM") ?? 0,
  };
}

/** The read is on another thread, because the kernel walks all of the process's pages for it. */
async function proportionalBytes(listed: Process): Promise<number> {
  const rollup = await readFile(`/proc/${listed.pid}/smaps_rollup`, "latin1").catch(() => "");
  const anonymous = bytesIn(rollup, "Pss_Anon");
  if (anonymous === undefined) return usageOf(listed)?.residentBytes ?? 0;
  return anonymous + (bytesIn(rollup, "Pss_Shmem") ?? 0);
}

/** Reads a line such as "VmHWM:  1024 kB". */
function bytesIn(text: string, name: string): number | undefined {
  const at = text.indexOf(`\n${name}:`);
  return at < 0 ? undefined : Number.parseInt(text.slice(at + name.length + 2), 10) * 1024;
}
