import { readFileSync } from "node:fs";
import { MusterClient } from "../../client/client.ts";
import { nodeTransport } from "../../client/node-transport.ts";
import type { Home } from "../../home/home.ts";
import { readServerFile, type ServerFile } from "../../home/server-file.ts";
import { MusterError } from "../../model/errors.ts";
import { sleep, systemClock } from "../../runtime/clock.ts";

const ANSWER_WITHIN_MS = 20_000;
const END_WITHIN_MS = 30_000;

/** Returns the home's server if it is up. After a crash, the pid and port in its file may belong to other programs. */
export async function findServer(home: Home): Promise<ServerFile | undefined> {
  const file = readServerFile(home);
  if (!file || !isRunning(file.pid)) return undefined;
  const signal = AbortSignal.timeout(ANSWER_WITHIN_MS);
  try {
    return (await pidAt(file, signal)) === file.pid ? file : undefined;
  } catch {
    if (!signal.aborted) return undefined;
    throw new MusterError("Unavailable", `the server (pid ${file.pid}) does not answer; see ${home.serverLog}`);
  }
}

async function pidAt(file: ServerFile, signal: AbortSignal): Promise<number> {
  if (!file.replica) return (await new MusterClient({ ...file, transport: nodeTransport }).server({ signal })).pid;
  const { body } = await nodeTransport({ method: "GET", url: new URL("/healthz?pid", file.url), headers: {}, signal });
  let text = "";
  for await (const bytes of body) text += Buffer.from(bytes);
  return Number(text);
}

/** Resolves once the process has gone, and so has let go of the home. */
export async function stopServer({ pid }: ServerFile): Promise<void> {
  try {
    process.kill(pid, "SIGTERM");
  } catch (error) {
    if (Object(error).code !== "ESRCH") throw error;
  }
  const deadline = Date.now() + END_WITHIN_MS;
  while (isRunning(pid)) {
    if (Date.now() > deadline) {
      throw new MusterError("Unavailable", `the server has not ended; "kill -9 ${pid}" ends it, and loses no work`);
    }
    await sleep(systemClock, 10);
  }
}

export function isRunning(pid: number): boolean {
  try {
    process.kill(pid, 0);
    // In a container with no init, a process that has ended may stay a zombie for good.
    return process.platform !== "linux" || !/\) Z [^)]*$/.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}
