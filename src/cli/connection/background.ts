import { spawn } from "node:child_process";
import { closeSync, openSync } from "node:fs";
import { createHome, type Home } from "../../home/home.ts";
import type { ServerFile } from "../../home/server-file.ts";
import { type ErrorCode, MusterError } from "../../model/errors.ts";
import { sleep, systemClock } from "../../runtime/clock.ts";
import { findServer } from "./server-process.ts";

/** What `serve --background` sends to the command that started it. */
export interface StartReport {
  readonly failure?: { readonly code: ErrorCode; readonly message: string };
}

const START_WITHIN_MS = 60_000;
const RIVAL_WITHIN_MS = 2000;

/** Starts the home's server. Several commands may do so at once: the home's lock picks one, and all use that. */
export async function startBackground(home: Home): Promise<ServerFile> {
  const deadline = Date.now() + START_WITHIN_MS;
  for (;;) {
    const { failure } = await launch(home);
    if (failure && failure.code !== "Conflict") {
      throw new MusterError(failure.code, `the server could not start:\n${failure.message}`);
    }
    // The lock's holder may be shutting down, and then this command launches a server again.
    const server = await awaitServer(home, RIVAL_WITHIN_MS);
    if (server) return server;
    if (Date.now() > deadline) {
      throw new MusterError(
        "Unavailable",
        `${failure?.message ?? "the server does not answer"}; see ${home.serverLog}`,
      );
    }
  }
}

export async function awaitServer(home: Home, patienceMs: number): Promise<ServerFile | undefined> {
  const deadline = Date.now() + patienceMs;
  for (;;) {
    const server = await findServer(home);
    if (server || Date.now() >= deadline) return server;
    await sleep(systemClock, 50);
  }
}

/** Spawns a server and waits for its report even if another is up first, so that it cannot take over after a `stop`. */
function launch(home: Home): Promise<StartReport> {
  createHome(home);
  const log = openSync(home.serverLog, "a", 0o600);
  const child = spawn(process.execPath, [...process.argv.slice(1, 2), "serve", "--background"], {
    cwd: home.dir,
    env: { ...process.env, MUSTER_HOME: home.dir },
    detached: true,
    stdio: ["ignore", log, log, "ipc"],
  });
  closeSync(log);
  return new Promise<StartReport>((resolve, reject) => {
    child.once("message", (report) => resolve(report as StartReport));
    child.once("error", reject);
    child.once("close", (code, signal) => {
      const message = `it ended with ${signal ?? `exit code ${code}`}; see ${home.serverLog}`;
      resolve({ failure: { code: "Internal", message } });
    });
  }).finally(() => child.unref());
}
