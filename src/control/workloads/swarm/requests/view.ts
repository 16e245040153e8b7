import type { Actor } from "../../../../auth/actor.ts";
import { API_VERSION } from "../../../../model/schemas/fields.ts";
import type { Swarm, SwarmMember } from "../../../../model/schemas/swarm.ts";
import { toTime } from "../../../../model/time.ts";
import type { Scheduler } from "../../../../scheduler/scheduler.ts";
import type { Reason } from "../../../../scheduler/types.ts";
import { programFor, statusFor, visibilityOf } from "../../../access/index.ts";
import type { Catalog } from "../../../clusters/index.ts";
import { conditionOf, conditionOfMember, isUpToDate } from "../condition.ts";
import type { LiveSwarm, Member } from "../live-swarm.ts";

/** `asksBrief` leaves out the lists of items, which may be megabytes. */
export function viewSwarm(
  { catalog, scheduler }: { catalog: Catalog; scheduler: Scheduler },
  actor: Actor,
  swarm: LiveSwarm,
  asksBrief = false,
): Swarm {
  const visibility = visibilityOf(catalog, actor, swarm.job.record);
  const brief = asksBrief || visibility === "other";
  const { id, name, labels, spec, version } = swarm.record;
  const { owner, createdAtMs, cluster } = swarm.job.record;
  const unplaced = scheduler.explain(id);
  const { state, reason, message } = statusFor(visibility, conditionOf(swarm, unplaced));
  const members = swarm.members.filter(({ task, isWanted }) => task || isWanted);
  const { items } = swarm.items;
  return {
    apiVersion: API_VERSION,
    kind: "Swarm",
    metadata: { name, labels, id, owner, createdAt: toTime(createdAtMs) },
    spec: {
      ...spec,
      items: brief || items.length === 0 ? undefined : [...items],
      template: programFor(visibility, spec.template),
      parties: spec.parties?.map((each) => ({
        ...each,
        template: each.template && programFor(visibility, each.template),
      })),
    },
    status: {
      state,
      reason,
      message,
      cluster,
      service: swarm.site?.service,
      version,
      replicas: members.filter(({ task }) => task).length,
      readyReplicas: members.filter(({ isReady }) => isReady).length,
      updatedReplicas: members.filter(isUpToDate).length,
      itemCount: items.length,
      heldItemCount: swarm.holders.size,
      members: members.map((member) => statusFor(visibility, viewMember(member, unplaced, brief))),
      parties: swarm.parties?.viewSwarm(swarm)?.map((party) => statusFor(visibility, party)),
      copyOf: swarm.parties?.originOf(swarm),
    },
  };
}

function viewMember(member: Member, unplaced: Reason | undefined, brief: boolean): SwarmMember {
  const { index, id, name, record, task, swarm } = member;
  const { state, reason, message } = conditionOfMember(member, unplaced);
  return {
    index,
    id,
    task: name,
    address: swarm.site?.addresses[index],
    state,
    reason,
    message,
    ready: member.isReady,
    upToDate: isUpToDate(member),
    restarts: record.restarts,
    node: task?.record.node,
    version: record.version,
    itemCount: member.heldCount,
    items: brief ? [] : [...member.items, ...member.releasing.items],
  };
}
