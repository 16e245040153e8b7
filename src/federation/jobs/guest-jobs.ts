import { z } from "zod";
import { partyActor } from "../../auth/actor.ts";
import { admit, type Part, type PartyServices } from "../../control/index.ts";
import { parseDuration } from "../../model/duration.ts";
import { MusterError } from "../../model/errors.ts";
import { jobLifecycle } from "../../model/lifecycles/job.ts";
import { signedGrant } from "../../model/schemas/dataset.ts";
import { jobManifest } from "../../model/schemas/job.ts";
import { jobId, offer, order, type Report } from "../../model/schemas/joint.ts";
import { validate } from "../../model/schemas/validate.ts";
import { digestOf } from "../../runtime/digest.ts";
import type { Reason } from "../../scheduler/types.ts";
import { ENDED_PARTS, type EndedPartRecord, type LinkRecord } from "../../store/federation-records.ts";
import type { Links, SyncHandler } from "../links/links.ts";
import { MOST_OBJECTS } from "../wire/messages.ts";
import { messageFor } from "./disclosure.ts";
import { place } from "./placing.ts";
import type { PartyRateLimits } from "./rate-limits.ts";

export const MOST_SHOWN_GRANTS = 256;

const sharedJob = z.strictObject({
  revision: z.int32().min(0),
  offer,
  order,
  grants: z.array(signedGrant).max(MOST_SHOWN_GRANTS),
});

export type SharedJob = z.output<typeof sharedJob>;

interface JobsOfHost {
  /** The parts that have not ended, by the job's id at the host. */
  readonly live: Map<string, Part>;
  readonly ended: Map<string, EndedPartRecord>;
}

/** The member's side of joint jobs: it makes a job of its own for each that a host offers, and reports on it. */
export class GuestJobs implements SyncHandler {
  readonly #byHost = new Map<string, JobsOfHost>();

  readonly inboxes: SyncHandler["inboxes"] = {
    host: {
      job: {
        names: (host) => [...this.#of(host).live.keys(), ...this.#of(host).ended.keys()],
        take: (host, id, value) => this.#take(host, validate(jobId, id), validate(sharedJob, value)),
        drop: (host, id, reason) => {
          const message = reason === "Withdrawn" ? `the job has ended at ${host}` : `the link with ${host} was removed`;
          this.#drop(host, id, reason, message);
        },
      },
    },
  };

  constructor(
    private readonly services: Pick<PartyServices, "committer" | "catalog" | "work">,
    private readonly links: Links,
    private readonly newWorkLimits: PartyRateLimits,
    ended: readonly EndedPartRecord[],
  ) {
    for (const record of ended) this.#of(record.host).ended.set(record.job, record);
    for (const job of services.work.parts())
      if (!job.part.isDetached) this.#of(job.origin.host).live.set(job.origin.job, job);
  }

  /** Returns the host's parts that have not ended. */
  of(host: string): Part[] {
    return [...(this.#byHost.get(host)?.live.values() ?? [])];
  }

  all(): Part[] {
    return [...this.#byHost.keys()].flatMap((host) => this.of(host));
  }

  changed(host: string): void {
    for (const job of this.of(host)) job.touch();
    // The link's terms may have changed since a part ended, and they decide what its report discloses.
    for (const { job, report, refusal } of this.#byHost.get(host)?.ended.values() ?? [])
      this.#publish(host, job, report, refusal);
  }

  report(job: Part, report: Report): void {
    const { host, job: id, digest } = job.origin;
    const { refusal } = job.part;
    this.#publish(host, id, report, refusal);
    if (!jobLifecycle.isFinal(report.state)) return;
    const record = { host, job: id, digest, report, refusal };
    this.#of(host).live.delete(id);
    this.#of(host).ended.set(id, record);
    this.services.committer.changes.collections.set(ENDED_PARTS, `${host}/${id}`, record);
  }

  #take(host: string, id: string, shared: SharedJob): void {
    const link = this.links.get(host);
    if (!link) return;
    const { live, ended } = this.#of(host);
    const { revision, grants } = shared;
    const order = { ...shared.order, leaseMs: Math.min(shared.order.leaseMs, parseDuration(link.spec.maxHold)) };
    const digest = digestOf([revision, shared.offer]);
    const job = live.get(id);
    if (job?.origin.digest === digest) {
      if (order.attempt >= job.part.order.attempt) job.updatePart({ order, grants });
      return;
    }
    if (ended.get(id)?.digest === digest) return;
    const isKnown = live.has(id) || ended.has(id);
    if ((!isKnown && live.size + ended.size >= MOST_OBJECTS) || !this.newWorkLimits.of(host).take()) {
      throw new MusterError("Unavailable", "too many jobs have been offered");
    }
    // An approval covers one exact job, so a changed offer becomes a new job.
    this.#drop(host, id, "Superseded", `the job was changed at ${host}`);
    live.set(id, this.#create(link, id, digest, { ...shared, order }));
  }

  #create(link: LinkRecord, hostJob: string, digest: string, { revision, offer, order, grants }: SharedJob): Part {
    const { catalog, work } = this.services;
    const { name: host, key: hostKey = "" } = link;
    const actor = partyActor(host);
    const manifest = validate(jobManifest, {
      metadata: { name: offer.name },
      spec: { ...offer.spec, queue: link.spec.queue },
    });
    const placed = place(catalog, link, (clusters) =>
      admit(catalog, { ...manifest, spec: { ...manifest.spec, clusters } }, actor),
    );
    const definition = "admitted" in placed ? placed.admitted : { spec: manifest.spec, fromOwnMachine: false };
    const refusal = "refusal" in placed ? placed.refusal : undefined;
    const origin = { host, hostKey, job: hostJob, revision, digest };
    return work.createPart({ origin, name: offer.name, ranks: offer.ranks, definition, order, grants, refusal });
  }

  #drop(host: string, id: string, reason: string, message: string): void {
    const { live, ended } = this.#of(host);
    const job = live.get(id);
    if (job) this.services.work.detachPart(job, { reason, message });
    live.delete(id);
    if (ended.delete(id)) this.services.committer.changes.collections.set(ENDED_PARTS, `${host}/${id}`, undefined);
    this.#publish(host, id, undefined);
  }

  #publish(host: string, id: string, report: Report | undefined, refusal?: Reason): void {
    const link = this.links.get(host);
    const reported = report && {
      ...report,
      sharesLogs: link?.spec.shareLogs,
      message: messageFor(link, report, refusal),
    };
    this.links.peer(host, "host")?.publish(`part/${id}`, reported);
  }

  #of(host: string): JobsOfHost {
    const found = this.#byHost.get(host) ?? { live: new Map(), ended: new Map() };
    this.#byHost.set(host, found);
    return found;
  }
}
