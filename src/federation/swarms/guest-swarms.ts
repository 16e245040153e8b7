import { z } from "zod";
import { type Actor, isParty, partyActor } from "../../auth/actor.ts";
import { asCode, type PartyServices, type SharedSwarm } from "../../control/index.ts";
import { MusterError } from "../../model/errors.ts";
import { jobId } from "../../model/schemas/joint.ts";
import { type SwarmOffer, type SwarmReport, swarmOffer, swarmReport } from "../../model/schemas/shared-swarm.ts";
import type { Swarm } from "../../model/schemas/swarm.ts";
import { validate } from "../../model/schemas/validate.ts";
import { Alarms } from "../../runtime/alarms.ts";
import { digestOf } from "../../runtime/digest.ts";
import type { Reason } from "../../scheduler/types.ts";
import {
  GUEST_SWARMS,
  type GuestSwarmRecord,
  type LinkRecord,
  type SwarmVersion,
} from "../../store/federation-records.ts";
import type { Decisions } from "../jobs/decisions.ts";
import { messageFor, REJECTED_BY_PERSON } from "../jobs/disclosure.ts";
import { localNotAllowed } from "../jobs/placing.ts";
import { type Proposal, whyUnapproved } from "../jobs/proposal.ts";
import type { PartyRateLimits } from "../jobs/rate-limits.ts";
import type { Links, SyncHandler } from "../links/links.ts";
import { MOST_OBJECTS } from "../wire/messages.ts";
import { deploy, manifestOf, placeSwarm, workOf } from "./copy.ts";

/** A copy that cannot be made is retried, since an obstacle such as a closed queue can pass with no notice here. */
const TRY_AGAIN_MS = 5000;

const offeredSwarm = z.strictObject({ revision: swarmReport.shape.revision, offer: swarmOffer });

/** The member's side of swarms. It keeps each copy at the last approved version, until a person here stops it. */
export class GuestSwarms implements SyncHandler {
  readonly #records = new Map<string, GuestSwarmRecord>();
  readonly #due: Alarms<string>;

  readonly inboxes: SyncHandler["inboxes"] = {
    host: {
      swarm: {
        names: (host) => this.#of(host).map(({ id }) => id),
        take: (host, id, value) => this.#take(host, validate(jobId, id), validate(offeredSwarm, value)),
        drop: (host, id) => this.#drop(host, id),
      },
    },
  };

  constructor(
    private readonly services: Pick<PartyServices, "clock" | "committer" | "catalog" | "work">,
    private readonly links: Links,
    private readonly decisions: Decisions,
    private readonly newWorkLimits: PartyRateLimits,
    stored: readonly GuestSwarmRecord[],
  ) {
    for (const record of stored) this.#records.set(keyOf(record), record);
    this.#due = new Alarms(services.clock, (key) => this.#reconcile(key));
  }

  notice(swarm: SharedSwarm): void {
    const record = this.#recordOf(swarm);
    if (record) this.#due.set(keyOf(record), 0);
  }

  originOf(swarm: SharedSwarm): Swarm["status"]["copyOf"] {
    const record = this.#recordOf(swarm);
    return record && { host: record.host, approval: record.running?.id };
  }

