// What the pod of a swarm's member has beyond any task's.
import { MAIN_CONTAINER } from "../../../model/schemas/pod-template.ts";
import { portVariables } from "../../../model/swarm-names.ts";
import type { GroupSpec, Probe, TaskLaunch } from "../../contract.ts";
import { SWARM_LABEL } from "../marks.ts";
import type { ClusterSession } from "../session.ts";
import { ASSIGNMENT_PATH } from "./assignment-file.ts";

/** Returns a member's extra fields in the form of a pod template. */
export function memberFields({ name, ports, ready }: NonNullable<GroupSpec["swarm"]>): Record<string, unknown> {
  const main = {
    name: MAIN_CONTAINER,
    ports: ports.length > 0 ? ports.map(({ port }) => ({ containerPort: port })) : undefined,
    readinessProbe: ready && readinessProbe(ready),
  };
  return { metadata: { labels: { [SWARM_LABEL]: name } }, spec: { containers: [main] } };
}

export function memberVariables(
  { options: { serverUrl } }: ClusterSession,
  { swarm, member }: TaskLaunch,
): Record<string, string> {
  if (!swarm || !member) return {};
  return {
    ...portVariables(swarm.ports, (port) => port),
    ...(member.isLive && { MUSTER_SERVER_URL: serverUrl ?? "" }),
    MUSTER_ASSIGNMENT: ASSIGNMENT_PATH,
  };
}

/** Why the member cannot run on this cluster as it is set up. */
export function memberObstacle({ options }: ClusterSession, { member }: TaskLaunch): string | undefined {
  if (!member?.isLive || options.serverUrl !== undefined) return undefined;
  return 'with "handover: live", pods must reach the server; set "serverUrl" in the options of the cluster';
}

/** The kubelet counts in whole seconds. */
function readinessProbe({ check, periodMs, timeoutMs, failures }: Probe): object {
  return {
    ...(check.type === "http" && { httpGet: { port: check.port, path: check.path } }),
    ...(check.type === "tcp" && { tcpSocket: { port: check.port } }),
    ...(check.type === "command" && { exec: { command: check.command } }),
    periodSeconds: Math.ceil(periodMs / 1000),
    timeoutSeconds: Math.ceil(timeoutMs / 1000),
    failureThreshold: failures,
  };
}
