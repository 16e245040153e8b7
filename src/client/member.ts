import { MusterError, messageOf } from "../model/errors.ts";
import type { Assignment } from "../model/schemas/swarm.ts";
import { backoffMs } from "../runtime/backoff.ts";
import { sleep, systemClock } from "../runtime/clock.ts";
import { type ApiCall, HttpConnection } from "./connection.ts";
import type { Transport } from "./transport.ts";

const RECONNECT = { firstMs: 50, longestMs: 1000 };
/** The server answers within 25 s, so a connection that is silent for this long is dead. */
const PATIENCE_MS = 35_000;

/**
 * Follows the assignments of a member of a swarm with `handover: live`. It calls `onAssignment` with each new one, and
 * acknowledges it once that has resolved: by then the program must have stopped all work on items that it has lost.
 *
 * It outlasts any outage of the server, and resolves when the signal aborts. It rejects if `onAssignment` does, or if
 * the server has given this member up or has lost track of it; the program must then exit, since its items may be
 * another's.
 */
export async function followAssignments(
  onAssignment: (assignment: Assignment) => void | Promise<void>,
  { signal, env = process.env }: { signal?: AbortSignal; env?: Readonly<Record<string, string | undefined>> } = {},
): Promise<void> {
  const { MUSTER_MEMBER_TOKEN: token, MUSTER_SERVER_URL: url, MUSTER_SERVER_URL_FILE: urlFile } = env;
  if (token === undefined || (url ?? urlFile) === undefined) {
    throw new MusterError("Invalid", 'this is not a member of a swarm that has "handover: live"');
  }
  const send = async <Answer>(call: ApiCall): Promise<Answer | undefined> => {
    for (let failures = 1; !signal?.aborted; failures++) {
      const attempt = new AbortController();
      const giveUp = (): void => attempt.abort();
      const timer = setTimeout(giveUp, PATIENCE_MS);
      signal?.addEventListener("abort", giveUp);
      try {
        const connection = new HttpConnection(urlFile ? await readUrl(urlFile) : `${url}`, token, transport);
        return await connection.json<Answer>({ ...call, signal: attempt.signal });
      } catch (error) {
        if (error instanceof MusterError && (error.code === "Unauthorized" || error.code === "Invalid")) throw error;
      } finally {
        clearTimeout(timer);
        signal?.removeEventListener("abort", giveUp);
      }
      await sleep(systemClock, backoffMs(RECONNECT, failures), signal);
    }
    return undefined;
  };

  for (let version = 0; ; ) {
    const assignment = await send<Assignment>({ method: "GET", path: ["assignment"], query: { after: version } });
    if (!assignment) return;
    if (assignment.version <= version) continue;
    await onAssignment(assignment);
    version = assignment.version;
    await send({ method: "POST", path: ["assignment", "acknowledge"], body: { version } });
  }
}

/**
 * This transport avoids `fetch`, which is slow to load, because items wait while a new member starts. It imports Node's
 * modules only when it is first used.
 */
const transport: Transport = async (request) => {
  const { nodeTransport } = await import("./node-transport.ts");
  // Only an answer may end a member. Even a certificate that has expired is an outage to outlast.
  return nodeTransport(request).catch((error: unknown) => Promise.reject(new Error(messageOf(error))));
};

/** A background server has another port each time that it starts. */
async function readUrl(file: string): Promise<string> {
  const { readFile } = await import("node:fs/promises");
  return (await readFile(file, "utf8")).trim();
}
