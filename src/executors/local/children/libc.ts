// The C library's calls for starting and reaping a process. Node's own cannot tell a real-time signal from exit code 0,
// and copy the parent's page tables for each child.
import koffi from "koffi";

/** This size fits any system's posix_spawnattr_t, posix_spawn_file_actions_t or sigset_t. */
export const OPAQUE_BYTES = 512;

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

export const wait4: Call<[pid: number, status: Int32Array, options: number, usage: null]> = library.func(
  "int wait4(int, void *, int, void *)",
);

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
