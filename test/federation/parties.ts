import { createHash, createPrivateKey, createPublicKey } from "node:crypto";
import { onTestFinished } from "vitest";
import { ExecutorRegistry } from "../../src/executors/registry.ts";
import { Federation } from "../../src/federation/federation.ts";
import { validateManifest } from "../../src/model/schemas/manifest.ts";
import type { Clock } from "../../src/runtime/clock.ts";
import { Changes } from "../../src/store/changes.ts";
import { IDENTITY } from "../../src/store/federation-records.ts";
import { Store } from "../../src/store/store.ts";
import { ADA, Rig } from "../control/rig.ts";
import { Workers } from "../control/swarms/workers.ts";
import { VirtualClock } from "../control/virtual-clock.ts";
import { SimulatedNetwork } from "./network.ts";

export const IMAGE = `trainer@sha256:${"a".repeat(64)}`;
export const RULE = { image: IMAGE, command: ["train"], max: { cpu: 64 } };
export const LEASE_MS = 10_000;

const quiet = () => {};

/** Fixed, and in the order of their public keys, which is the order in which parties hold. */
export const KEYS = Array.from({ length: 8 }, (_, at) => {
  const seed = createHash("sha256").update(`${at}`).digest();
  const der = Buffer.concat([Buffer.from("302e020100300506032b657004220420", "hex"), seed]);
  const privateKey = createPrivateKey({ key: der, format: "der", type: "pkcs8" });
  return { privateKey, key: createPublicKey(privateKey).export({ format: "jwk" }).x };
}).sort((a, b) => (a.key < b.key ? -1 : 1));

/** One installation, with the real protocol on a simulated network. Its clock is days off from the others'. */
export class Party extends Rig {
  federation!: Federation;
  readonly ownClock: Clock;
  #life = { isOver: true };
  #ids = 0;

  constructor(
    readonly name: string,
    readonly network: SimulatedNetwork,
    clock: VirtualClock,
    skewMs: number,
  ) {
    super();
    Object.assign(this, { clock });
    this.ownClock = { now: () => clock.now() + skewMs, after: (ms, callback) => clock.after(ms, callback) };
  }

  get isUp() {
    return !this.#life.isOver;
  }

  /** It stops dead, with whatever it had not stored. Its tasks go on. */
  crash() {
    this.#life.isOver = true;
    this.network.listeners.delete(this.name);
    this.network.hangUp(this.name);
  }

  /** While it is full, the server's memory runs ahead of what is stored. */
  setDiskFull(isFull: boolean) {
    if (isFull) this.database.transaction = () => ({ execute: () => Promise.reject(new Error("disk full")) });
    else Reflect.deleteProperty(this.database, "transaction");
  }

  override async restart() {
    this.crash();
    this.setDiskFull(false);
    const life = { isOver: false };
    this.#life = life;
    const kindOf = (name: string, capabilities) => ({
      name,
      capabilities,
      parseOptions: (options) => options,
      create: ({ cluster }) => this.clusters.get(cluster).connect(),
    });
    const started = await Federation.start(
      {
        store: await Store.open(this.database),
        keyring: this.keyring,
        executors: new ExecutorRegistry([
          kindOf("simulated", ["images", "podTemplates", "secrets", "swarms"]),
          kindOf("processes", ["processes", "swarms"]),
        ]),
        clock: {
          now: this.ownClock.now,
          after: (ms, callback) => this.clock.after(ms, () => life.isOver || callback()),
        },
        log: { debug: quiet, info: quiet, warn: quiet, error: quiet },
        dataDir: () => "",
        firstClusters: [],
        newJobId: () => `${this.name}${++this.#ids}`,
      },
      {
        party: this.name,
        leaseMs: LEASE_MS,
        dial: (url) => (life.isOver ? new Promise(quiet) : this.network.dial(this.name, url)),
      },
    );
    Object.assign(this, started);
    this.federation.hosting.address = { url: `https://${this.name}` };
    if (!life.isOver)
      this.network.listeners.set(this.name, (channel) => void started.federation.hosting.answer(channel));
    await this.clock.advance();
  }

