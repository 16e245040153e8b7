import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { MusterClient } from "../src/client/client.ts";
import { findHome, type Home } from "../src/home/home.ts";
import { readServerFile } from "../src/home/server-file.ts";
import { Daemon, makeFolder, removeFolder } from "../test/harness/kube/daemon.ts";

import { type Figures, seconds } from "./measure.ts";

export const CLI = fileURLToPath(new URL("../dist/muster.js", import.meta.url));

export interface Server {
  readonly pid: number;
  readonly url: string;
  readonly token: string;
  readonly client: MusterClient;
  /** Runs a command against it, which must succeed. */
  command(...args: string[]): Promise<void>;
}

export type Serve = <Result>(flags: string[], work: (server: Server) => Promise<Result>) => Promise<Result>;

/** The built server, with a new home on disk. Nothing of it is left afterwards. */
export const withServer: Serve = (flags, work) => withHome(({ serve }) => serve(flags, work));

/** A new home, on which servers can run one after another. */
export async function withHome<Result>(
  work: (place: { home: Home; serve: Serve }) => Promise<Result>,
): Promise<Result> {
  const folder = makeFolder("muster-bench");
  const env = { MUSTER_HOME: join(folder, "home") };
  const home = findHome(env);
  const serve: Serve = async (flags, use) => {
    const daemon = new Daemon("muster", folder, [
      "env",
      `MUSTER_HOME=${home.dir}`,
      process.execPath,
      CLI,
      "serve",
      ...flags,
    ]);
    try {
      await daemon.until("it was ready", () => readServerFile(home)?.pid === daemon.pid);
      const { url = "", token = "" } = readServerFile(home) ?? {};
      const command = (...args: string[]): Promise<void> => run(process.execPath, [CLI, ...args], env);
      return await use({ pid: daemon.pid, url, token, client: new MusterClient({ url, token }), command });
    } finally {
      await daemon.stop();
    }
  };
  try {
    return await work({ home, serve });
  } finally {
    removeFolder(folder);
  }
}

/** Does the work, and also gives the longest that the server took meanwhile to answer /healthz, in ms. */
export async function longestStall<Result>(
  { url }: Pick<Server, "url">,
  work: () => Promise<Result>,
): Promise<[Result, number]> {
  const probe = (): Promise<number> => seconds(async () => (await fetch(`${url}/healthz`)).text());
  // The first request also loads the client and connects.
  await probe();
  let [isDone, longest] = [false, 0];
  const probing = async (): Promise<void> => {
    for (; !isDone; await sleep(20)) longest = Math.max(longest, await probe());
  };
  const [result] = await Promise.all([work().finally(() => (isDone = true)), probing()]);
  return [result, longest * 1000];
}

/** Every contender gets the same small environment, and none is pointed at another server by it. */
export async function run(program: string, args: readonly string[], env = {}): Promise<void> {
  const { PATH, HOME } = process.env;
  const [code] = await once(spawn(program, args, { env: { PATH, HOME, ...env }, stdio: "ignore" }), "exit");
  if (code !== 0) throw new Error(`${program} ${args.join(" ")} exited with ${code}`);
}

export async function inFolder(work: (folder: string) => Promise<Figures>): Promise<Figures> {
  const folder = makeFolder("muster-bench");
  try {
    return await work(folder);
  } finally {
    removeFolder(folder);
  }
}
