// The C library's calls for starting and reaping a process. Node's own cannot tell a real-time signal from exit code 0,
// and copy the parent's page tables for each child.
import koffi from "koffi";

/** This size fits any system's posix_spawnattr_t, posix_spawn_file_actions_t, sigset_t, siginfo_t or rusage. */
export const OPAQUE_BYTES = 512;

export const IS_MACOS = process.platform === "darwin";

const library = koffi.load(null);

type Call<Args extends unknown[]> = (...args: Args) => number;
type Strings = readonly (string | null)[];

function optional<Args extends unknown[]>(prototype: string): Call<Args> | undefined {
  try {
    return library.func(prototype);
  } catch {
    return undefined;
  }
}

export const spawn: Call<
  [pid: Int32Array, path: string, actions: Buffer, attributes: Buffer, argv: Strings, envp: Strings]
> = library.func("int posix_spawn(void *, const char *, void *, void *, const char **, const char **)");

export const wait4: Call<[pid: number, status: Int32Array, options: number, usage: Rusage]> = library.func(
  "int wait4(int, void *, int, void *)",
);

export const waitid: Call<[type: number, id: number, info: Int32Array, options: number]> = library.func(
  "int waitid(int, unsigned int, void *, int)",
);

/** This call exists only on Linux. */
export const prctl = optional<[option: number, type: "long", value: number]>("int prctl(int, ...)");

/** On Linux the pid follows three ints, at the alignment of a long. */
const SIGINFO = koffi.struct({ head: koffi.array("int", 3), pid: [koffi.alignof("long"), "int"] });
const PID_AT = koffi.offsetof(SIGINFO, "pid") / Int32Array.BYTES_PER_ELEMENT;

export function pidInSiginfo(info: Int32Array): number {
  return info[PID_AT] ?? 0;
}

/** An rusage is a row of longs. */
const Longs = koffi.sizeof("long") === 8 ? BigInt64Array : Int32Array;

export type Rusage = InstanceType<typeof Longs>;

export function newRusage(): Rusage {
  return new Longs(OPAQUE_BYTES / Longs.BYTES_PER_ELEMENT);
}

/** The first five are the seconds and microseconds of user time, the same of system time, and the peak of memory. */
export function readRusage(usage: Rusage): { readonly cpuSeconds: number; readonly maxrss: number } {
  // On macOS the microseconds are ints, with padding above them.
  const microseconds = Number(BigInt.asIntN(32, BigInt(usage[1] ?? 0) + BigInt(usage[3] ?? 0)));
  return { cpuSeconds: Number(usage[0]) + Number(usage[2]) + microseconds / 1e6, maxrss: Number(usage[4]) };
}

export const initAttributes: Call<[attributes: Buffer]> = library.func("int posix_spawnattr_init(void *)");

export const setFlags: Call<[attributes: Buffer, flags: number]> = library.func(
  "int posix_spawnattr_setflags(void *, short)",
);

export const setDefaultSignals: Call<[attributes: Buffer, signals: Buffer]> = library.func(
  "int posix_spawnattr_setsigdefault(void *, void *)",
);

export const setSignalMask: Call<[attributes: Buffer, signals: Buffer]> = library.func(
  "int posix_spawnattr_setsigmask(void *, void *)",
);

export const initActions: Call<[actions: Buffer]> = library.func("int posix_spawn_file_actions_init(void *)");

export const destroyActions: Call<[actions: Buffer]> = library.func("int posix_spawn_file_actions_destroy(void *)");

export const addDup2: Call<[actions: Buffer, from: number, to: number]> = library.func(
  "int posix_spawn_file_actions_adddup2(void *, int, int)",
);

export const addClose: Call<[actions: Buffer, fd: number]> = library.func(
  "int posix_spawn_file_actions_addclose(void *, int)",
);

export const addOpen: Call<[actions: Buffer, fd: number, path: string, flags: number, mode: number]> = library.func(
  "int posix_spawn_file_actions_addopen(void *, int, const char *, int, unsigned int)",
);

export const fcntl: Call<[fd: number, command: number, type: "int", value: number]> =
  library.func("int fcntl(int, int, ...)");

/** This call is absent before glibc 2.29, as on Red Hat Enterprise Linux 8. */
export const addChdir = optional<[actions: Buffer, path: string]>(
  "int posix_spawn_file_actions_addchdir_np(void *, const char *)",
);

type LimitArgs = [pid: number, resource: number, limits: BigUint64Array, before: null];

/**
 * This call exists only on Linux. Each limit has 64 bits, which on a 32-bit system takes glibc's second name for the
 * call.
 */
export const prlimit =
  optional<LimitArgs>("int prlimit64(int, int, void *, void *)") ??
  optional<LimitArgs>("int prlimit(int, int, void *, void *)");

const sysctl = optional<[name: Int32Array, length: number, value: Buffer, size: BigUint64Array, change: null, none: 0]>(
  "int sysctl(void *, unsigned int, void *, void *, void *, size_t)",
);
/** CTL_KERN, KERN_PROC and KERN_PROC_PID ask for a kinfo_proc, which has p_sigignore and p_sigcatch at these offsets. */
const KINFO_PROC = { name: [1, 14, 1], bytes: 648, ignored: 232, caught: 236 };

/** Returns the signals that a process catches and ignores, as bits, or undefined on other systems. */
export function signalSetsOnMacOs(pid: number): { readonly caught: number; readonly ignored: number } | undefined {
  if (!IS_MACOS) return undefined;
  const name = Int32Array.of(...KINFO_PROC.name, pid);
  // If the process has gone, the sets stay empty.
  const info = Buffer.alloc(KINFO_PROC.bytes);
  sysctl?.(name, name.length, info, BigUint64Array.of(BigInt(info.length)), null, 0);
  return { caught: info.readUInt32LE(KINFO_PROC.caught), ignored: info.readUInt32LE(KINFO_PROC.ignored) };
}
