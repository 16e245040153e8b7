import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { sql } from "kysely";
import { expect, onTestFinished, test } from "vitest";
import { systemClock } from "../../src/runtime/clock.ts";
import { LeaderTerm } from "../../src/server/leader-term.ts";
import { LeaderWatch } from "../../src/server/leader-watch.ts";
import { LeaderElection } from "../../src/store/leader-election.ts";
import { checkEncoding, openPostgres, openPostgresForReads } from "../../src/store/postgres.ts";
import { Readers } from "../../src/store/readers.ts";
import { Store } from "../../src/store/store.ts";
import { describeUnless } from "../harness/kube/suites.ts";
import { whyNoPostgres } from "../harness/postgres.ts";
import { sharedPostgres } from "../harness/replicas.ts";
import { storeContract } from "./contract/index.ts";
import { withJobs } from "./contract/stores.ts";

describeUnless(whyNoPostgres(), "PostgreSQL", () => {
  const postgres = sharedPostgres();

  function open(url: string, password?: () => Promise<string>) {
    const database = openPostgres({ url, password });
    onTestFinished(() => database.destroy());
    return database;
  }

  storeContract("PostgreSQL", async () => openPostgres({ url: await postgres().create() }));

  test("takes a password that is not in the URL, and names a missing or wrong one", async () => {
    const url = (await postgres().create()).replace(/:p[^@]+@/, "@");
    await expect(Store.open(open(url))).rejects.toThrow("it wants a password; set databasePasswordFile");
    await expect(Store.open(open(url, async () => "wrong"))).rejects.toThrow("password authentication failed");
    expect((await Store.open(open(url, async () => postgres().password))).epoch).toBe(1);
  });

  test("reads that hang take no connection from commits, nor one user's from another's", async () => {
    const url = await postgres().create();
    const forReads = openPostgresForReads({ url });
    onTestFinished(() => forReads.destroy());
    const store = await Store.open(open(url), undefined, forReads);
    const readers = new Readers(forReads, systemClock);
    const lock = await open(url).startTransaction().execute();
    await sql`lock table audit`.execute(lock);
    const twenty = (read: () => Promise<unknown>) => Array.from({ length: 20 }, read);
    const expectWaiting = (count: number) =>
      expect.poll(() => postgres().query("select from pg_locks where not granted")).toHaveLength(count);

    const gone = new AbortController();
    setMaxListeners(20, gone.signal);
    const eves = twenty(() =>
      readers.read({ user: "eve", signal: gone.signal }, ({ history }) => history.audit({ limit: 1 })),
    );
    const outcomes = Promise.allSettled(eves);
    await expectWaiting(2);
    expect(await readers.read({ user: "bob" }, ({ history }) => history.jobs({ limit: 1 }))).toEqual([]);
    const own = twenty(() => store.history.audit({ limit: 1 }));
    await expectWaiting(10);
    await store.prepare(withJobs({}))();

    gone.abort();
    await lock.commit().execute();
    await Promise.all(own);
    expect((await outcomes).filter(({ status }) => status === "rejected")).toHaveLength(18);
    expect((await sql`show statement_timeout`.execute(forReads)).rows).toEqual([{ statement_timeout: "30s" }]);
  });

  test("refuses a database that cannot hold every text", async () => {
    await checkEncoding(open(await postgres().create()));
    const latin = open(await postgres().create("encoding 'LATIN1' template template0"));
    await expect(checkEncoding(latin)).rejects.toThrow("its encoding is LATIN1");
  });

  test("waits for the disk, though the database's default is not to", async () => {
    const url = await postgres().create();
    await postgres().query(`alter database ${new URL(url).pathname.slice(1)} set synchronous_commit = off`);
    expect((await sql`show synchronous_commit`.execute(open(url))).rows).toEqual([{ synchronous_commit: "on" }]);
  });

  test("of replicas that start at once and see the same lease, one takes it", async () => {
    const url = await postgres().create();
    const elections = await Promise.all([1, 2, 3, 4].map(() => LeaderElection.open(open(url))));
    const lease = await elections[0].lease();
    const taken = await Promise.all(elections.map((election) => election.acquire(lease, 1000)));
    expect(taken.filter(Boolean)).toHaveLength(1);
  });

  test("a lease cannot be taken from a leader that has renewed it since, and a deposed one cannot renew it", async () => {
    const election = await LeaderElection.open(open(await postgres().create()));
    await election.acquire(await election.lease(), 1000);
    const before = await election.lease();
    expect(await election.renew(1, 1000, { url: "http://a" })).toBe(true);
    expect(await election.acquire(before, 1000)).toBe(false);
    expect(await election.acquire(await election.lease(), 1000)).toBe(true);
    expect(await election.renew(1, 1000)).toBe(false);
    expect(await election.lease()).toEqual({ term: 2, renewals: 0, leaseMs: 1000 });
  });

  test("a leader that is cut off stops being sure of its lead before a follower may take over", async () => {
    const url = await postgres().create();
    const cutOff = openPostgres({ url });
    const [own, follower] = [await LeaderElection.open(cutOff), await LeaderElection.open(open(url))];
    await own.acquire(await own.lease(), 600_000);
    // The follower takes a leader that had its own address for dead.
    const address = { url: "http://follower" };
    const term = new LeaderTerm(own, 1, () => ({ leaseMs: 600_000, address }), { info() {}, error() {} });
    onTestFinished(() => term.resign());
    await term.confirm();
    await cutOff.destroy();

    const watch = new LeaderWatch(address.url);
    do watch.see(await follower.lease());
    while (!(await sleep(20).then(() => watch.mayTakeOver())));
    await Promise.all([expect(term.confirm()).rejects.toThrow("no longer leads"), term.resign()]);
  });

  test("a leader that froze in the middle of a commit holds up no successor, and its commit is undone", async () => {
    const url = await postgres().create();
    const [old, next] = [open(url), open(url)];
    const election = await LeaderElection.open(next);
    await election.acquire(await election.lease(), 1000);
    await Store.open(old);
    const frozen = await old.startTransaction().execute();
    await frozen.updateTable("installation").set({ commits: 1 }).execute();
    const isOld =
      "select from pg_stat_activity where state = 'idle in transaction' and xact_start < now() - interval '1s'";
    await expect.poll(() => postgres().query(isOld)).toHaveLength(1);
    expect(await election.acquire(await election.lease(), 1000)).toBe(true);
    await expect.poll(() => postgres().query(isOld), { timeout: 10_000 }).toHaveLength(0);
    expect((await Store.open(next)).epoch).toBe(2);
    await expect(frozen.commit().execute()).rejects.toThrow("no connection to PostgreSQL");
  });
});
