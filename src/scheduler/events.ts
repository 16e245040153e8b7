// The changes that the parts of the scheduler report. `invalidation/invalidator.ts` says what follows from each.

import type { NodeInfo } from "./nodes/node.ts";
import type { NodePool } from "./nodes/pool.ts";
import type { Account } from "./queues/account.ts";
import type { PlacementRequest } from "./requests/request.ts";
import type { Shape } from "./types.ts";

/** The fields of each kind of event, by its type. */
export interface EventFields {
  /** The scheduler's time has moved forward. */
  timeAdvanced: unknown;
  /** A pass is about to begin, so deferred work is due. */
  passStarted: unknown;
  /** Past usage has been restored. */
  historyRestored: unknown;
  /** A queue has a new policy, or a change of nodes has altered what is left under some limit. */
  queueChanged: unknown;
  /** A budget has been spent, or has ceased to be. The jobs under it have made their requests anew. */
  budgetTurned: unknown;
  /** A cluster has been opened or closed to new work, or has new levels in its topology. */
  clusterChanged: { readonly cluster: string };
  /** A volume, or room for new ones, has been offered. */
  storageOffered: { readonly cluster: string };
  /** A node has been added, updated or removed. */
  nodeChanged: OnNode;

  /** A pass has placed one task. */
  taskPlaced: OnNode & { readonly hadReservedQuota: boolean };
  /** A pass has placed all the tasks of a request, and has counted the job's demand down. */
  requestPlaced: OfAccount & { readonly request: PlacementRequest };
  /** A task has been given an allocation other than by a pass. */
  taskAdopted: OfShape & OfAccount;
  /** A task's expected end has changed: it has a new time limit, or the caller is stopping it. */
  taskRetimed: OnNode;
  /** A task's GPUs may now be taken back for being idle, or no longer may. */
  idlenessChanged: unknown;
  /** A pass has chosen a task for eviction. What the task frees is reserved already. */
  taskPreempted: OnNode;
  /** A task's allocation has been released. */
  taskReleased: OfShape & OfAccount & { readonly wasEndless: boolean };
  foreignAllocationAdded: OfShape;
  foreignAllocationRemoved: OfShape;

  /** An account has been charged for something other than a task's allocation. */
  quotaCharged: OfAccount;
  /** Such a charge has ended. */
  quotaReleased: OfAccount;
  /** A job that was passed under a limit is now owed that limit's quota. */
  quotaOwed: unknown;

  /** A new entry has joined the backlog. */
  entryQueued: unknown;
  /** An equivalence class of the account has lost an entry, or has a new first one. */
  classChanged: OfAccount;
  /** A request has ceased to wait, whose refusal larger ones were passed over for. */
  refusalDropped: unknown;

  /** A place has lapsed, or a lapsed one has been restored or dropped. */
  placesChanged: unknown;
  reservationMade: unknown;
  /** A reservation has ended, whether or not its job has started. */
  reservationEnded: OfAccount & { readonly pool: NodePool };
  /** A job has looked for a reservation and has got none. */
  reservationRefused: unknown;
  /** The job that was next for a reservation in some cluster no longer keeps others from having one. */
  reservationTurnEnded: unknown;
}

export interface OnNode {
  readonly node: NodeInfo;
}

/** An allocation of this shape has come onto the node, or has left it. */
export interface OfShape extends OnNode {
  readonly shape: Shape;
}

export interface OfAccount {
  readonly account: Account;
}

export type EventType = keyof EventFields;

export type SchedulerEvent<Type extends EventType> = { readonly type: Type } & EventFields[Type];

/** Reports a change, after it has been made. */
export type ReportEvent = <Type extends EventType>(event: SchedulerEvent<Type>) => void;
