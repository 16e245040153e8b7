// What a Volcano Queue says of node groups, which Volcano's nodegroup plugin reads from a label of the nodes.
import { messageOf } from "../../model/errors.ts";
import { amountsIn, written } from "../foreign/amounts.ts";
import { ManifestField } from "../foreign/field.ts";
import { levelFor, type QueueFields } from "./new-queue.ts";

const LABEL = "volcano.sh/nodegroup-name";
const GROUP_LIMITS = ["metadata", "annotations", "volcano.sh/nodegroup-resource-limits"];

type NodeGroup = NonNullable<QueueFields["nodeGroups"]>[number];

/** The names of the node groups that a queue may use, from those that it likes best to those that it would avoid. */
type Tiers = readonly (readonly [name: string, groups: readonly string[]])[];

/** `inherited` is the nearest affinity above the queue. */
export function nodeGroupsOf(queue: ManifestField, inherited: unknown, gpuResource?: string): NodeGroup[] | undefined {
  const own = queue.at("spec", "affinity");
  const tiers = tiersOf(own.value === undefined ? ManifestField.of(inherited) : own);
  const limits = limitsOf(queue.at(...GROUP_LIMITS), gpuResource);
  if (tiers?.length === 0) own.note("allows no node group, so as in Volcano the queue's jobs can run nowhere");
  if (limits.size === 0) return tiers && (tiers.length > 0 ? widening(tiers) : [groupOf("none", "In", [])]);
  queue.at(...GROUP_LIMITS).note("also keeps like tasks of a gang together in one node group");
  const names = tiers?.flatMap(([, groups]) => groups) ?? [...limits.keys()];
  const limited = names.map((name) => ({ ...groupOf(nameFor(name), "In", [name]), max: limits.get(name) }));
  if (!tiers) return [...limited, groupOf("any.other", "NotIn", names)];
  return limited.length > 0 ? limited : [groupOf("none", "In", [])];
}

/** Each node group has the nodes of those before it too, so that a gang can spread over all that it may use. */
function widening(tiers: Tiers): NodeGroup[] {
  return tiers.map(([name], at) =>
    groupOf(
      name,
      "In",
      tiers.slice(0, at + 1).flatMap(([, groups]) => groups),
    ),
  );
}

/** Returns undefined if the affinity says nothing. A queue that has one may use only the groups that it names. */
function tiersOf(affinity: ManifestField): Tiers | undefined {
  const [required = [], preferred = [], barred = [], avoided = []] = [
    "nodeGroupAffinity",
    "nodeGroupAntiAffinity",
  ].flatMap((kind) =>
    ["required", "preferred"].map((degree) =>
      affinity
        .at(kind, `${degree}DuringSchedulingIgnoredDuringExecution`)
        .items()
        .map((name) => name.requiredText()),
    ),
  );
  if ([required, preferred, barred, avoided].every(({ length }) => length === 0)) return undefined;
  const wanted = [...new Set([...preferred, ...required])].filter((name) => ![...barred, ...avoided].includes(name));
  const isBest = (name: string): boolean => required.includes(name) && preferred.includes(name);
  const tiers: Tiers = [
    ["best", wanted.filter(isBest)],
    ["required", wanted.filter((name) => !preferred.includes(name))],
    ["preferred", wanted.filter((name) => !required.includes(name))],
    ["last-resort", [...new Set(avoided)]],
  ];
  return tiers.filter(([, groups]) => groups.length > 0);
}

function limitsOf(field: ManifestField, gpuResource?: string): Map<string, Record<string, string> | undefined> {
  const text = field.text();
  try {
    const groups = ManifestField.of(JSON.parse(text ?? "{}")).fields();
    return new Map(groups.map((group) => [group.key, written(amountsIn(group, gpuResource))]));
  } catch (error) {
    throw field.fault(`write JSON such as {"GROUP": {"cpu": "4"}} (${messageOf(error)})`);
  }
}

/** A label's value may have capitals and underscores, and a node group's name may not. */
function nameFor(value: string): string {
  return levelFor(value).toLowerCase().replaceAll("_", "-");
}

function groupOf(name: string, operator: "In" | "NotIn", values: readonly string[]): NodeGroup {
  return { name, nodes: { matchExpressions: [{ key: LABEL, operator, values: [...values] }] } };
}
