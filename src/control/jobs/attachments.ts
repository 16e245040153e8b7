import type { Actor } from "../../auth/actor.ts";
import type { OutputHolds } from "../../executors/contract.ts";
import { MusterError, messageOf } from "../../model/errors.ts";
import type { OutputTaken } from "../../model/schemas/requests.ts";
import { Alarms } from "../../runtime/alarms.ts";
import type { JobRecord } from "../../store/records.ts";
import type { Clusters } from "../clusters/index.ts";
import type { Kernel } from "../kernel/index.ts";

/** How long the submitter has to begin reading. */
const FIRST_SIGN_MS = 30_000;
/** A reader that has no stream open and has not been heard from for this long has gone. */
const SILENCE_MS = 6_000;
const RENEW_EVERY_MS = 15_000;

interface Attachment {
  streams: number;
}

/**
 * The jobs whose submitter is reading their output and must get all of it, as `muster run` does. Nothing is stored:
 * executors keep the unread output across a restart, and the reader says again that it is there.
 */
export class Attachments {
  readonly #attached = new Map<string, Attachment>();
  readonly #silences: Alarms<string>;
  readonly #renewals: Alarms<string>;
  #isClosed = false;

  constructor(private readonly deps: Pick<Kernel, "clock" | "log"> & { readonly clusters: Clusters }) {
    this.#silences = new Alarms(deps.clock, (id) => this.#detach(id));
    this.#renewals = new Alarms(deps.clock, (id) => this.#renew(id));
  }

  /** This is called as the job is made, so that executors keep its output from the first byte. */
  expectReader(jobId: string): void {
    this.#hear(jobId, FIRST_SIGN_MS);
  }

  /** An open stream shows that a reader is there even while its process is stopped. The result closes the stream. */
  openStream(jobId: string): () => void {
    const attachment = this.#hear(jobId);
    attachment.streams++;
    return () => {
      attachment.streams--;
      this.#hear(jobId);
    };
  }

  noteTaken(jobId: string, { tasks }: OutputTaken): void {
    this.#hear(jobId);
    this.#tell((holds) => {
      for (const { task, attempt, offset } of tasks) holds.taken({ id: `${jobId}-${task}-${attempt}`, jobId }, offset);
    });
  }

  /** A cluster has been reached, and may be about to start tasks. */
  renewAll(): void {
    for (const jobId of this.#attached.keys()) this.#renew(jobId);
  }

  close(): void {
    this.#isClosed = true;
    this.#silences.clear();
    this.#renewals.clear();
  }

  #hear(jobId: string, patienceMs = SILENCE_MS): Attachment {
    const known = this.#attached.get(jobId);
    const attachment = known ?? { streams: 0 };
    if (this.#isClosed) return attachment;
    this.#attached.set(jobId, attachment);
    this.#silences.set(jobId, this.deps.clock.now() + patienceMs);
    if (!known) this.#renew(jobId);
    return attachment;
  }

  #renew(jobId: string): void {
    this.#renewals.set(jobId, this.deps.clock.now() + RENEW_EVERY_MS);
    this.#tell((holds) => holds.renew(jobId));
  }

  #detach(jobId: string): void {
    if (this.#attached.get(jobId)?.streams !== 0) return;
    this.#attached.delete(jobId);
    this.#renewals.set(jobId, undefined);
    this.#tell((holds) => holds.release(jobId));
  }

  /** Every cluster is told, since a job that waits may start on any of them. */
  #tell(say: (holds: OutputHolds) => void): void {
    for (const { name, executor } of this.deps.clusters.all()) {
      try {
        if (executor?.holds) say(executor.holds);
      } catch (error) {
        this.deps.log.warn({ cluster: name, cause: messageOf(error) }, "an executor cannot hold a job's output");
      }
    }
  }
}

/** An attached reader can slow the job's tasks, so not even an admin may be one in the owner's place. */
export function requireMayAttach(actor: Actor, { name, owner }: JobRecord): void {
  if (actor.user === owner) return;
  throw new MusterError("Forbidden", `${name} belongs to ${owner}; only its owner may attach to its output`);
}
