import { type Actor, requireAdmin } from "../../auth/actor.ts";
import type { Audit } from "../../auth/audit.ts";
import type { Held } from "../../auth/held.ts";
import type { Tokens } from "../../auth/tokens.ts";
import { MusterError } from "../../model/errors.ts";
import type { Confirmation, Unconfirmed } from "../../model/schemas/unconfirmed.ts";
import { quote } from "../../model/wording.ts";
import type { Jobs, LiveJob } from "../jobs/index.ts";
import type { Kernel } from "../kernel/index.ts";
import type { PartiesRef } from "../parties/index.ts";
import { discard, RESTORED, type Restore } from "../restore/index.ts";

interface ConfirmationsDeps extends Pick<Kernel, "committer"> {
  readonly audit: Audit;
  readonly jobs: Jobs;
  readonly restore: Restore;
  readonly parties: PartiesRef;
}

/** Lets an admin list all that a restore holds, and release it. */
export class Confirmations {
  constructor(
    private readonly deps: ConfirmationsDeps,
    private readonly tokens: Tokens,
  ) {}

  list(actor: Actor): Unconfirmed[] {
    requireAdmin(actor, "see what a restore holds");
    return this.#held().map(view);
  }

  /** Releases all that are named, or none if any of them cannot be released. */
  async confirm(actor: Actor, { kind, names, completed }: Confirmation): Promise<Unconfirmed[]> {
    requireAdmin(actor, "release what a restore holds");
    const { committer, audit } = this.deps;
    return committer.durably(() => {
      const ofKind = new Map(this.#held(completed).flatMap((held) => (held.kind === kind ? [[held.name, held]] : [])));
      const chosen = [...new Set(names ?? ofKind.keys())].map((name) => {
        const held = ofKind.get(name);
        if (held) return held;
        const what = `${kind.toLowerCase()} ${kind === "Job" ? "with the id " : ""}${quote(name)}`;
        throw new MusterError("NotFound", `no ${what} is held; "muster confirm" lists what is`);
      });
      for (const { check } of chosen) check?.();
      for (const { release } of chosen) release(actor);
      const titles = chosen.map(({ name }) => `${kind}/${name}`);
      audit.record(actor, titles);
      return chosen.map(view);
    });
  }

  #held(completed = false): Held[] {
    const { jobs, parties } = this.deps;
    const work = [...jobs.all()].flatMap((job) => this.#heldWork(job, completed));
    return [...this.tokens.unconfirmed(), ...(parties()?.unconfirmed() ?? []), ...work];
  }

  #heldWork(job: LiveJob, completed: boolean): Held[] {
    const { id, name, owner, restored, reason, state } = job.record;
    // A job that a person had suspended by the time of the backup waits for that person, as it did.
    if (restored === undefined || restored === "released" || reason === "Suspended") return [];
    const detail = `of ${owner}, with ${[...job.tasks].filter(({ allocation }) => allocation).length} running`;
    const release = ({ user }: Actor): void => job.workload.released?.(job, `confirmed by ${user}`);
    const resource = job.workload.standsFor?.(job);
    if (resource) return [{ ...resource, detail, release }];
    const check = (): void => {
      this.deps.restore.checkMayRelease(job);
      if (!completed || state === "Suspended") return;
      throw new MusterError("Conflict", `job ${name} is ${state}; only one that runs nothing can have completed`);
    };
    const complete = ({ user }: Actor): void => {
      for (const task of [...job.tasks]) discard(task);
      job.transition("ConfirmCompleted", { reason: RESTORED, message: `confirmed by ${user}` });
    };
    return [{ kind: "Job", name: id, detail: `${name} ${detail}`, check, release: completed ? complete : release }];
  }
}

function view({ kind, name, detail }: Held): Unconfirmed {
  return { kind, name, detail };
}
