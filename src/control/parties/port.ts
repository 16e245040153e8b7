import type { Actor } from "../../auth/actor.ts";
import type { Held } from "../../auth/held.ts";
import type { Output } from "../../executors/contract.ts";
import type { ValidDataset, ValidGrant } from "../../model/schemas/dataset.ts";
import type { Offer, Order, Report } from "../../model/schemas/joint.ts";
import type { ValidLink } from "../../model/schemas/link.ts";
import type { Item } from "../../model/schemas/manifest.ts";
import type { LinkState } from "../../model/schemas/party.ts";
import type { Applied } from "../../model/schemas/requests.ts";
import type { Swarm, SwarmPartyStatus } from "../../model/schemas/swarm.ts";
import type { Steps } from "../../runtime/steps.ts";
import type { Reason } from "../../scheduler/types.ts";
import type { PartOrigin, PartRecord } from "../../store/joint-records.ts";
import type { JobRecord } from "../../store/records.ts";
import type { SwarmRecord } from "../../store/swarms.ts";
import type { Catalog } from "../clusters/index.ts";
import type { LiveJob } from "../jobs/index.ts";

export type SharedManifest = ValidLink | ValidDataset | ValidGrant;

export interface PartObstacle extends Reason {
  /** Waiting will not remove the obstacle. */
  readonly isFinal?: boolean;
  readonly needsApproval?: boolean;
}

export interface RemoteTask {
  /** The part's id at the member. */
  readonly job: string;
  readonly task: string;
  readonly attempt: number;
}

/** This installation's part of a job that another party hosts. */
export interface Part extends Pick<LiveJob, "id" | "state" | "spec" | "touch" | "recordEvent"> {
  readonly record: Pick<JobRecord, "name" | "createdAtMs">;
  readonly origin: PartOrigin;
  readonly part: PartRecord;
  /** Takes in what the host has sent, or what has been decided here about approval and inputs. */
  updatePart(
    fields: Partial<Pick<PartRecord, "order" | "grants" | "approval" | "refusal" | "claimed" | "spent" | "locations">>,
  ): void;
}

/** A swarm that may have members at other parties, or be a copy of a host's. */
export interface SharedSwarm extends Readonly<Pick<SwarmRecord, "id" | "name" | "spec">> {
  readonly job: Pick<LiveJob, "state"> & { readonly record: Pick<JobRecord, "owner"> };
  readonly isBeingDeleted: boolean;
}

/** The port is made only once the stored jobs are live again, and not at all where control runs by itself. */
export type PartiesRef = () => Parties | undefined;

/** What control needs of other parties. Whatever it sends leaves only once all that has changed so far is stored. */
export interface Parties {
  readonly name: string | undefined;
  readonly key: string;
  /** How long parties keep their allocations in a joint job's first attempt. */
  readonly leaseMs: number;

  /** The parties that have joined this one. */
  members(): string[];
  member(party: string): { readonly key: string; readonly state: LinkState } | undefined;
  /** Throws if the member cannot be given one more job. */
  checkCapacity(party: string): void;
  /** Whether the member is known to have given no valid grant for a dataset. That takes a link that is Synced. */
  lacksGrant(party: string, dataset: string): boolean;
  /** Sends a job's terms to a member. Undefined terms withdraw the job. */
  send(party: string, job: string, terms: { revision: number; offer: Offer; order: Order } | undefined): void;
  /** Throws Forbidden unless the member shares its logs. */
  logs(party: string, task: RemoteTask, options: { follow: boolean; signal: AbortSignal }): AsyncIterable<Output>;

  /** What keeps a host's job from being placed here: a missing approval or grant. */
  obstacleTo(part: Part): PartObstacle | undefined;
  /** Reserves a use of a grant for each input, for as long as the part has allocations. */
  claimInputs(part: Part): PartObstacle | undefined;
  spendInputs(part: Part): void;
  report(part: Part, report: Report): void;

  /** Called when a swarm has been reconciled, or has gone. */
  noticeSwarm(swarm: SharedSwarm): void;
  viewSwarm(swarm: SharedSwarm): SwarmPartyStatus[] | undefined;
  /** Says whose swarm this is a copy of, if anyone's. */
  originOf(swarm: SharedSwarm): Swarm["status"]["copyOf"];
  /** Rejects the version that a copy runs, so that the copy is not made again, and tells its host the reason. */
  stopCopy(actor: Actor, copy: SharedSwarm, reason: string | undefined): void;

  /** Checks manifests against how the call would leave the queues. Nothing changes until `carryOut`. */
  plan(actor: Actor, draft: Catalog, items: readonly Item<SharedManifest>[]): SharedPlan;
  view(actor: Actor, manifest: SharedManifest): Applied["object"];
  locationOf(dataset: string): string | undefined;
  /** The links and grants that a restore holds. */
  unconfirmed(): Held[];
  close(): void;
}

export interface SharedPlan {
  readonly results: ReadonlyMap<SharedManifest, Applied["result"]>;
  locationOf(dataset: string): string | undefined;
  carryOut(): Steps;
}