  async invite(party: string, ttl = "1h") {
    return (await this.settled(this.federation.hosting.invite(ADA, party, { ttl }))).invitation;
  }

  takeUp(invitation: string) {
    return this.settled(this.federation.join(ADA, { invitation }));
  }

  async join(host: Party, terms: object = { autoApprove: [RULE] }) {
    await this.takeUp(await host.invite(this.name));
    await this.setTerms(host, terms);
  }

  setTerms(host: Party, spec: object) {
    return this.apply({ kind: "Link", metadata: { name: host.name }, spec });
  }

  leave(other: Party) {
    return this.settled(this.federation.leave(ADA, other.name));
  }

  link(other: Party) {
    return this.federation.get(ADA, "Link", other.name).status;
  }

  list<Kind extends "Link" | "Dataset" | "Grant">(kind: Kind) {
    return this.federation.list(ADA, kind, { limit: 5000 }).items;
  }

  approvals(query: { state?: string; decided?: boolean } = {}) {
    return this.federation.approvals.list(ADA, { limit: 5000, ...query }).items;
  }

  reject(work: string, reason?: string) {
    return this.settled(this.federation.approvals.reject(ADA, work, reason));
  }

  approve(job: string) {
    return this.settled(this.federation.approvals.approve(ADA, job));
  }

  async jobs() {
    return (await this.control.reads.jobs(ADA, { allUsers: true, limit: 5000 })).items;
  }

  /** A job with a group at each of the parties, named after it. */
  async host(
    name: string,
    parties: Party[],
    { group = {}, ...spec }: { group?: object; [field: string]: unknown } = {},
  ) {
    return (await this.submitAll([jointJob(name, parties, group, spec)]))[0];
  }

  /** Answers with the id, and does not move the clock. */
  async submitUnwatched(manifest: object) {
    const items = [{ manifest: validateManifest(manifest, "Job"), path: [] }];
    return (await this.control.commands.submit(ADA, { items }))[0].metadata.id;
  }

  /** Work of its own, which takes this many CPUs. */
  fill(name: string, cpu: number, fields: object = {}) {
    return this.submit(name, { cpu, group: { image: "own" }, ...fields });
  }
}

export function jointJob(name: string, parties: { name: string }[], group: object = {}, spec: object = {}) {
  const groups = parties.map(({ name: party }) => ({ name: party, party, image: IMAGE, command: ["train"], ...group }));
  return { kind: "Job", metadata: { name }, spec: { groups, ...spec } };
}

/** Parties called a, b, c and so on, not yet linked, each with one node of that many CPUs. They hold in that order. */
export async function parties(...cpus: number[]) {
  const clock = new VirtualClock();
  const network = new SimulatedNetwork(clock);
  const made: Party[] = [];
  for (const [at, cpu] of cpus.entries()) {
    const party = new Party("abcdefgh"[at], network, clock, [0, 3, -5, 9][at % 4] * 86_400_000);
    onTestFinished(() => party.database.destroy());
    const changes = new Changes();
    changes.collections.set(IDENTITY, "own", {
      privateKey: KEYS[at].privateKey.export({ format: "pem", type: "pkcs8" }).toString(),
    });
    await (await Store.open(party.database)).prepare(changes)();
    await party.restart();
    party.clusters.set("east", new Workers(party.ownClock, [{ name: "east-0", capacity: { cpu } }]));
    await party.addCluster("east", []);
    made.push(party);
  }
  return made;
}

/** The same, with the first as the host of the others, who approve by rule. */
export async function federation(...cpus: number[]) {
  const made = await parties(...cpus);
  for (const member of made.slice(1)) await member.join(made[0]);
  return made;
}
