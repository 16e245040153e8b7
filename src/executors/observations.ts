// What an executor reports of its nodes and tasks.

import type { Totals } from "./measuring.ts";

export interface NodeDescription {
  readonly name: string;
  /** Quantities, such as `{cpu: "8", memory: "32Gi"}`. GPUs are counted from `gpus`. */
  readonly capacity: Readonly<Record<string, string | number>>;
  readonly gpus?: readonly { readonly id: string; readonly model?: string }[];
  readonly labels?: Readonly<Record<string, string>>;
  /** Why the node takes no new work, if it does not. */
  readonly unschedulable?: string;
  /** What is wrong with the node's GPUs, if its cluster says that they are not healthy. The node is then quarantined. */
  readonly fault?: string;
}

export interface TaskEnd {
  /** 128 plus the signal's number, if a signal ended it. */
  readonly exitCode?: number;
  /**
   * The reason is absent when the exit code says it all. Lost: the task vanished, or never ran. Evicted: its node was
   * taken away, which spends no retry. Refused: it can never start here, so its job fails. Deferred: it cannot start
   * just now and has left nothing behind, so its allocation is released and its job backs off, which spends no retry.
   * NodeFault: its node failed it in a way that no program can cause, which spends no retry either.
   */
  readonly reason?: "OOMKilled" | "Lost" | "Evicted" | "Refused" | "Deferred" | "NodeFault";
  readonly message?: string;
  /** What the task used in all, as far as that is known at its end. */
  readonly usage?: Totals;
  /**
   * The offset at which the task's output ended, if some could not be saved. A full disk may have no space to note
   * that.
   */
  readonly logSize?: number;
  /**
   * True if the task printed nothing, which spares Muster the reading of its log.
   * @internal
   */
  readonly isSilent?: boolean;
  /** The cluster's own word for the task's state. */
  readonly rawStatus?: string;
}

export type Observation =
  | { readonly type: "node"; readonly node: NodeDescription }
  | { readonly type: "nodeGone"; readonly name: string }
  /** The task is on its node and has not started. If it stays `stuck` for its job's `pendingTtl`, the job fails. */
  | {
      readonly type: "taskWaiting";
      readonly taskId: string;
      readonly reason: string;
      readonly message: string;
      readonly stuck: boolean;
      readonly rawStatus?: string;
    }
  | {
      readonly type: "taskStarted";
      readonly taskId: string;
      readonly atMs: number;
      readonly rawStatus?: string;
      /**
       * Of a standby, the id of the task whose end is reported next.
       * @internal
       */
      readonly inPlaceOf?: string;
    }
  /**
   * The readiness of a swarm's member that has started. The last report stands, even one from an earlier connection. A
   * task that `isAwaited` counts as ready from its start, unless it has been reported as not ready before that.
   */
  | { readonly type: "taskReady"; readonly taskId: string; readonly isReady: boolean }
  /** The task is being evicted, and has not ended yet. An executor need not report this. */
  | { readonly type: "taskEvicting"; readonly taskId: string; readonly message: string }
  | ({ readonly type: "taskEnded"; readonly taskId: string; readonly atMs: number } & TaskEnd)
  /** `TaskFiles` says when these two are reported. The second may come before the task's end, or after it. */
  | { readonly type: "filesWanted" | "outputsReady"; readonly taskId: string }
  /** The executor can no longer tell what happens. Muster closes it and connects anew; tasks keep their allocations. */
  | { readonly type: "unreachable"; readonly message: string };
