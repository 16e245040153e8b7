import type { Actor } from "../../../../auth/actor.ts";
import { API_VERSION } from "../../../../model/schemas/fields.ts";
import type { Swarm, SwarmMember } from "../../../../model/schemas/swarm.ts";
import { toTime } from "../../../../model/time.ts";
import type { Scheduler } from "../../../../scheduler/scheduler.ts";
import type { Reason } from "../../../../scheduler/types.ts";
import { programFor, sightOf, statusFor } from "../../../access/index.ts";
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
  const sight = sightOf(catalog, actor, swarm.job.record);
  const brief = asksBrief || sight === "other";
  const { id, name, labels, spec, version } = swarm.record;
  const { owner, createdAtMs, cluster } = swarm.job.record;
  const noRoom = scheduler.explain(id);
  const { state, reason, message } = statusFor(sight, conditionOf(swarm, noRoom));
  const members = swarm.members.filter(({ task, isWanted }) => task || isWanted);
  const { items } = swarm.items;
  return {
    apiVersion: API_VERSION,
    kind: "Swarm",
    metadata: { name, labels, id, owner, createdAt: toTime(createdAtMs) },
    spec: {
      ...spec,
      items: brief || items.length === 0 ? undefined : [...items],
      template: programFor(sight, spec.template),
      parties: spec.parties?.map((each) => ({ ...each, template: each.template && programFor(sight, each.template) })),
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
      members: members.map((member) => statusFor(sight, viewMember(member, noRoom, brief))),
      parties: swarm.parties?.viewSwarm(swarm)?.map((party) => statusFor(sight, party)),
    },
  };
}

function viewMember(member: Member, noRoom: Reason | undefined, brief: boolean): SwarmMember {
  const { index, id, name, record, task, swarm } = member;
  const { state, reason, message } = conditionOfMember(member, noRoom);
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
