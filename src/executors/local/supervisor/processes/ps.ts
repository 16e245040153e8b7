import { spawnSync } from "node:child_process";
import { signalSetsOnMacOs } from "../../children/libc.ts";
import { signal } from "./family.ts";
import type { Process, ProcessTable, ProcessUsage, Profile, SignalHandling } from "./table.ts";

const COLUMNS = ["pid", "ppid", "pgid", "rss", "time", "stat", "lstart"].flatMap((column) => ["-o", `${column}=`]);
const ROW = /^ *(\d+) +(\d+) +(\d+) +(\d+) +(\S+) +[^Z ]\S* +(.+?) *$/gm;

/**
 * The process table of systems with no /proc, such as macOS. It cannot see environments, so it knows only groups and
 * parents.
 */
export function psTable(): ProcessTable {
  const usages = new Map<number, ProcessUsage>();
  const usageOf = ({ pid }: Process): ProcessUsage | undefined => (signal(pid, 0) ? usages.get(pid) : undefined);

  function list(youngLeaders?: readonly number[]): Process[] {
    if (youngLeaders?.every((pid) => !signal(-pid, 0))) return [];
    usages.clear();
    return [...ps("-A", ...COLUMNS).matchAll(ROW)].map(([, pid, parent, group, kibibytes, time = "", started]) => {
      const bytes = Number(kibibytes) * 1024;
      const memory = { residentBytes: bytes, fileBytes: 0, peakBytes: bytes };
      usages.set(Number(pid), { ownSeconds: secondsIn(time), childrenSeconds: 0, ...memory });
      const birth = Date.parse(`${started} UTC`) / 1000;
      return {
        pid: Number(pid),
        parent: Number(parent),
        session: Number(group),
        birth,
        stamp: `${pid} ${birth} ${bytes} ${time}`,
      };
    });
  }

  return {
    // Start times are dates, so they differ between boots by themselves.
    boot: "",
    list,
    listInSteps: () => [list()],
    lastPid: () => undefined,
    birthOf: () => Math.floor(Date.now() / 1000),
    // `birthOf` reads the clock a moment after the system did, and ps tells whole seconds.
    isAlive: (pid, birth) => list().some((found) => found.pid === pid && Math.abs(found.birth - birth) <= 2),
    stateOf,
    profileOf,
    handlingOf,
    awaitsSignal: () => false,
    scriptOf: async () => "",
    variableOf: () => undefined,
    cluesOf: () => [],
    remainsOf: () => ({}),
    usageOf,
    proportionalBytes: async (listed) => usageOf(listed)?.residentBytes ?? 0,
    mayBeInherited: () => false,
  };
}

/** Reads `MINUTES:SECONDS.HUNDREDTHS`, as on macOS, or POSIX's `[DAYS-]HOURS:MINUTES:SECONDS`. */
function secondsIn(time: string): number {
  const [seconds = 0, minutes = 0, hours = 0, days = 0] = time.split(/[-:]/).map(Number).reverse();
  return seconds + 60 * (minutes + 60 * (hours + 24 * days));
}

function handlingOf(pid: number): SignalHandling {
  const column = (name: string): string => ps("-o", `${name}=`, "-p", `${pid}`).trim();
  const setIn = (name: string): number => Number.parseInt(column(name).slice(-8), 16) || 0;
  // The ps of macOS has no columns for these.
  const sets = signalSetsOnMacOs(pid) ?? { caught: setIn("sigcatch"), ignored: setIn("sigignore") };
  const executable = column("comm");
  return { executable, title: executable, ...sets, hasInputOfJob: false };
}

function stateOf({ pid }: Process): "running" | "paused" | "ended" {
  const [state = "Z"] = signal(pid, 0) ? ps("-o", "stat=", "-p", `${pid}`).trim() : "";
  return state === "Z" ? "ended" : state === "T" ? "paused" : "running";
}

/**
 * ps shows neither handlers nor pipes. So this assumes that tee reads from all other processes, and that those handle
 * SIGTERM.
 */
function profileOf(pid: number): Profile {
  const argv = ps("-ww", "-o", "args=", "-p", `${pid}`).trim().split(" ");
  const isTee = /(^|\/)tee$/.test(argv[0] ?? "");
  if (isTee) return { argv, onTerm: "dies", isBackground: false, input: "pipe", outputs: [] };
  return { argv, onTerm: "handles", isBackground: false, outputs: ["pipe"] };
}

function ps(...args: string[]): string {
  const env = { PATH: "/bin:/usr/bin", LC_ALL: "C", TZ: "UTC" };
  return spawnSync("ps", args, { env, encoding: "utf8", maxBuffer: Infinity }).stdout ?? "";
}
