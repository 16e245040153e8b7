import { once } from "node:events";
import { mkdtemp, readdir, rm, symlink } from "node:fs/promises";
import { connect, type Socket } from "node:net";
import { join, resolve } from "node:path";
import { codeOf, ignoreMissing } from "../../runtime/system-error.ts";

/** Each supervisor's socket is in this folder, numbered one higher than the last. Only the highest counts. */
export const SOCKETS = "sockets";

/** This much fits in a socket's address on macOS; Linux allows four more. */
const LONGEST_ADDRESS_BYTES = 103;

export function socketPath(dataDir: string, generation: number): string {
  return join(dataDir, SOCKETS, `${generation}`);
}

/** Returns the number of the newest socket, which is zero before the first supervisor. */
export async function lastGeneration(dataDir: string): Promise<number> {
  const names = (await readdir(join(dataDir, SOCKETS)).catch(ignoreMissing)) ?? [];
  return Math.max(0, ...names.filter((name) => /^\d+$/.test(name)).map(Number));
}

/** Connects to a socket, or returns undefined if nobody listens there. */
export async function dial(path: string): Promise<Socket | undefined> {
  if (Buffer.byteLength(path) > LONGEST_ADDRESS_BYTES) return dialByShortcut(path);
  const socket = connect({ path });
  try {
    await once(socket, "connect");
    return socket;
  } catch (error) {
    return codeOf(error) === "ECONNREFUSED" || codeOf(error) === "ECONNRESET" ? undefined : ignoreMissing(error);
  }
}

async function dialByShortcut(path: string): Promise<Socket | undefined> {
  // TMPDIR is not used, since its path may be too long as well.
  const folder = await mkdtemp("/tmp/muster-");
  try {
    await symlink(resolve(path), join(folder, "socket"));
    // An error while the shortcut is being removed has no listener yet. The caller sees a closed socket.
    return (await dial(join(folder, "socket")))?.on("error", () => {});
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
