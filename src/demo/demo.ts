import { setMaxListeners } from "node:events";
import { join } from "node:path";
import { MusterClient } from "../client/client.ts";
import type { Control } from "../control/index.ts";
import { findHome, type Home } from "../home/home.ts";
import { ownerToken } from "../home/token.ts";
import { serverConfig } from "../model/schemas/config.ts";
import type { Manifest } from "../model/schemas/manifest.ts";
import { Closers } from "../server/closers.ts";
import { startServer } from "../server.ts";
import { meetPartner, PARTIES } from "./partner.ts";
import { RewoundClock } from "./rewound-clock.ts";
import { simulatedExecutor } from "./simulated-executor.ts";
import { SITE } from "./site.ts";
import { Teams } from "./teams.ts";

const PAST_MS = 24 * 3_600_000;

export interface Demo {
  readonly client: MusterClient;
  close(): Promise<void>;
}

/** A real server on simulated clusters. It lives through its past first, so all that it shows is the scheduler's work. */
export async function startDemo(home: Home, signal: AbortSignal): Promise<Demo> {
  const clock = new RewoundClock(PAST_MS);
  const closers = new Closers();
  const serve = async (at: Home, party: string, manifests: readonly Manifest[], started = (_: Control): void => {}) => {
    const server = await startServer({
      home: at,
      config: serverConfig.parse({ localCluster: false, party }),
      listen: { host: "127.0.0.1", port: 0 },
      manifests,
      background: false,
      simulation: { clock, executor: simulatedExecutor(clock), started },
    });
    closers.add(server.close);
    return new MusterClient({ url: server.url, token: ownerToken(at) });
  };
  const closing = new AbortController();
  setMaxListeners(0, closing.signal);
  let working: Promise<void> | undefined;
  const client = await serve(home, PARTIES.own, SITE, (control) => {
    working = new Teams(control, clock, clock.now() + PAST_MS, closing.signal).work();
  });
  await clock.catchUp(signal);
  await meetPartner(client, await serve(findHome({ MUSTER_HOME: join(home.dir, "partner") }), PARTIES.partner, []));
  closers.add(() => {
    closing.abort();
    return working;
  });
  return { client, close: closers.close };
}
