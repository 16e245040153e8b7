import { spawnSync } from "node:child_process";
import { signal } from "./family.ts";
import type { Process, ProcessTable, Profile } from "./table.ts";

const COLUMNS = ["pid", "ppid", "pgid", "rss", "stat", "lstart"].flatMap((column) => ["-o", `${column}=`]);
const ROW = /^ *(\d+) +(\d+) +(\d+) +(\d+) +[^Z ]\S* +(.+?) *$/gm;

/**
 * The process table of systems with no /proc, such as macOS. It cannot see environments, so it knows only groups and
 * parents.
 */
export function psTable(): ProcessTable {
  const sizes = new Map<number, number>();
  const sizeOf = (pid: number): number => sizes.get(pid) ?? 0;

  function list(youngLeaders?: readonly number[]): Process[] {
    if (youngLeaders?.every((pid) => !signal(-pid, 0))) return [];
    sizes.clear();
    return [...ps("-A", ...COLUMNS).matchAll(ROW)].map(([, pid, parent, group, kibibytes, started]) => {
      sizes.set(Number(pid), Number(kibibytes) * 1024);
      const birth = Date.parse(`${started} UTC`) / 1000;
      return { pid: Number(pid), parent: Number(parent), session: Number(group), birth };
    });
  }

  return {
    // Start times are dates, so they differ between boots by themselves.
    boot: "",
    list,
    birthOf: () => Math.floor(Date.now() / 1000),
    // `birthOf` reads the clock a moment after the system did, and ps tells whole seconds.
    isAlive: (pid, birth) => list().some((found) => found.pid === pid && Math.abs(found.birth - birth) <= 2),
    stateOf,
    profileOf,
    variableOf: () => undefined,
    cluesOf: () => [],
    residentBytes: sizeOf,
    proportionalBytes: sizeOf,
  };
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
