import { nodeTransport } from "../../client/node-transport.ts";
import type { Transport } from "../../client/transport.ts";
import type { Home } from "../../home/home.ts";
import { readServerFile, type ServerFile } from "../../home/server-file.ts";
import { VERSION } from "../../model/version.ts";
import { note } from "../output/terminal.ts";
import { awaitServer, startBackground } from "./background.ts";
import { findServer, isRunning, stopServer } from "./server-process.ts";

/** Whoever stops a server gets this long to start their own, before a command that still needs one does. */
const RESTART_WITHIN_MS = 5000;

/** Returns the home's server. It starts one if none runs, and replaces a background server of another version. */
export async function ensureServer(home: Home): Promise<ServerFile> {
  const server = await findServer(home);
  if (server && (server.version === VERSION || !server.background)) return server;
  if (server) {
    note(`restarting the server, which is version ${server.version}, as ${VERSION}`);
    await stopServer(server);
  }
  return startBackground(home);
}

/** Sends each request to the server that has the home now: after a restart, that is on another port. */
export function followingTransport(home: Home, first: ServerFile): Transport {
  let server = first;
  let search: Promise<ServerFile> | undefined;
  return async ({ url, headers, ...request }) => {
    if (readServerFile(home)?.pid !== server.pid || !isRunning(server.pid)) {
      search ??= findSuccessor(home, server).finally(() => {
        search = undefined;
      });
      server = await search;
    }
    return nodeTransport({
      ...request,
      url: new URL(url.pathname + url.search, server.url),
      headers: { ...headers, authorization: `Bearer ${server.token}` },
    });
  };
}

/** Finds or starts the next server. Any version will do, or commands of two versions would keep restarting it. */
async function findSuccessor(home: Home, gone: ServerFile): Promise<ServerFile> {
  const hasCrashed = readServerFile(home)?.pid === gone.pid;
  const successor = await awaitServer(home, hasCrashed || !gone.background ? 0 : RESTART_WITHIN_MS);
  if (successor) return successor;
  // A server that was run by hand is not restarted, since only its owner knows its flags.
  if (!gone.background) throw new Error("the server has stopped");
  return startBackground(home);
}
