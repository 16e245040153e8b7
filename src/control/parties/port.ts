import type { Output } from "../../executors/contract.ts";
import type { ValidDataset, ValidGrant } from "../../model/schemas/dataset.ts";
import type { Offer, Order, Report } from "../../model/schemas/joint.ts";
import type { ValidLink } from "../../model/schemas/link.ts";
import type { LinkState } from "../../model/schemas/party.ts";
import type { Applied } from "../../model/schemas/requests.ts";
import type { SwarmPartyStatus } from "../../model/schemas/swarm.ts";
import type { Reason } from "../../scheduler/types.ts";
import type { Catalog } from "../clusters/catalog.ts";
import type { Held } from "../commands/confirmations.ts";
import type { LiveJob } from "../jobs/live-job.ts";
import type { Item } from "../planning/new-jobs.ts";
import type { LiveSwarm } from "../workloads/swarm/live-swarm.ts";
import type { Actor } from "../world.ts";

export type SharedManifest = ValidLink | ValidDataset | ValidGrant;

export interface Obstacle extends Reason {
  /** Waiting will not help. */
  readonly isFinal?: boolean;
  readonly needsApproval?: boolean;
}

export interface RemoteTask {
  /** The part's id at the member. */
  readonly job: string;
  readonly task: string;
  readonly attempt: number;
}

/** What control needs of other parties. Whatever it sends leaves only once all that has changed so far is stored. */
export interface Parties {
  readonly name: string | undefined;
  readonly key: string;
  /** How long parties hold room in a joint job's first attempt. */
  readonly leaseMs: number;

  /** The parties that have joined this one. */
  members(): string[];
  member(party: string): { readonly key: string; readonly state: LinkState } | undefined;
  /** Throws if the member cannot be given one more job. */
  checkCapacity(party: string): void;
  /** Undefined withdraws the job. */
  send(party: string, job: string, terms: { revision: number; offer: Offer; order: Order } | undefined): void;
  /** Throws Forbidden unless the member shares its logs. */
  logs(party: string, task: RemoteTask, options: { follow: boolean; signal: AbortSignal }): AsyncIterable<Output>;

  /** What keeps a host's job from holding room here: its approval, or a grant. */
  obstacleTo(part: LiveJob): Obstacle | undefined;
  /** Reserves a use of a grant for each input, for as long as the part holds room. */
  claimInputs(part: LiveJob): Obstacle | undefined;
  spendInputs(part: LiveJob): void;
  report(part: LiveJob, report: Report): void;

  /** A swarm has taken a step, or has gone. It may have members at other parties, or be a copy of a host's. */
  noticeSwarm(swarm: LiveSwarm): void;
  viewSwarm(swarm: LiveSwarm): SwarmPartyStatus[] | undefined;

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
  carryOut(): void;
}
