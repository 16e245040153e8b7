// Works out the topology domains that a pod is kept in. Its PodGroup decides first, then its owner, then its own marks.
import type { SubGroupPolicy } from "../../../formats/dialects/pod-groups.ts";
import { type Labels, labelOf, meetsAll } from "../../../model/matching.ts";
import type { SetTopology } from "../../../model/topology.ts";
import type { ObservedPod } from "../../pods.ts";
import type { PodDeclaration } from "../dialects/declaration.ts";
import type { OwnerChain } from "../objects/owner-chain.ts";
import type { GroupView } from "../objects/views.ts";
import { makerIn } from "./owners-say.ts";

export interface PodTopology extends Pick<ObservedPod, "topology" | "set"> {
  readonly fault?: string;
}

interface PodPlace {
  /** The key of the gang that the pod names. */
  readonly gang: string | undefined;
  readonly labels: Labels;
  readonly role: string | undefined;
}

export function topologyOfPod(
  declared: PodDeclaration,
  chain: OwnerChain,
  group: GroupView | undefined,
  place: PodPlace,
): PodTopology {
  const inherited = ofOwner(chain, place) ?? ofMarks(declared, chain, place);
  return {
    topology: group?.topology ? { ...group.topology, gang: place.gang } : inherited.topology,
    set: inherited.set ?? setByPolicy(group?.subGroups ?? [], place),
    fault: inherited.fault,
  };
}

function ofOwner(chain: OwnerChain, { labels, role = "" }: PodPlace): PodTopology | undefined {
  const owner = [chain.root, makerIn(chain)].find((view) => view?.topology?.whole ?? view?.topology?.byRole.size);
  if (!owner?.topology) return undefined;
  const { whole, byRole } = owner.topology;
  const units = chain.root?.kind.units;
  // The pods of an object that has one role need not name it.
  const set = byRole.get(role) ?? (owner.roles.length === 1 ? byRole.get(owner.roles[0]?.name ?? "") : undefined);
  return { topology: whole && { ...whole.topology, ...(units && { unit: labels[units.label] ?? "" }) }, set };
}

function ofMarks(declared: PodDeclaration, chain: OwnerChain, { gang, role }: PodPlace): PodTopology {
  const { topology, subGroups, owner, gangSize } = declared;
  if (typeof subGroups === "string") return { fault: subGroups };
  // Each pod of a Deployment or a Workflow is placed by itself, so its mark does not tie it to the others.
  if (gang === undefined && owner !== undefined && gangSize === undefined && !makerIn(chain)?.roles.length) return {};
  const podSet = declared.podSet ?? role;
  return {
    topology: topology && { ...topology, ...(gang !== undefined && { gang }), ...(podSet !== undefined && { podSet }) },
    set: subGroups && { name: `${gang ?? ""} ${podSet ?? ""}`, subGroups },
  };
}

/** Volcano puts pods in one sub-group if they have the same values of a policy's labels. */
function setByPolicy(policies: readonly SubGroupPolicy[], { gang, labels }: PodPlace): SetTopology | undefined {
  const policy = policies.find(
    ({ selector, keys }) => meetsAll(selector, labels) && keys.every((key) => labelOf(labels, key)),
  );
  if (!policy?.topology) return undefined;
  return { name: [gang, policy.name, ...policy.keys.map((key) => labels[key])].join(" "), ...policy.topology };
}
