import { z } from "zod";
import { partyActor } from "../../control/access/actor.ts";
import { admit } from "../../control/jobs/admission.ts";
import type { LiveJob } from "../../control/jobs/live-job.ts";
import { moveJob } from "../../control/jobs/moves.ts";
import { digestOf } from "../../control/kernel/digest.ts";
import { createJob } from "../../control/planning/new-jobs.ts";
import { detach } from "../../control/workloads/joint/member.ts";
import { change, firstPart, partOf } from "../../control/workloads/joint/part.ts";
import type { World } from "../../control/world.ts";
import { parseDuration } from "../../model/duration.ts";
import { MusterError } from "../../model/errors.ts";
import { jobLifecycle } from "../../model/lifecycles/job.ts";
import { signedGrant } from "../../model/schemas/dataset.ts";
import { jobManifest } from "../../model/schemas/job.ts";
import { jobId, offer, order, type Report } from "../../model/schemas/joint.ts";
import { validate } from "../../model/schemas/validate.ts";
import type { Reason } from "../../scheduler/types.ts";
import { ENDED_PARTS, type EndedPartRecord, type LinkRecord } from "../../store/federation-records.ts";
import type { Links, Sharer } from "../links/links.ts";
import { MOST_OBJECTS } from "../wire/messages.ts";
import type { Allowances } from "./allowances.ts";
import { messageFor } from "./disclosure.ts";
import { place } from "./placing.ts";

export const MOST_SHOWN_GRANTS = 256;

const sharedJob = z.strictObject({
  revision: z.int32().min(0),
  offer,
  order,
  grants: z.array(signedGrant).max(MOST_SHOWN_GRANTS),
});

export type SharedJob = z.output<typeof sharedJob>;

interface OfHost {
  /** By the job's id at the host. */
  readonly live: Map<string, LiveJob>;
  readonly ended: Map<string, EndedPartRecord>;
}

/** The member's side of joint jobs: it makes a job of its own for each that a host offers, and reports on it. */
export class Parts implements Sharer {
  readonly #byHost = new Map<string, OfHost>();

  readonly inboxes: Sharer["inboxes"] = {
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
    private readonly world: World,
    private readonly links: Links,
    private readonly newWork: Allowances,
    ended: readonly EndedPartRecord[],
  ) {
    for (const record of ended) this.#of(record.host).ended.set(record.job, record);
    for (const job of world.jobs.all()) {
      const { part } = job.definition;
      if (part && !job.record.part?.isDetached) this.#of(part.host).live.set(part.job, job);
    }
  }

  /** Those that have not ended. */
  of(host: string): LiveJob[] {
    return [...(this.#byHost.get(host)?.live.values() ?? [])];
  }

  all(): LiveJob[] {
    return [...this.#byHost.keys()].flatMap((host) => this.of(host));
  }

  changed(host: string): void {
    for (const job of this.of(host)) this.world.jobs.touch(job);
    // The terms may have changed since a part ended.
    for (const { job, report, refusal } of this.#byHost.get(host)?.ended.values() ?? [])
      this.#publish(host, job, report, refusal);
  }

  report(job: LiveJob, report: Report): void {
    if (!job.definition.part) return;
    const { host, job: id, digest } = job.definition.part;
    const { refusal } = partOf(job);
    this.#publish(host, id, report, refusal);
    if (!jobLifecycle.isFinal(report.state)) return;
    const record = { host, job: id, digest, report, refusal };
    this.#of(host).live.delete(id);
    this.#of(host).ended.set(id, record);
    this.world.ledger.changes.shelves.set(ENDED_PARTS, `${host}/${id}`, record);
  }

  #take(host: string, id: string, shared: SharedJob): void {
    const link = this.links.get(host);
    if (!link) return;
    const { live, ended } = this.#of(host);
    const { revision, grants } = shared;
    const order = { ...shared.order, leaseMs: Math.min(shared.order.leaseMs, parseDuration(link.spec.maxHold)) };
    const digest = digestOf([revision, shared.offer]);
    const job = live.get(id);
    if (job?.definition.part?.digest === digest) {
      if (order.attempt >= partOf(job).order.attempt) change(this.world, job, { order, grants });
      return;
    }
    if (ended.get(id)?.digest === digest) return;
    const isKnown = live.has(id) || ended.has(id);
    if ((!isKnown && live.size + ended.size >= MOST_OBJECTS) || !this.newWork.of(host).take()) {
      throw new MusterError("Unavailable", "too many jobs have been offered");
    }
    // An approval is of one job, so what has changed is a new one.
    this.#drop(host, id, "Superseded", `the job was changed at ${host}`);
    live.set(id, this.#create(link, id, digest, { ...shared, order }));
  }

  /** Work that cannot run here becomes a job too, which says why to the people here. */
  #create(link: LinkRecord, hostJob: string, digest: string, { revision, offer, order, grants }: SharedJob): LiveJob {
    const { world } = this;
    const { catalog } = world.clusters;
    const { name: host, key: hostKey = "" } = link;
    const actor = partyActor(host);
    const manifest = validate(jobManifest, {
      metadata: { name: offer.name },
      spec: { ...offer.spec, queue: link.spec.queue },
    });
    const placed = place(catalog, link, (clusters) =>
      admit(catalog, { ...manifest, spec: { ...manifest.spec, clusters } }, actor),
    );
    const admitted = "admitted" in placed ? placed.admitted : { spec: manifest.spec, fromOwnMachine: false };
    const definition = { ...admitted, ranks: offer.ranks, part: { host, hostKey, job: hostJob, revision, digest } };
    const plan = { id: world.newJobId(), name: offer.name, owner: actor.user, definition, awaiting: [] };
    const job = createJob(world, plan);
    job.record.part = { ...firstPart(order), grants };
    if ("refusal" in placed) moveJob(world, job, "Reject", placed.refusal);
    return job;
  }

  #drop(host: string, id: string, reason: string, message: string): void {
    const { live, ended } = this.#of(host);
    const job = live.get(id);
    if (job) detach(this.world, job, { reason, message });
    live.delete(id);
    if (ended.delete(id)) this.world.ledger.changes.shelves.set(ENDED_PARTS, `${host}/${id}`, undefined);
    this.#publish(host, id, undefined);
  }

  #publish(host: string, id: string, report: Report | undefined, refusal?: Reason): void {
    const link = this.links.get(host);
    const told = report && { ...report, sharesLogs: link?.spec.shareLogs, message: messageFor(link, report, refusal) };
    this.links.line(host, "host")?.publish(`part/${id}`, told);
  }

  #of(host: string): OfHost {
    const found = this.#byHost.get(host) ?? { live: new Map(), ended: new Map() };
    this.#byHost.set(host, found);
    return found;
  }
}
