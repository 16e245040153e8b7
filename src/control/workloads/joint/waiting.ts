// How a host explains what the other parties are doing.
import type { Report } from "../../../model/schemas/joint.ts";
import type { PartyStatus } from "../../../model/schemas/party.ts";
import { list } from "../../../model/wording.ts";
import type { Reason } from "../../../scheduler/types.ts";
import { queued } from "../../jobs/index.ts";
import type { Parties } from "../../parties/index.ts";
import { awaited, HERE, nameOf } from "./attempts.ts";
import type { JointJob } from "./joint-job.ts";

/** A member sends only a reason code, and the host puts it into words of its own. */
const MEANINGS: ReadonlyMap<string, string> = new Map([
  ["AwaitingApproval", "it has not been approved there"],
  ["ApprovalExpired", "its approval there has expired"],
  ["Refused", "its cluster refused a task"],
  ["QueuePolicy", "the queue that it has there does not allow what it asks for"],
  ["QueueClosed", "the queue that it has there is closed"],
  ["NoRoom", "its clusters have no room for it now"],
  ["Reserved", "the room there is kept for a job ahead"],
  ["QueueLimit", "the queue that it has there is at its limit"],
  ["OverBudget", "the queue that it has there has spent its budget"],
  ["UserLimit", "this host's work there is at its limit"],
  ["ClusterUnavailable", "its clusters are paused or out of reach"],
  ["TooLarge", "no cluster that it may use there is large enough"],
  ["OverQueueMax", "it asks for more than the max of the queue that it has there"],
  ["Unsupported", "no cluster that it may use there can run it"],
  ["LocalNotAllowed", "it could run only as local processes, which that party's link does not allow"],
  ["NoGrant", "that party has given no grant for an input"],
  ["GrantExpired", "the grant for an input has expired"],
  ["GrantSpent", "the grant for an input has no uses left"],
  ["GrantRevoked", "the grant for an input was revoked"],
  ["GrantAltered", "the grant for an input is not as its owner signed it"],
  ["GrantWrongParty", "the grant for an input is another party's"],
  ["GrantBusy", "other jobs have reserved the last uses of a grant"],
  ["GrantUnconfirmed", "the grant for an input has not been confirmed since a restore there"],
  ["AwaitingGrant", "a grant for an input is on its way here"],
  ["Deleted", "it was deleted there"],
  ["ClusterDeleted", "the cluster that it had there was deleted"],
  ["Restored", "that party's database was restored, and an admin there has yet to confirm it"],
  ["RolloutHalted", "a member with the new template failed or was not ready in time, so the others keep the old one"],
  ["Rolling", "its members there are getting the new template"],
  ["Backoff", "a task there has ended, and waits to start again"],
  ["NotReady", "a member there is not ready"],
  ["NodeUnreachable", "a node there does not answer"],
  ["Preempted", "it was preempted there"],
  ["NoService", "its service could not be made there"],
  ["NoAddress", "its members could not be given addresses there"],
]);

export function meaningOf(reason = ""): string | undefined {
  return MEANINGS.get(reason);
}

export function inWords({ reason = "no reason was given", message, exitCode }: Omit<Report, "tasks">): string {
  return message ?? meaningOf(reason) ?? (exitCode === undefined ? reason : `${reason}, with exit code ${exitCode}`);
}

/** Why no party should be asked for a hold yet. */
export function whyNotReady(job: JointJob): Reason | undefined {
  const { members } = job.host;
  const named = (some: typeof members): string => list(some.map(({ party }) => party));
  const away = members.filter(({ party }) => job.parties?.member(party)?.state !== "Synced");
  if (away.length > 0) return { reason: "PartyUnreachable", message: `waits for ${named(away)} to be reached` };
  const unapproved = members.filter(
    ({ report }) => !report || report.state === "New" || report.reason === "ApprovalExpired",
  );
  if (unapproved.length > 0)
    return { reason: "AwaitingApproval", message: `waits for ${named(unapproved)} to approve it` };
  const unsure = members.filter(({ report }) => report?.state === "Submitted");
  return unsure[0] && { reason: "WaitingForParty", message: `waits for ${named(unsure)} to take it into a queue` };
}

/** Says whose hold the job waits for, unless the host's own queue or cluster has given a reason. */
export function whyAwaitingHold(job: JointJob): Reason | undefined {
  const party = awaited(job);
  if (party === undefined) return undefined;
  if (party === HERE) {
    const outdated = ["WaitingForParty", "PartyUnreachable", "AwaitingApproval", "Backoff"];
    const isStale = outdated.includes(job.record.reason ?? "");
    return isStale ? queued(job) : undefined;
  }
  if (job.parties?.member(party)?.state !== "Synced") {
    return { reason: "PartyUnreachable", message: `waits for ${party} to be reached` };
  }
  const report = job.host.members.find((each) => each.party === party)?.report;
  const isPlain = !report || ["WaitingForParty", "Queued", "Preparing"].includes(report.reason ?? "");
  const detail = isPlain ? "" : `: ${inWords(report)}`;
  return { reason: "WaitingForParty", message: `waits for ${party} to hold room${detail}` };
}

/** The status of each party that has groups. */
export function viewParties(parties: Parties | undefined, record: JointJob["record"]): PartyStatus[] | undefined {
  const { joint, state, finishedAtMs } = record;
  if (!joint) return undefined;
  const others = joint.members.map(({ party, report, counts = {} }): PartyStatus => {
    const link = finishedAtMs === undefined ? parties?.member(party)?.state : undefined;
    // The host withdraws a job as it ends, and hears no more.
    const isOutdated = finishedAtMs !== undefined && !["Rejected", "Failed", "Killed"].includes(report?.state ?? "");
    if (isOutdated) return { party, state: state === "Completed" ? state : "Killed", tasks: counts };
    const { reason, isPaused, exitCode } = report ?? {};
    const message = report?.message ?? (isPaused ? "it can be resumed only there" : meaningOf(reason));
    return { party, link, state: report?.state, reason, message, exitCode, tasks: counts };
  });
  const { ownCounts: tasks = {} } = joint;
  return Object.keys(tasks).length > 0 ? [{ party: nameOf(parties, HERE), state, tasks }, ...others] : others;
}
