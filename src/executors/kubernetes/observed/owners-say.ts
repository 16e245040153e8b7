// What a pod's owners say of it: its role, the gang that it is in, and whether they can do without it.
import { followersOf, gangOfRole, isStaged, roleOfPod } from "../../../formats/kinds/index.ts";
import { LIMITS } from "../../../model/limits.ts";
import type { Labels } from "../../../model/rules.ts";
import type { Gang, ObservedPod } from "../../pods.ts";
import type { ObservedObjects } from "../objects/observed-objects.ts";
import type { OwnerChain } from "../objects/owner-chain.ts";
import { askedOf, type JobObjectView } from "../objects/views.ts";

export interface OwnedPod {
  readonly labels: Labels;
  readonly role: string | undefined;
  /** The size and the name of the gang that the pod itself declares. */
  readonly size: number | undefined;
  readonly within: string | undefined;
}

/** The topmost owner that knows the pod's role names it. */
export function roleIn({ owners }: OwnerChain, labels: Labels): string | undefined {
  return owners.toReversed().reduce<string | undefined>((role, { kind }) => role ?? roleOfPod(kind, labels), undefined);
}

export function isExpendable(chain: OwnerChain, name: string | undefined): boolean | undefined {
  const roles = makerIn(chain)?.roles ?? [];
  return (roles.find((role) => role.name === name) ?? (roles.length === 1 ? roles[0] : undefined))?.isExpendable;
}

/** The size is worked out anew whenever an owner changes, and is never more than the pods that the owner makes. */
export function gangByOwner(
  objects: ObservedObjects,
  chain: OwnerChain,
  { labels, role, size, within }: OwnedPod,
): Pick<ObservedPod, "gang" | "unit" | "domain"> {
  const [{ root }, maker] = [chain, makerIn(chain)];
  if (!root || !maker?.roles.length) return { gang: size === undefined ? undefined : { name: "", size } };
  const { kind, roles } = maker;
  const asked = size ?? askedOf(root, maker);
  if (asked === undefined) return {};
  const { stage, ...sized } = gangOfRole(roles, asked, role);
  if (sized.size > LIMITS.gangTasks) return {};

  const unit = kind.units && labels[kind.units.label];
  const staged = isStaged(roles, asked) || (maker !== root && isStaged(root.roles, root.asked ?? asked));
  const gang: Gang = {
    // A RayService has two clusters while it is upgraded, and each is a gang.
    name: [within, root.kind.isEndless && maker !== root ? maker.ref.uid : "", unit, stage].filter(Boolean).join("/"),
    ...sized,
    finished: finishedIn(objects, maker, stage) || undefined,
    survivesLoss: kind.survivesLoss,
  };
  const domain = kind.exclusive && labels[kind.exclusive.label];
  const isExclusive = domain !== undefined && roles.some((each) => each.name === role && each.leaders !== undefined);
  return {
    gang: gang.size > 1 || staged ? gang : undefined,
    unit: staged || unit !== undefined ? { name: unit ?? "", isStaged: staged } : undefined,
    domain: isExclusive ? { name: domain, followers: followersOf(roles, role) } : undefined,
  };
}

/** Whether the owner has this many pods, but never all at once before any is bound. */
export function makesInSteps(chain: OwnerChain, size: number): boolean {
  const roles = makerIn(chain)?.roles ?? [];
  const all = roles.reduce((sum, { perUnit }) => sum + perUnit, 0);
  return size <= all && gangOfRole(roles, size, undefined).size < size;
}

/** The owner whose spec has the pod's sizes. */
export function makerIn({ root, owners }: OwnerChain): JobObjectView | undefined {
  return owners.find(({ kind }) => kind.kind === root?.kind.delegate) ?? root;
}

/** The pods of a gang that have ended for good, by the batch Jobs that made them. Muster may never have seen those pods. */
function finishedIn(objects: ObservedObjects, maker: JobObjectView, stage: string): number {
  const stageOf = ({ labels }: JobObjectView): string => {
    const name = roleOfPod(maker.kind, labels);
    return maker.roles.find((role) => role.name === name && role.starts !== "first")?.name ?? "";
  };
  const jobs = objects.childrenOf(maker).filter((child) => child.finished > 0 && stageOf(child) === stage);
  return jobs.reduce((sum, { finished }) => sum + finished, maker.finished);
}
