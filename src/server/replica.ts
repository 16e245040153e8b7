import { once } from "node:events";
import type { Server } from "node:http";
import type { Socket } from "node:net";
import { drainable } from "../api/drain.ts";
import { createForwarder } from "../api/replicas/forwarder.ts";
import { LeaderConnector } from "../api/replicas/leader-connector.ts";
import type { TlsListener } from "../api/tls/listener.ts";
import { digestOfToken } from "../auth/tokens.ts";
import type { Control } from "../control/index.ts";
import { MusterError, messageOf } from "../model/errors.ts";
import { sleep, systemClock } from "../runtime/clock.ts";
import { LeaderElection, type LeaderLease } from "../store/leader-election.ts";
import { formatOf } from "../store/migrations.ts";
import { PoolHealth } from "../store/pool-health.ts";
import {
  checkEncoding,
  describePostgres,
  openPostgres,
  openPostgresForReads,
  type PostgresSettings,
} from "../store/postgres.ts";
import { Store } from "../store/store.ts";
import type { Database } from "../store/tables.ts";
import { Closers } from "./closers.ts";
import type { ListenAddress, ServerContext } from "./context.ts";
import { withErrorContext } from "./error-context.ts";
import { lead } from "./leader.ts";
import { LeaderTerm, type LeaseTerms } from "./leader-term.ts";
import { LeaderWatch } from "./leader-watch.ts";
import { addressOf, listenOn, listenSecurely, OWN_COMMANDS, overTls, replicaUrl } from "./listening.ts";
import { executorsHere } from "./one-machine.ts";

const POLL_MS = 100;
const REGISTER_EVERY_MS = 10_000;
const TRUST_MS = 5000;
const ELECTION_STATEMENT_MS = 3000;
/** A replica waits this long after a failure to lead, so that another replica gets its turn. */
const BACK_OFF_MS = 1000;
/** A leader with many jobs is silent for longer when it looks at them all, and must not be replaced for that. */
const LEASE = { leastMs: 4000, perJobMs: 0.06 };
/** A migration can hold the event loop for a while. */
const LOADING_LEASE_MS = 30_000;

/** One of the servers on a PostgreSQL database. It forwards to the leader, and leads when that one falls silent. */
export class Replica {
  /** Rejects if the replica cannot go on. */
  ended: Promise<void> = Promise.resolve();
  /** Where the replica answers without TLS. With TLS, that address is only for this machine's own commands. */
  address: ListenAddress;
  readonly #leaderConnection = new LeaderConnector();
  readonly #forwarder: Server;
  #secure: TlsListener | undefined;
  /** The API, while this replica leads. */
  #api: Server | undefined;
  readonly #drain: () => Promise<void>;
  readonly #closing = new AbortController();
  readonly #closed = once(this.#closing.signal, "abort");
  /** This is set until the replica has led or seen a live leader. Until then, any failure ends the replica. */
  #onReady: (() => void) | undefined;

