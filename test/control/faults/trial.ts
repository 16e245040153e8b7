import { Rig } from "../rig.ts";
import { Chance } from "./chance.ts";
import type { Situation } from "./coverage.ts";
import { Kubectl } from "./kubectl.ts";
import { Limits } from "./limits.ts";
import { Outcomes } from "./outcomes.ts";
import { Scene } from "./scene.ts";
import type { Pod } from "./shaky-cluster.ts";
import { ShakyDatabase } from "./shaky-database.ts";
import { makeSite, type Site } from "./site.ts";
import { Users } from "./users.ts";

const NODES = { east: { e0: 2, e1: 3 }, west: { w0: 4 } };
const TEAM = { min: { cpu: 3 }, max: { cpu: 5 } };
const STEPS = 70;
const MOST_DRAIN_ROUNDS = 200;

type Move = () => unknown;

/**
 * One seed's run of the real control loop: random work and faults, then calm, then a drain. Its checks look at what
 * really runs, and compare what Muster shows with that.
 */
export class Trial {
  readonly #muster = new Rig();
  readonly #scene: Scene;
  readonly #sites: Site[];
  readonly #database: ShakyDatabase;
  readonly #users: Users;
  readonly #limits: Limits;
  readonly #outcomes: Outcomes;

  constructor(seed: number) {
    const scene = new Scene(this.#muster.clock, new Chance(seed));
    this.#scene = scene;
    // In every other seed, reports and requests may come between any two steps of a turn or a long change.
    if (seed % 2 === 1) this.#muster.sliceMs = 0;
    this.#sites = Object.entries(NODES).map(([name, nodes]) => makeSite(scene, name, nodes));
    this.#database = new ShakyDatabase(scene, this.#muster);
    this.#users = new Users(scene, this.#muster);
    this.#limits = new Limits(scene, this.#sites);
    this.#outcomes = new Outcomes(scene, this.#muster, this.#sites, this.#users);
  }

  /** Throws if a check fails, and otherwise tells which situations came about. */
  async run(): Promise<ReadonlySet<Situation>> {
    const { chance, situations } = this.#scene;
    try {
      await this.#setUp();
      const nextMove = this.#moves();
      if (chance.oneIn(8)) await this.#rush(nextMove);
      for (let step = 0; step < STEPS; step++) {
        await nextMove()();
        await this.#pass(chance.pick([0, 0, 100, 2000, 9000]));
      }
      await this.#calm();
      if (chance.oneIn(2)) await this.#forbidPreemption();
      await this.#drain();
      return situations;
    } finally {
      await this.#muster.database.destroy();
    }
  }

  async #setUp(): Promise<void> {
    const muster = this.#muster;
    await this.#database.restartServer();
    for (const site of this.#sites) {
      site.cluster.onRun = (pod) => {
        try {
          this.#limits.check(site, pod);
        } catch (error) {
          this.#scene.fail(error);
        }
      };
      muster.clusters.set(site.cluster.name, site.cluster);
      await muster.addCluster(site.cluster.name, []);
    }
    this.#scene.queueLimits.set("team", TEAM.max.cpu);
    await muster.queue("team", TEAM);
  }

