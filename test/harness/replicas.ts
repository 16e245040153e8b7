import { afterAll, beforeAll } from "vitest";
import { type Installation, installation } from "./muster.ts";
import { Postgres } from "./postgres.ts";

/** One real PostgreSQL for all the tests of the suite that this is called in. */
export function sharedPostgres() {
  let postgres: Postgres;
  beforeAll(async () => {
    postgres = await Postgres.start();
  });
  afterAll(() => postgres?.stop());
  return () => postgres;
}

/** A server with a home of its own on that database. The first to start leads. */
export async function replica(url: string, flags: string[] = [], muster: Installation = installation()) {
  const running = await muster.serve(["--database", url, ...flags]);
  const client = await muster.client();
  /** The pid of whichever server leads, as this one says. */
  const leader = async () => (await client.server()).pid;
  return { muster, running, client, leader, pid: running.child.pid, url: muster.server().url };
}
