import { MusterError } from "../../model/errors.ts";
import type { Confirmation, Unconfirmed } from "../../model/schemas/unconfirmed.ts";
import { quote } from "../../model/wording.ts";
import { requireAdmin } from "../access/permissions.ts";
import type { Tokens } from "../access/tokens.ts";
import type { LiveJob } from "../jobs/live-job.ts";
import { checkMayComplete, checkMayRelease, completeJob, isHeld, releaseJob } from "../workloads/batch/restored.ts";
import { releaseSwarm } from "../workloads/swarm/restored.ts";
import type { Actor, World } from "../world.ts";

/** Something that a restore holds, and the way to release it. */
export interface Held extends Unconfirmed {
  /** Throws if it cannot be released yet. */
  readonly check?: () => void;
  readonly release: (by: Actor) => void;
}

/** Where an admin sees all that a restore holds, and releases it. */
export class Confirmations {
  constructor(
    private readonly world: World,
    private readonly tokens: Tokens,
  ) {}

  list(actor: Actor): Unconfirmed[] {
    requireAdmin(actor, "see what a restore holds");
    return this.#held().map(view);
  }

  /** All of those named, or none. */
  async confirm(actor: Actor, { kind, names, completed }: Confirmation): Promise<Unconfirmed[]> {
    requireAdmin(actor, "release what a restore holds");
    const { ledger, audit } = this.world;
    return ledger.durably(() => {
      const ofKind = new Map(this.#held(completed).flatMap((held) => (held.kind === kind ? [[held.name, held]] : [])));
      const chosen = [...new Set(names ?? ofKind.keys())].map((name) => {
        const held = ofKind.get(name);
        if (held) return held;
        throw new MusterError(
          "NotFound",
          `no ${kind.toLowerCase()} ${kind === "Job" ? "with the id " : ""}${quote(name)} is held; "muster confirm" lists what is`,
        );
      });
      for (const { check } of chosen) check?.();
      for (const { release } of chosen) release(actor);
      audit.record(
        actor,
        chosen.map(({ name }) => `${kind}/${name}`),
      );
      return chosen.map(view);
    });
  }

  #held(completed = false): Held[] {
    const { jobs, parties } = this.world;
    const work = [...jobs.all()].flatMap((job) => (isHeld(job) ? this.#heldWork(job, completed) : []));
    return [...this.tokens.unconfirmed(), ...(parties?.unconfirmed() ?? []), ...work];
  }

  #heldWork(job: LiveJob, completed: boolean): Held[] {
    const { world } = this;
    const { id, name, owner, restored } = job.record;
    const swarm = world.swarms.of(job);
    const running = [...job.tasks].filter(({ hold }) => hold).length;
    const detail = `of ${owner}, with ${running} running`;
    if (restored === "released") return [];
    if (swarm) return [{ kind: "Swarm", name: swarm.name, detail, release: () => releaseSwarm(world, swarm) }];
    const check = (): void => {
      checkMayRelease(world, job);
      if (completed) checkMayComplete(job);
    };
    const release = ({ user }: Actor): void =>
      (completed ? completeJob : releaseJob)(world, job, `confirmed by ${user}`);
    return [{ kind: "Job", name: id, detail: `${name} ${detail}`, check, release }];
  }
}

function view({ kind, name, detail }: Held): Unconfirmed {
  return { kind, name, detail };
}
