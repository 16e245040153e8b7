import { MusterClient } from "../../client/client.ts";
import { findHome } from "../../home/home.ts";
import { MusterError } from "../../model/errors.ts";
import type { Caller } from "../../model/schemas/job.ts";
import type { DescribedKind } from "../../model/schemas/job-kind.ts";
import { backoffMs } from "../../runtime/backoff.ts";
import { sleep, systemClock } from "../../runtime/clock.ts";
import { note } from "../output/terminal.ts";
import { ensureServer, followingTransport } from "./own-server.ts";
import { clientOf, findRemote } from "./remote.ts";

const RECONNECT = { firstMs: 100, longestMs: 2000 };
const MOST_RECONNECTS = 34;

export interface CommandSession {
  readonly client: MusterClient;
  /** Returns the working directory and environment, but only for the home's server. No other is ever given them. */
  caller(): Caller | undefined;
}

/** Finds the server: MUSTER_URL, else a login, else the home's own, which is started if it is not running. */
export async function connect(): Promise<CommandSession> {
  const home = findHome();
  const remote = findRemote(home);
  if (remote) return { client: clientOf(remote), caller: () => undefined };
  const server = await ensureServer(home);
  return { client: new MusterClient({ ...server, transport: followingTransport(home, server) }), caller };
}

/** The kinds of job that the server's configuration describes. */
export async function serversJobKinds(): Promise<DescribedKind[] | undefined> {
  return (await (await connect()).client.server()).jobKinds;
}

function caller(): Caller {
  const env = Object.entries(process.env).flatMap(([name, value]) => (value === undefined ? [] : [[name, value]]));
  return { workingDir: process.cwd(), env: Object.fromEntries(env) };
}

/** Repeats work that is safe to repeat while the server is away, for about a minute or for `most` tries. */
export async function retryOnOutage<Result>(work: () => Promise<Result>, most = MOST_RECONNECTS): Promise<Result> {
  for (let failures = 1; ; failures++) {
    try {
      return await work();
    } catch (error) {
      if (!isOutage(error) || failures >= most) throw error;
      if (failures === 5) note(`${error.message}; still trying`);
      await sleep(systemClock, backoffMs(RECONNECT, failures));
    }
  }
}

export function isOutage(error: unknown): error is MusterError {
  return error instanceof MusterError && error.code === "Unavailable";
}
