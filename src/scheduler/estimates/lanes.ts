import { isBytes } from "../../model/quantity.ts";
import type { Rules } from "../../model/rules.ts";
import type { NodeInfo } from "../nodes/node.ts";
import type { RequestPart } from "../requests/part.ts";
import type { PlacementRequest } from "../requests/request.ts";
import { barringTaint, whyUnwanted } from "../rules/node-rules.ts";
import type { State } from "../state.ts";
import { Vector } from "../structures/vector.ts";

/** A lane is the nodes that some waiting jobs may use. A rough estimate takes only a lane's own jobs to compete for it. */
export interface Lane {
  readonly nodes: ReadonlySet<NodeInfo>;
  /** A task's size is the largest part that it takes of these: the devices that the jobs want, or else all resources. */
  readonly capacity: Vector;
}

/** Requests with equal keys have one lane. Without `mindsRules` there are far fewer keys. */
export function laneKeyOf(requests: readonly PlacementRequest[], mindsRules: boolean): string {
  let key = "";
  for (const request of requests) {
    const rules = mindsRules ? rulesOf(request) : undefined;
    const forNodes =
      rules && JSON.stringify([rules.nodeSelector, rules.nodeAffinity, rules.nodeGroups, rules.tolerations]);
    key += `${request.cluster} ${devicesOf(request)} ${forNodes ?? ""}\n`;
  }
  return key;
}

export function laneOf(state: State, requests: readonly PlacementRequest[], mindsRules: boolean): Lane {
  const nodes = new Set<NodeInfo>();
  for (const request of requests) {
    const [devices, rules = {}] = [devicesOf(request), rulesOf(request)];
    for (const node of state.pool(request.cluster).nodes()) {
      const isBarred = mindsRules && (barringTaint(node, rules) ?? whyUnwanted(node, rules));
      if (!isBarred && node.spec?.schedulable && devices.every((each) => node.capacity.has(each))) nodes.add(node);
    }
  }
  const all = new Vector();
  for (const { capacity } of nodes) all.add(capacity);
  // A device of one model is also counted as a device of its kind, which all of the requests have in common.
  const wanted = all.resources.filter((each) => requests.every((request) => devicesOf(request).includes(each)));
  const amounts = [...all.amounts].filter(([each]) => (wanted.length > 0 ? wanted.includes(each) : !isDevice(each)));
  return { nodes, capacity: Vector.from(new Map(amounts)) };
}

function devicesOf({ resources }: PlacementRequest): string[] {
  return resources.resources.filter(isDevice);
}

function isDevice(resource: string): boolean {
  return resource !== "cpu" && !isBytes(resource);
}

function rulesOf({ parts }: PlacementRequest): Rules | undefined {
  return (parts.at(-1) as RequestPart).shape.rules;
}
