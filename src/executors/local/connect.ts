import { type ChildProcess, spawn } from "node:child_process";
import { closeSync, mkdirSync, openSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { sleep, systemClock } from "../../runtime/clock.ts";
import { SupervisorConnection } from "./connection.ts";
import { basicEnvironment } from "./launch.ts";
import { dial, lastGeneration, socketPath } from "./sockets.ts";

const CONNECT_TIMEOUT_MS = 30_000;
const RETRY_MS = 10;

/** In a build, this file is beside the supervisor. Run from source, it uses the last build. */
const SCRIPT = fileURLToPath(
  new URL(import.meta.url.endsWith(".ts") ? "../../../dist/supervisor.js" : "supervisor.js", import.meta.url),
);

/** Connects to the folder's supervisor, and starts one if there is none. */
export async function reachSupervisor(dataDir: string, signal: AbortSignal): Promise<SupervisorConnection> {
  const logPath = join(dataDir, "supervisor.log");
  let isStarted = false;
  let failure: string | undefined;
  for (const deadline = performance.now() + CONNECT_TIMEOUT_MS; performance.now() < deadline; ) {
    signal.throwIfAborted();
    const socket = await dial(socketPath(dataDir, await lastGeneration(dataDir)));
    const connection = socket && (await SupervisorConnection.open(socket, CONNECT_TIMEOUT_MS, signal));
    if (connection) return connection;
    signal.throwIfAborted();
    if (failure) throw new Error(`the supervisor could not start (${failure}); see ${logPath}`);
    if (!isStarted) {
      isStarted = true;
      startSupervisor(dataDir, logPath)
        .on("error", (error) => (failure = error.message))
        .on("exit", (code, killer) => {
          // A supervisor that finds another in its place exits with 0, and that other may have exited since.
          if (code === 0) isStarted = false;
          else failure = killer ?? `exit code ${code}`;
        });
    }
    await sleep(systemClock, RETRY_MS, signal);
  }
  throw new Error(`the supervisor does not answer; see ${logPath}`);
}

function startSupervisor(dataDir: string, logPath: string): ChildProcess {
  mkdirSync(dataDir, { recursive: true, mode: 0o700 });
  const log = openSync(logPath, "a", 0o600);
  try {
    // The supervisor works in its current directory. The argument only tells a reader of `ps` which directory that is.
    const child = spawn(process.execPath, [SCRIPT, dataDir], {
      cwd: dataDir,
      env: basicEnvironment(),
      detached: true,
      stdio: ["ignore", log, log],
    });
    child.unref();
    return child;
  } finally {
    closeSync(log);
  }
}