  /** Each seed has only some kinds of input, so that each kind it has is frequent enough to meet the faults. */
  #moves(): () => Move {
    const { chance } = this.#scene;
    const users = this.#users;
    const site = () => chance.pick(this.#sites);
    const kubectl = () => new Kubectl(this.#scene, site());
    const always = [
      () => users.submitJob(),
      () => this.#endOne(site(), "succeeds"),
      () => this.#endOne(site(), "succeeds"),
      () => this.#endOne(site(), chance.pick(["fails", "is evicted"])),
      () => users.act("cancel"),
    ];
    const optional = [
      [
        () => users.submitJob(),
        () => users.submitJob(),
        () => kubectl().startBareGang(),
        () => kubectl().startBareGang(),
      ],
      [
        () => kubectl().createObject(),
        () => kubectl().createObject(),
        () => kubectl().createObject(),
        () => users.submitObject(),
        () => users.submitObject(),
        () => kubectl().changeObject(),
        () => users.act(chance.pick(["suspend", "resume"])),
      ],
      [
        () => kubectl().declareJob(),
        () => (chance.oneIn(2) ? kubectl().declareJob() : kubectl().declareSwarm()),
        () => kubectl().editDeclared(),
        () => (chance.oneIn(3) ? kubectl().editDeclared() : kubectl().deleteDeclared()),
      ],
      [
        () => users.act("suspend"),
        () => users.act("resume"),
        () => users.act(chance.pick(["scale", "scale", "update"])),
        () => users.act(chance.pick(["hold", "hold", "release", "release"])),
        () => users.act(chance.pick(["change", "trim"])),
        () => users.act("retry"),
        () => users.act("delete"),
      ],
      [
        ({ cluster } = site()) => cluster.addForeign(chance.pick([...cluster.capacity.keys()])),
        ({ cluster } = site()) => cluster.addForeign(chance.pick([...cluster.capacity.keys()])),
        ({ cluster } = site()) => cluster.removeForeign(chance.pick([...cluster.foreign])),
      ],
    ];
    const work = [...always, ...always, ...optional.filter(() => chance.oneIn(2)).flat()];
    const faults = [
      () => this.#crash(chance.pick(work)),
      () => this.#crash(chance.pick(work)),
      () => site().cluster.network.current?.goSilent(),
      () => site().cluster.network.setReachable(!chance.oneIn(3)),
      ({ cluster } = site()) => cluster.setNode(chance.pick([...cluster.capacity.keys()]), !chance.oneIn(3)),
      () => (this.#database.isShaky = chance.oneIn(3)),
    ];
    return () => chance.pick(chance.pick([work, work, work, work, work, faults, faults]));
  }

  /** An array has the site to itself and its tasks end fast, so that standbys meet the first moves. */
  async #rush(nextMove: () => Move): Promise<void> {
    const { chance } = this.#scene;
    const site = this.#sites.at(-1);
    const { network } = site.cluster;
    const succeed = async () => {
      this.#endOne(site, "succeeds");
      if (!chance.oneIn(3)) await this.#pass(chance.pick([0, 0, 10]));
    };
    network.isShaky = false;
    this.#users.submitLongArray();
    await this.#pass(0);
    for (let ends = 0; ends < 8; ends++) await succeed();
    network.isShaky = chance.oneIn(2);
    for (let step = 0; step < 20; step++) await (chance.oneIn(2) ? succeed() : nextMove()());
    network.isShaky = true;
  }

  #endOne({ cluster, operator }: Site, how: "succeeds" | "fails" | "is evicted", pod?: Pod): void {
    const chosen = pod ?? this.#scene.chance.pick(cluster.running);
    if (!chosen || chosen.isStray || chosen.end) return;
    if (how === "is evicted") cluster.end(chosen, { reason: "Evicted" });
    else if (!chosen.operated) cluster.end(chosen, { exitCode: how === "fails" ? 1 : 0 });
    else if (how === "fails") operator.fail(chosen);
    else operator.succeed(chosen);
  }

  /** The server dies between any two turns of the event loop: before a commit, or after it and before its effects. */
  async #crash(lastMove: Move): Promise<void> {
    lastMove();
    for (let turns = this.#scene.chance.pick([0, 1, 2, 3]); turns > 0; turns--) await new Promise(setImmediate);
    for (const { cluster } of this.#sites) cluster.network.dropConnection();
    await this.#database.restartServer();
  }

  async #pass(ms: number): Promise<void> {
    await this.#muster.clock.advance(ms);
    this.#scene.throwViolation();
  }

  async #calm(): Promise<void> {
    this.#database.isShaky = false;
    for (const { cluster } of this.#sites) {
      cluster.network.isShaky = false;
      cluster.network.setReachable(true);
      for (const node of cluster.capacity.keys()) cluster.setNode(node, true);
    }
    await this.#pass(240_000);
    this.#limits.calmSinceMs = this.#scene.clock.now();
    this.#outcomes.checkSettled(await this.#outcomes.jobs());
  }

  /** The executor is not told when a placeholder is preempted, so only without preemption can their loss be checked. */
  async #forbidPreemption(): Promise<void> {
    await this.#muster.queue("default", { preemption: "none" });
    await this.#muster.queue("team", { ...TEAM, preemption: "none" });
    this.#limits.placeholdersSafeSinceMs = this.#scene.clock.now();
  }

  /** Work that would never end by itself is taken away last, so that the rest has to run beside it. */
  async #drain(): Promise<void> {
    for (const job of await this.#outcomes.jobs()) {
      if (job.status.state === "Suspended") this.#users.actOn("resume", job);
      if (job.status.held) this.#users.actOn("release", job);
    }
    await this.#finishWork();
    for (const { cluster } of this.#sites) for (const allocation of cluster.foreign) cluster.removeForeign(allocation);
    await this.#finishWork();
    this.#outcomes.checkSwarms();
    for (const { declared } of this.#sites)
      for (const each of declared.present) if (each.kind !== "Job") declared.delete(each);
    const isBusy = () =>
      this.#muster.control.liveJobs > 0 || this.#sites.some(({ operator }) => operator.active.length > 0);
    await this.#finishWork(isBusy);
    await this.#outcomes.checkDrained(await this.#outcomes.jobs());
  }

  /** Lets every pod but a swarm's succeed, round after round, until none runs and `isBusy` is false. */
  async #finishWork(isBusy = () => false): Promise<void> {
    for (let round = 0; round < MOST_DRAIN_ROUNDS; round++) {
      await this.#pass(20_000);
      const running = this.#sites.flatMap((site) =>
        site.cluster.running.flatMap((pod) => (pod.items ? [] : { site, pod })),
      );
      if (running.length === 0 && !isBusy()) return;
      for (const { site, pod } of running) this.#endOne(site, "succeeds", pod);
    }
  }
}
