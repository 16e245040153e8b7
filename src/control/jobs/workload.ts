import type { Observation } from "../../executors/contract.ts";
import type { PodObservation } from "../../executors/pods.ts";
import { MusterError } from "../../model/errors.ts";
import type { JobSpec } from "../../model/schemas/job.ts";
import { quote } from "../../model/wording.ts";
import type { StoredJob } from "../../store/records.ts";
import type { LiveCluster } from "../clusters/index.ts";
import type { JobHooks, StoredJobHooks } from "./hooks.ts";
import { type JobContext, LiveJob } from "./live-job.ts";

export type AnyObservation = Observation | PodObservation;

/** One kind of job. `workloads/registry.ts` lists them, and a job's stored `kind` picks one. */
export interface Workload<Job extends LiveJob = LiveJob>
  extends JobHooks<Job>,
    StoredJobHooks<Pick<Job, "record" | "definition">> {
  /** Makes the live job, if the kind keeps state of its own beside the record. */
  open?(context: JobContext, stored: StoredJob): Job;
  /** For a kind that has phases: the hooks for the one that the job is in. */
  phase?(job: Pick<Job, "record" | "definition">): Workload;
  /** Whether a submitted job with this spec is of this kind. */
  takes?(spec: JobSpec): boolean;
  /** The job that stands for the resource with this name or id. */
  find?(reference: string): Job | undefined;
  /** Hears all that clusters report, before the core does. */
  observe?(cluster: LiveCluster, observation: AnyObservation): void;
  /** The cluster has been read anew, and all that it has is about to be reported again. */
  resync?(cluster: LiveCluster): void;
  /** The scheduler has made a pass, and its decisions have been applied. */
  passed?(): void;
  clusterDeleted?(cluster: LiveCluster): void;
}

/** The registered workloads, by kind. */
export class Workloads {
  readonly #byKind = new Map<string, Workload>();

  register(workloads: Readonly<Record<string, Workload>>): void {
    for (const [kind, workload] of Object.entries(workloads)) this.#byKind.set(kind, workload);
  }

  all(): Iterable<Workload> {
    return this.#byKind.values();
  }

  of(job: StoredJob): Workload {
    const workload = this.#kindOf(job);
    return workload.phase?.(job) ?? workload;
  }

  open(context: JobContext, stored: StoredJob): LiveJob {
    return this.#kindOf(stored).open?.(context, stored) ?? new LiveJob(context, stored);
  }

  kindFor(spec: JobSpec): string | undefined {
    for (const [kind, workload] of this.#byKind) if (workload.takes?.(spec)) return kind;
    return undefined;
  }

  find(reference: string): LiveJob | undefined {
    return [...this.all()].map((workload) => workload.find?.(reference)).find(Boolean);
  }

  wholeSpec(job: StoredJob): JobSpec {
    return this.of(job).wholeSpec?.(job) ?? job.definition.spec;
  }

  /** What the audit trail calls the job. */
  titleOf(job: StoredJob): string {
    const resource = this.of(job).standsFor?.(job);
    return resource ? `${resource.kind}/${resource.name}` : `Job/${job.record.id}`;
  }

  /** A job that stands for a resource answers to its name for the sake of logs, exec and kill, and for nothing else. */
  refuseIfUnlisted(job: StoredJob): void {
    const resource = this.of(job).standsFor?.(job);
    if (!resource) return;
    const noun = resource.kind.toLowerCase();
    const advice = `use apply, scale ${noun} or delete ${noun}`;
    throw new MusterError("Unsupported", `${resource.name} is a ${noun}, not a job; ${advice}`);
  }

  #kindOf({ record, definition: { kind } }: StoredJob): Workload {
    const workload = this.#byKind.get(kind);
    if (!workload) throw new Error(`job ${record.id} is of the kind ${quote(kind)}, which is not registered`);
    return workload;
  }
}
