import { isEndingState } from "../../../model/lifecycles/job.ts";
import type {
  HostRecord,
  JointDefinition,
  JointProgress,
  PartOrigin,
  PartRecord,
} from "../../../store/joint-records.ts";
import type { JobDefinition, JobRecord, StoredJob } from "../../../store/records.ts";
import { type JobContext, LiveJob } from "../../jobs/index.ts";
import type { Parties, PartiesRef } from "../../parties/index.ts";

export type StoredJointJob = Pick<JointJob, "record" | "definition">;

/** A job that runs at several parties, at its host or at a member. */
export class JointJob extends LiveJob {
  declare readonly record: JobRecord & JointProgress;
  declare readonly definition: JobDefinition & JointDefinition;

  constructor(
    context: JobContext,
    stored: StoredJob,
    private readonly partiesRef: PartiesRef,
  ) {
    super(context, stored);
  }

  get parties(): Parties | undefined {
    return this.partiesRef();
  }

  /** The progress of the groups that run here, whether this is the host or a member. */
  get part(): PartRecord {
    return this.record.part ?? this.#lacks("part");
  }

  get host(): HostRecord {
    return this.record.joint ?? this.#lacks("members");
  }

  get origin(): PartOrigin {
    return this.definition.part ?? this.#lacks("host");
  }

  get isEnding(): boolean {
    return isEndingState(this.state);
  }

  updatePart(fields: Partial<PartRecord>): void {
    this.updateIn(this.part, fields);
  }

  updateHost(fields: Partial<HostRecord>): void {
    this.updateIn(this.host, fields);
  }

  #lacks(what: string): never {
    throw new Error(`joint job ${this.id} has no ${what}`);
  }
}
