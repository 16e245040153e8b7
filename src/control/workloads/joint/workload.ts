// A joint job is a batch job behind a start barrier, which opens once every party holds its allocations.

import { MusterError } from "../../../model/errors.ts";
import type { JobRecord } from "../../../store/records.ts";
import { statusFor } from "../../access/index.ts";
import { updateDemand, type Workload } from "../../jobs/index.ts";
import type { Kernel } from "../../kernel/index.ts";
import type { PartiesRef } from "../../parties/index.ts";
import {
  type BatchDeps,
  batchWorkload,
  releaseJob,
  type StartBarrier,
  stepBatch,
  stepRestored,
} from "../batch/index.ts";
import { refuseIfElsewhere } from "./definition.ts";
import { pausedAt, stepHost, tellMembers } from "./host.ts";
import { JointJob } from "./joint-job.ts";
import { readMembersLog } from "./logs.ts";
import { claimInputs, reportOf, stepMember } from "./member.ts";
import { hold, mayRequest } from "./part.ts";
import { restartAfterRestore, stepRestoredHost } from "./restored.ts";
import { summarizeTask } from "./summaries.ts";
import { planJointUpdate, refuseIfStarted } from "./update.ts";
import { viewParties } from "./waiting.ts";

/** This is PyTorch's default port, and that of every gang on Kubernetes. */
const DEFAULT_PORT = 29500;
const AWAITS_PARTIES = "not known: it starts once every party has approved it and holds room";

export interface JointDeps extends BatchDeps, Pick<Kernel, "committer"> {
  readonly parties: PartiesRef;
}

/** A joint job at the party where it was submitted. */
export function hostWorkload(deps: JointDeps): Workload<JointJob> {
  const { committer, parties, scheduler } = deps;
  return {
    ...jointHooks(deps, { approach: () => true, arrive: hold }),
    reconcile(job, isDue) {
      if (job.record.restored) stepRestoredHost(job);
      if (stepHost(scheduler, job, isDue)) stepBatch(deps, job, isDue);
      updateDemand(deps, job, mayRequest(job));
      tellMembers(committer, job);
    },
    forced(job) {
      // The host's record does not exist until the job's first step.
      if (job.record.joint) job.updateHost({ forcedAtMs: job.host.forcedAtMs ?? job.nowMs });
    },
    tasksElsewhere: ({ record }) => record.joint?.members.map(({ counts = {} }) => counts) ?? [],
    isRetriedWhole: true,
    noEstimate: "not known: other parties must approve it, and have room",
    refuse({ record }, participle) {
      if (participle === "resumed") refuseIfSuspendedAt(record.joint && pausedAt(record.joint), record);
      if (participle === "scaled" || participle === "given another time limit") refuseIfStarted(record);
    },
    refuseTask: refuseIfElsewhere,
    wholeSpec: ({ definition: { spec, joint } }) => ({ ...spec, groups: [...(joint?.groups ?? [])] }),
    planUpdate: (job, manifest, planOwn) => planJointUpdate(deps.jobs, job, manifest, planOwn),
    view: ({ record }, visibility) => ({
      parties: viewParties(parties(), record)?.map((party) => statusFor(visibility, party)),
    }),
    lastAttempt: ({ record }) => Math.max(record.lastAttempt, record.joint?.attempt ?? 0),
    remoteLog: (job, task, options) => readMembersLog(parties(), job, task, options),
  };
}

/** A member's part of another party's joint job. */
export function partWorkload(deps: JointDeps): Workload<JointJob> {
  return {
    ...jointHooks(deps, { approach: claimInputs, arrive: hold }),
    reconcile(job, isDue) {
      if (job.record.restored) stepRestored(job);
      if (stepMember(job, isDue)) stepBatch(deps, job, isDue);
      updateDemand(deps, job, mayRequest(job));
      if (!job.part.isDetached) job.parties?.report(job, reportOf(deps.scheduler, job));
    },
    taskChanged: ({ job, record }) => summarizeTask(job, record),
    isPublic: true,
    refuse({ record, definition: { part } }, participle) {
      if (participle === "resumed") return refuseIfSuspendedAt(record.part?.isSuspendedByHost && part?.host, record);
      // Scaling is refused as the change that it makes.
      if (participle === "scaled") return;
      const why = `is part of a job of ${part?.host}, and can be ${participle} only there`;
      throw new MusterError("Unsupported", `job ${record.name} ${why}`);
    },
    view: ({ definition: { part } }) => ({ joint: part && { host: part.host, job: part.job } }),
  };
}

function jointHooks(deps: JointDeps, barrier: StartBarrier): Workload<JointJob> {
  return {
    ...(batchWorkload(deps, barrier) as Workload<JointJob>),
    open: (context, stored) => new JointJob(context, stored, deps.parties),
    released: (job, message) => releaseJob(job, message, () => restartAfterRestore(job)),
    widerGang: ({ id, record: { part }, definition }) => ({
      id: definition.part?.job ?? id,
      // Every party's tasks are told this port, in place of the one that each party's cluster would choose.
      port: part?.order.port ?? DEFAULT_PORT,
      attempt: part?.run,
      ranks: definition.ranks,
      locations: part?.locations,
    }),
    explain: ({ record: { state } }) =>
      ["New", "Accepted", "Reserving"].includes(state) ? { estimate: AWAITS_PARTIES } : {},
  };
}

/** A job that another party has suspended would only be suspended again. */
function refuseIfSuspendedAt(party: string | false | undefined, { name }: JobRecord): void {
  if (party) throw new MusterError("Conflict", `job ${name} was suspended at ${party}, and cannot be resumed here`);
}