  private constructor(
    private readonly setting: ServerContext,
    private readonly postgres: PostgresSettings,
    private readonly health: PoolHealth,
    private readonly database: Database,
    private readonly election: LeaderElection,
  ) {
    this.#forwarder = createForwarder({
      connector: this.#leaderConnection,
      token: setting.token,
      metrics: setting.metrics,
      ownApi: () => this.#api,
    });
    this.#drain = drainable(this.#forwarder);
    this.address = setting.config.tls ? OWN_COMMANDS : setting.listen;
  }

  /** Resolves once requests are answered. */
  static async start(setting: ServerContext, postgres: PostgresSettings, closers: Closers): Promise<Replica> {
    const health = new PoolHealth(setting.log);
    const database = openPostgres(postgres, health, ELECTION_STATEMENT_MS);
    closers.add(() => database.destroy());
    const election = await withErrorContext(`cannot open ${describePostgres(postgres.url)}`, async () => {
      await checkEncoding(database);
      await formatOf(database);
      return LeaderElection.open(database);
    });
    const replica = new Replica(setting, postgres, health, database, election);
    closers.add(() => replica.#close());
    await replica.#start();
    return replica;
  }

  async #start(): Promise<void> {
    const { token, config, listen, log } = this.setting;
    const digest = digestOfToken(token);
    await this.election.registerReplica(digest);
    void this.#keepRegistered(digest);
    this.address = await listenOn(this.#forwarder, this.address);
    const accept = (socket: Socket): void => void this.#forwarder.emit("connection", socket);
    this.#secure = config.tls && (await listenSecurely(accept, listen, config.tls, log));
    await new Promise<void>((resolve, reject) => {
      this.#onReady = resolve;
      this.ended = this.#run();
      this.ended.catch(reject);
    });
  }

  async #close(): Promise<void> {
    // The replica follows until its own requests have been answered, since they may be waiting for a new leader.
    const stopped = this.#drain().then(() => {
      this.#closing.abort();
      return this.ended.catch(() => undefined);
    });
    await Promise.all([stopped, this.#secure?.close(stopped)]);
    this.#leaderConnection.close();
    this.#forwarder.close().closeAllConnections();
  }

  async #keepRegistered(digest: string): Promise<void> {
    const { signal } = this.#closing;
    while (await sleep(systemClock, REGISTER_EVERY_MS, signal).then(() => !signal.aborted)) {
      await this.election.registerReplica(digest).catch(() => undefined);
    }
  }

  async #run(): Promise<void> {
    const { signal } = this.#closing;
    while (!signal.aborted) {
      try {
        const lease = await this.#followUntilSilent();
        if (signal.aborted) return;
        // A newer replica may have migrated the database.
        await formatOf(this.database);
        if (await this.election.acquire(lease, LOADING_LEASE_MS)) await this.#leadFor(lease.term + 1);
      } catch (error) {
        if (this.#onReady || (error instanceof MusterError && error.code === "Unsupported")) throw error;
        const cause = messageOf(error);
        if (cause !== this.#leaderConnection.fault)
          this.setting.log.error({ cause }, "cannot follow or lead; trying again");
        this.#leaderConnection.fault = cause;
        await sleep(systemClock, BACK_OFF_MS, signal);
      }
    }
  }

  async #followUntilSilent(): Promise<LeaderLease> {
    const { signal } = this.#closing;
    const watch = new LeaderWatch(this.#url);
    for (; ; await sleep(systemClock, POLL_MS, signal)) {
      const lease = await this.election.lease();
      const { term, address } = lease;
      // A leader that had this replica's address is dead, and forwarding to it would go round in a circle.
      const isServing = address !== undefined && !address.isLoading && address.url !== this.#url;
      this.#leaderConnection.follow(isServing ? lease : { term });
      if (watch.see(lease) && isServing) this.#ready();
      if (signal.aborted || (await watch.mayTakeOver())) return lease;
    }
  }

  async #leadFor(term: number): Promise<void> {
    const { setting, election } = this;
    const closers = new Closers();
    const database = openPostgres(this.postgres, this.health);
    let serving: Control | undefined;
    const leaderTerm = new LeaderTerm(election, term, () => this.#termsOf(serving), setting.log);
    const forReads = openPostgresForReads(this.postgres, this.health);
    closers.add(() => database.destroy());
    closers.add(() => forReads.destroy());
    closers.add(() => leaderTerm.resign());
    this.#leaderConnection.follow({ term });
    try {
      const store = await Store.open(database, leaderTerm.confirmWithin, forReads);
      const executors = await executorsHere(setting, election, store);
      const replicas = { confirmLead: leaderTerm.confirm, isOwnersToken: ownersTokens(election) };
      const { control, federation, app } = await lead({ ...setting, executors }, store, closers, replicas);
      federation.hosting.address = { url: setting.config.advertise ?? this.#url };
      await app.ready();
      this.#api = app.server;
      serving = control;
      leaderTerm.announce();
      // Requests that wait at the forwarder are sent on to this replica itself.
      this.#leaderConnection.follow({ term, address: this.#termsOf(control).address });
      setting.log.info({ term }, "leading");
      this.#ready();
      await Promise.race([leaderTerm.over, this.#closed]);
      if (!this.#closing.signal.aborted) setting.log.warn({ term }, "another replica has taken over");
    } finally {
      this.#api = undefined;
      this.#leaderConnection.follow({ term });
      await closers.close();
    }
  }

  /** These are read at every renewal, since jobs come and go and the certificate rotates. */
  #termsOf(serving: Control | undefined): LeaseTerms {
    const address = { url: this.#url, fingerprint: this.#secure?.fingerprint };
    if (!serving) return { address: { ...address, isLoading: true }, leaseMs: LOADING_LEASE_MS };
    return { address, leaseMs: Math.round(LEASE.leastMs + serving.liveJobs * LEASE.perJobMs) };
  }

  get #url(): string {
    const { replicaHost } = this.setting.config;
    return this.#secure
      ? overTls(replicaUrl(addressOf(this.#secure), replicaHost))
      : replicaUrl(this.address, replicaHost);
  }

  #ready(): void {
    this.#onReady?.();
    this.#onReady = undefined;
  }
}

/** Every request that a follower passes on shows its token, so the database is not asked each time. */
function ownersTokens(election: LeaderElection): (digest: string) => Promise<boolean> {
  const trustedUntil = new Map<string, number>();
  return async (digest) => {
    if ((trustedUntil.get(digest) ?? 0) > performance.now()) return true;
    const isRegistered = await election.isRegistered(digest);
    if (isRegistered) trustedUntil.set(digest, performance.now() + TRUST_MS);
    return isRegistered;
  };
}
