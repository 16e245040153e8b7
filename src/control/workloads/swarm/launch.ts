// What an executor is told about a swarm's member, beyond what it is told about any task.

import type { GroupSpec, Probe } from "../../../executors/contract.ts";
import type { AllocatedLaunch } from "../../../executors/pods.ts";
import { parseDuration } from "../../../model/duration.ts";
import type { TemplateRecord } from "../../../store/swarms.ts";
import type { Member, SwarmJob } from "./live-swarm.ts";

export function swarmSpecOf({ definition: { swarm } }: SwarmJob, at: number): GroupSpec["swarm"] {
  const template = swarm?.templates[at];
  if (!swarm || !template) return undefined;
  return { name: swarm.name, revision: template.digest, ports: template.ports ?? [], ready: probeOf(template) };
}

export function asMember(
  member: Member | undefined,
  launch: AllocatedLaunch,
  urlFile: string | undefined,
): AllocatedLaunch {
  if (!member) return launch;
  const { swarm, isLive, assignment, record } = member;
  const address = swarm.site?.addresses[member.index] ?? "";
  return {
    ...launch,
    member: { address, assignment, isLive, urlFile: isLive ? urlFile : undefined },
    env: {
      ...launch.env,
      MUSTER_SWARM: swarm.name,
      MUSTER_MEMBER_ID: member.id,
      ...(record.token !== undefined && { MUSTER_MEMBER_TOKEN: record.token }),
    },
  };
}

function probeOf({ ready, ports }: TemplateRecord): Probe | undefined {
  if (!ready) return undefined;
  const { http, tcp, command, period, timeout, failures } = ready;
  const port = http?.port ?? tcp?.port ?? ports?.[0]?.port ?? 0;
  const check: Probe["check"] = command
    ? { type: "command", command }
    : http
      ? { type: "http", port, path: http.path }
      : { type: "tcp", port };
  return { check, periodMs: parseDuration(period), timeoutMs: parseDuration(timeout), failures };
}
