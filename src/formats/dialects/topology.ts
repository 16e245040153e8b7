// The topology domains that pods are kept in, in the words of Kueue, Volcano, KAI and Kubernetes.
import type { Path } from "../../model/errors.ts";
import { LIMITS } from "../../model/limits.ts";
import { qualifiedName } from "../../model/schemas/fields.ts";
import { type TopologyRule, tierKey } from "../../model/topology.ts";
import { faultAt } from "../foreign/field.ts";
import { listAt, valueAt } from "../tree.ts";
import type { Marked } from "./values.ts";

export const PODSET_GROUP = "kueue.x-k8s.io/podset-group-name";
const POD_INDEX = "kueue.x-k8s.io/pod-group-pod-index";

/** Required ones come first. A narrower level is always preferred, so a preference beside one adds nothing. */
const MARKS = [
  ["kueue.x-k8s.io/podset-required-topology", true],
  ["kai.scheduler/topology-required-placement", true],
  ["kueue.x-k8s.io/podset-preferred-topology", false],
  ["kai.scheduler/topology-preferred-placement", false],
] as const;

/** Each mark that keeps sub-groups in a level, whether that is required, and the mark that gives their size. */
const SUB_GROUP_MARKS = [
  ["kueue.x-k8s.io/podset-slice-required-topology", true, "kueue.x-k8s.io/podset-slice-size"],
  ["kai.scheduler/segment-topology-required-placement", true, "kai.scheduler/segment-size"],
  ["kai.scheduler/segment-topology-preferred-placement", false, "kai.scheduler/segment-size"],
] as const;

const NETWORK_MODE = "volcano.sh/network-topology-mode";
const NETWORK_TIERS = ["volcano.sh/network-topology-highest-tier", "volcano.sh/network-topology-highest-tier-allowed"];

export const TOPOLOGY_MARKS: readonly string[] = [
  ...MARKS.map(([mark]) => mark),
  ...SUB_GROUP_MARKS.flatMap(([mark, , sizeMark]) => [mark, sizeMark]),
  ...NETWORK_TIERS,
  NETWORK_MODE,
  PODSET_GROUP,
];

export interface NamedTopology {
  readonly topology: TopologyRule;
  /** Where it is named. */
  readonly path: Path;
}

export type SubGroups = TopologyRule & { readonly size: number };

export function topologyOn({ annotations = {} }: Marked, at: Path): NamedTopology | undefined {
  const pathOf = (mark: string): Path => [...at, "annotations", mark];
  const all: NamedTopology[] = [];
  for (const [mark, required] of MARKS)
    if (annotations[mark] !== undefined) all.push(named(annotations[mark], required, pathOf(mark)));
  const mark = [...NETWORK_TIERS, NETWORK_MODE].find((each) => annotations[each] !== undefined);
  if (mark !== undefined) {
    const highestTierAllowed = mark === NETWORK_MODE ? undefined : annotations[mark];
    all.push(ofNetwork({ mode: annotations[NETWORK_MODE], highestTierAllowed }, pathOf(mark)));
  }
  const [first, second] = all.filter(({ topology }) => topology.required);
  if (second && first?.topology.key !== second.topology.key)
    throw faultAt(second.path, "another mark requires another level; keep the narrower");
  return first ?? all[0];
}

/** `usualSize` is the size of sub-groups for which no mark gives one. */
export function subGroupsOn({ annotations = {} }: Marked, at: Path, usualSize?: number): SubGroups | undefined {
  const [mark, required, sizeMark] = SUB_GROUP_MARKS.find(([each]) => annotations[each] !== undefined) ?? [];
  const [[ofSlices, , sliceSize]] = SUB_GROUP_MARKS;
  if (mark === undefined && annotations[sliceSize] !== undefined)
    throw faultAt([...at, "annotations", sliceSize], `needs the annotation ${ofSlices} too`);
  if (mark === undefined) return undefined;
  const path = [...at, "annotations", mark];
  const size = annotations[sizeMark] ?? usualSize;
  if (size === undefined) throw faultAt(path, `needs the annotation ${sizeMark} too`);
  return { ...named(annotations[mark], required, path).topology, size: sizeAt(size, [...at, "annotations", sizeMark]) };
}

/** Returns a pod's rank in its group, if a label gives it. */
export function indexIn(labels: Readonly<Record<string, unknown>> = {}): number | undefined {
  return /^\d+$/.test(`${labels[POD_INDEX]}`) ? Number(labels[POD_INDEX]) : undefined;
}

/** Reads the `schedulingConstraints` of Kubernetes' PodGroup, or of the batch Job that makes one. */
export function topologyConstrained(object: unknown, at: Path): NamedTopology | undefined {
  const path = [...at, "schedulingConstraints", "topology"];
  const [first, second] = listAt(object, path);
  if (second !== undefined) throw faultAt(path, "may have only one constraint; keep the narrower");
  return first === undefined ? undefined : named(valueAt(first, ["key"]), true, path);
}

/** Reads Volcano's `networkTopology`, which is in a Job's spec, a PodGroup's, or a policy for the parts of either. */
export function networkTopologyAt(object: unknown, at: Path): NamedTopology | undefined {
  const path = [...at, "networkTopology"];
  const network = valueAt(object, path);
  return network === undefined || network === null ? undefined : ofNetwork(network, path);
}

/** Reads the `partitionPolicy` of a Volcano Job's task. */
export function partitionsAt(object: unknown, task: Path): SubGroups | undefined {
  const policy = [...task, "partitionPolicy"];
  const path = [...policy, "partitionSize"];
  const found = networkTopologyAt(object, policy);
  return found && { ...found.topology, size: sizeAt(valueAt(object, path), path) };
}

/** As in Volcano, the mode is hard and the tier is 1 unless they are given. */
function ofNetwork(network: unknown, path: Path): NamedTopology {
  const [mode, tier, name] = ["mode", "highestTierAllowed", "highestTierName"].map(
    (field) => valueAt(network, [field]) ?? undefined,
  );
  if (mode !== undefined && mode !== "hard" && mode !== "soft")
    throw faultAt(path, 'its mode must be "hard" or "soft"');
  if (tier !== undefined && !/^[1-9]\d{0,2}$/.test(`${tier}`))
    throw faultAt(path, "its highest tier must be a whole number from 1 on");
  return named(name || tierKey(Number(tier ?? 1)), mode !== "soft", path);
}

function named(written: unknown, required: boolean, path: Path): NamedTopology {
  const { data: key } = qualifiedName.safeParse(written);
  if (key === undefined) throw faultAt(path, "must name a label of nodes, such as topology.kubernetes.io/zone");
  return { topology: { key, required }, path };
}

function sizeAt(written: unknown, path: Path): number {
  const size = /^\d+$/.test(`${written}`) ? Number(written) : 0;
  if (size < 1 || size > LIMITS.gangTasks) throw faultAt(path, `must be a whole number from 1 to ${LIMITS.gangTasks}`);
  return size;
}