  stop(actor: Actor, copy: SharedSwarm, reason: string | undefined): void {
    const record = this.#recordOf(copy);
    if (!record?.running) return;
    // After a restart, these two are separate objects even if they are the same version.
    const version = record.wanted.id === record.running.id ? record.wanted : record.running;
    this.decisions.reject(actor, this.#proposalOf(record, version), reason);
  }

  changed(host: string): void {
    for (const record of this.#of(host)) this.#due.set(keyOf(record), 0);
  }

  /** Lists the versions to decide on. The running one is among them, since rejecting it is how a member stops it. */
  proposals(): Proposal[] {
    return [...this.#records.values()].flatMap((record) => {
      const { wanted, running } = record;
      const versions = running && running.id !== wanted.id ? [wanted, running] : [wanted];
      return versions.filter(({ placement }) => placement).map((version) => this.#proposalOf(record, version));
    });
  }

  close(): void {
    this.#due.clear();
    this.#records.clear();
  }

  #take(host: string, id: string, { revision, offer }: z.output<typeof offeredSwarm>): void {
    const old = this.#records.get(keyOf({ host, id }));
    if (old && digestOf(old.wanted.offer) === digestOf(offer)) {
      if (old.revision !== revision) this.#save({ ...old, revision });
      return;
    }
    manifestOf(offer, undefined);
    if ((!old && this.#of(host).length >= MOST_OBJECTS) || !this.newWorkLimits.of(host).take()) {
      throw new MusterError("Unavailable", "too many swarms have been offered");
    }
    const wanted = { id: this.services.work.newId(), offer, createdAtMs: this.services.clock.now() };
    this.services.committer.record({
      kind: "Link",
      name: host,
      event: "Offered",
      message: `swarm ${offer.name}, as ${wanted.id}`,
    });
    // A host does not get round a rejection by deleting its swarm and applying it again.
    const before = old ?? { stoppedFor: this.decisions.lastOnSwarm(host, offer.name)?.message };
    this.#save({ ...before, host, id, revision, wanted });
  }

  #drop(host: string, id: string): void {
    const key = keyOf({ host, id });
    const record = this.#records.get(key);
    if (!record) return;
    this.#removeCopy(record);
    this.#records.delete(key);
    this.services.committer.changes.collections.set(GUEST_SWARMS, key, undefined);
    this.links.peer(host, "host")?.publish(`swarm-report/${id}`, undefined);
  }

  #reconcile(key: string): void {
    const record = this.#records.get(key);
    const link = record && this.links.get(record.host);
    if (!record || !link) return;
    const whyNotPromoted = this.#promote(record, link);
    const obstacle = this.#converge(record, link);
    if (obstacle || !record.wanted.placement) this.#due.set(key, this.services.clock.now() + TRY_AGAIN_MS);
    this.links
      .peer(link.name, "host")
      ?.publish(`swarm-report/${record.id}`, this.#reportOf(record, link, whyNotPromoted ?? obstacle));
  }

  /** Makes the wanted version the one that runs, or says why it is not. */
  #promote(record: GuestSwarmRecord, link: LinkRecord): Reason | undefined {
    const { wanted, running, stoppedFor } = record;
    if (wanted.refusal) return { ...wanted.refusal, message: stoppedFor ?? wanted.refusal.message };
    if (wanted.id === running?.id) return undefined;
    const isLess = running && isScaleDown(running.offer, wanted.offer);
    if (!wanted.placement || isBarred(link, wanted)) {
      wanted.placement = undefined;
      const placed = isLess
        ? { admitted: running.placement }
        : placeSwarm(this.services, link, wanted.offer, this.#copyOf(record)?.spec.queue);
      if ("refusal" in placed) return placed.refusal;
      wanted.placement = placed.admitted;
      this.#store(record);
    }
    const why = isLess ? undefined : whyUnapproved(link, this.#proposalOf(record, wanted), this.services.clock.now());
    if (why) return stoppedFor === undefined ? why : stillStopped(stoppedFor);
    record.running = wanted;
    this.#store(record);
    return undefined;
  }

  #converge(record: GuestSwarmRecord, link: LinkRecord): Reason | undefined {
    const { running } = record;
    if (!running || isBarred(link, running)) {
      this.#removeCopy(record);
      return running && localNotAllowed(link.name);
    }
    const copy = this.#copyOf(record);
    if (copy?.isBeingDeleted) return undefined;
    const made = deploy(this.services.work, link.name, running, copy);
    if ("reason" in made) return made;
    if (made !== copy) this.#store(Object.assign(record, { copy: made.id }));
    return undefined;
  }

  #reportOf(record: GuestSwarmRecord, link: LinkRecord, obstacle: Reason | undefined): SwarmReport {
    const { revision, wanted, stoppedFor } = record;
    const copy = this.#copyOf(record);
    const status = copy && this.services.work.statusOf(copy, partyActor(link.name));
    const { replicas = 0, readyReplicas = 0, updatedReplicas = 0 } = status ?? {};
    const { reason, message } = obstacle ?? status ?? {};
    const hindered = stoppedFor === undefined ? "Waiting" : "Halted";
    return {
      revision,
      state: wanted.refusal ? "Rejected" : obstacle || !status ? hindered : status.state,
      reason: asCode(reason),
      message: messageFor(link, { reason, message }, obstacle),
      replicas,
      readyReplicas,
      updatedReplicas: obstacle ? 0 : updatedReplicas,
    };
  }

  #proposalOf(record: GuestSwarmRecord, version: SwarmVersion): Proposal {
    const { id, offer, approval, refusal } = version;
    const isRunning = record.running?.id === id;
    return {
      work: workOf(record, version),
      approval,
      refusal,
      isRunning,
      copy: isRunning ? this.#copyOf(record)?.name : undefined,
      needsPerson: record.stoppedFor !== undefined || offer.spec.template.ready?.command !== undefined,
      decide: (decision, { reason: event, message }) => {
        Object.assign(version, decision);
        if (decision.refusal && isRunning) record.running = undefined;
        if (!record.running) record.stoppedFor = decision.refusal?.message;
        this.services.committer.record({
          kind: "Link",
          name: record.host,
          event,
          message: `swarm ${offer.name} (${id}) was ${message}`,
        });
        this.#save(record);
      },
    };
  }

  #removeCopy(record: GuestSwarmRecord): void {
    const copy = this.#copyOf(record);
    if (copy && !copy.isBeingDeleted) this.services.work.deleteSwarm(partyActor(record.host), copy);
  }

  #recordOf({ id, job }: SharedSwarm): GuestSwarmRecord | undefined {
    if (!isParty({ user: job.record.owner })) return undefined;
    return [...this.#records.values()].find(({ copy }) => copy === id);
  }

  #copyOf({ copy }: GuestSwarmRecord): SharedSwarm | undefined {
    const swarm = this.services.work.swarm(copy ?? "");
    // Anyone may give a swarm a name that looks like an id.
    return swarm?.id === copy ? swarm : undefined;
  }

  #save(record: GuestSwarmRecord): void {
    this.#store(record);
    this.#due.set(keyOf(record), 0);
  }

  #store(record: GuestSwarmRecord): void {
    this.#records.set(keyOf(record), record);
    this.services.committer.changes.collections.set(GUEST_SWARMS, keyOf(record), record);
    this.services.committer.wake();
  }

  #of(host: string): GuestSwarmRecord[] {
    return [...this.#records.values()].filter((record) => record.host === host);
  }
}

function keyOf({ host, id }: Pick<GuestSwarmRecord, "host" | "id">): string {
  return `${host}/${id}`;
}

function isBarred(link: LinkRecord, { placement }: SwarmVersion): boolean {
  return placement?.clusters !== undefined && !link.spec.allowLocal;
}

function stillStopped(why: string): Reason {
  return {
    reason: REJECTED_BY_PERSON,
    message: `an earlier version was rejected (${why}), and this one awaits approval`,
  };
}

/** Says whether an offer differs only by having no more replicas, which needs no approval. */
function isScaleDown({ spec: before }: SwarmOffer, { spec: after }: SwarmOffer): boolean {
  return (
    after.replicas <= before.replicas && digestOf({ ...after, replicas: 0 }) === digestOf({ ...before, replicas: 0 })
  );
}
