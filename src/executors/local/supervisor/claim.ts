import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { chmodSync, linkSync, mkdirSync, readdirSync, rmSync } from "node:fs";
import type { Server } from "node:net";
import { join } from "node:path";
import { codeOf } from "../../../runtime/system-error.ts";
import { dial, lastGeneration, SOCKETS, socketPath } from "../sockets.ts";

/**
 * Makes this process the only supervisor of the current directory, and gives its socket's path; or undefined if
 * another has it. Node has no file locks, and replacing a dead socket under one name would race. So each supervisor
 * links a socket that already listens to the next number, which only one can do.
 */
export async function claimFolder(server: Server): Promise<string | undefined> {
  mkdirSync(SOCKETS, { recursive: true });
  chmodSync(SOCKETS, 0o700);
  const draft = join(SOCKETS, `draft-${randomUUID()}`);
  await once(server.listen(draft), "listening");
  try {
    const last = await lastGeneration(".");
    if (await dial(socketPath(".", last))) return undefined;
    const path = socketPath(".", last + 1);
    linkSync(draft, path);
    // The number may have been free only because a later supervisor had cleared it away.
    if ((await lastGeneration(".")) !== last + 1) return undefined;
    for (const name of readdirSync(SOCKETS)) {
      if (Number(name) <= last) rmSync(join(SOCKETS, name), { force: true });
    }
    return path;
  } catch (error) {
    if (codeOf(error) === "EEXIST") return undefined;
    throw error;
  } finally {
    rmSync(draft, { force: true });
  }
}
