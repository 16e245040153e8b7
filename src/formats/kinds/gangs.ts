// Which of an object's pods start together, by what the object itself says.
import { GANG_SIZE, VOLCANO_SIZE } from "../dialects/gangs.ts";
import { KUEUE_QUEUE } from "../dialects/queues.ts";
import { markedAt, readCount } from "../dialects/values.ts";
import { numberAt, valueAt } from "../tree.ts";
import type { JobKind } from "./job-kind.ts";
import type { PodRole } from "./roles.ts";

export const PARTIAL_ADMISSION = "kueue.x-k8s.io/job-min-parallelism";
/** As the object's gang size, this stands for however many pods it has. */
export const ALL = "all";

export type AskedGang = number | typeof ALL;

/** How many pods the object wants to start together. Throws an error that names the annotation at fault. */
export function gangAskedBy(kind: JobKind, object: unknown): AskedGang | undefined {
  const { labels, annotations } = markedAt(object, ["metadata"]);
  if (annotations[GANG_SIZE] === ALL) return ALL;
  const key = [GANG_SIZE, PARTIAL_ADMISSION, VOLCANO_SIZE].find((each) => each in annotations);
  if (key) return readCount(`annotation ${key}`, annotations[key]);
  const policy = kind.scheduling && valueAt(object, [...kind.scheduling, "schedulingPolicy", "gang"]);
  if (policy) return numberAt(policy, ["minCount"]) || ALL;
  const least = kind.minAvailable && numberAt(object, kind.minAvailable);
  if (least !== undefined) return Math.max(least, 1);
  // Kueue lets a job start only when there is quota for all of its pods.
  return !kind.isArray || KUEUE_QUEUE in labels ? ALL : undefined;
}

/**
 * How many pods of each role one unit needs. A number that is too low for all of them is taken from the last roles,
 * and leaves each that starts first a pod.
 */
export function neededOf(roles: readonly PodRole[], asked: AskedGang): Map<PodRole, number> {
  const needed = new Map(roles.map((role) => [role, asked === ALL ? role.least : role.perUnit]));
  const together = roles.filter(({ starts }) => starts !== "last");
  let excess = asked === ALL ? 0 : together.reduce((sum, { perUnit }) => sum + perUnit, 0) - asked;
  const byRank = [...together.filter(isFirst), ...together.filter((role) => !isFirst(role))];
  for (const role of byRank.toReversed()) {
    const cut = Math.max(Math.min(excess, role.perUnit - Number(isFirst(role))), 0);
    if (cut > 0) needed.set(role, role.perUnit - cut);
    excess -= cut;
  }
  return needed;
}

export interface RoleGang {
  /** The roles that start first are one gang, whose stage is empty. Any other role is a stage by itself. */
  readonly stage: string;
  /** The size counts only the pods that exist before any of them is bound. */
  readonly size: number;
  /** How many of those must be of each role, if the gang can do without some pods. */
  readonly members?: Readonly<Record<string, number>>;
}

/** The gang of a pod of that role. A pod of no known role counts as one that starts first. */
export function gangOfRole(roles: readonly PodRole[], asked: AskedGang, name: string | undefined): RoleGang {
  const needed = neededOf(roles, asked);
  const atOnce = (role: PodRole): number => Math.min(needed.get(role) ?? 0, role.leaders ?? role.perUnit);
  const own = roles.find((role) => role.name === name);
  if (own && !isFirst(own)) return { stage: own.name, size: own.isExpendable ? 1 : atOnce(own) };
  const first = roles.filter(isFirst);
  const sum = first.reduce((all, role) => all + atOnce(role), 0);
  const size = asked === ALL ? sum : Math.min(sum, asked);
  const hasChoice =
    own && size === sum && first.length > 1 && first.some((role) => atOnce(role) < (role.leaders ?? role.perUnit));
  return {
    stage: "",
    size,
    members: hasChoice ? Object.fromEntries(first.map((role) => [role.name, atOnce(role)])) : undefined,
  };
}

/** Whether the first pods would be of no use without others that are made only once those are bound. */
export function isStaged(roles: readonly PodRole[], asked: AskedGang): boolean {
  return [...neededOf(roles, asked)].some(
    ([{ starts, leaders }, count]) => starts !== "last" && count > (starts === "later" ? 0 : (leaders ?? count)),
  );
}

/** Under exclusive placement, the pods that will be made for the domain that a leader of this role takes. */
export function followersOf(
  roles: readonly PodRole[],
  name: string | undefined,
): { role: string; count: number } | undefined {
  const own = roles.find((role) => role.name === name);
  if (!own?.leaders) return undefined;
  if (own.leaders < own.perUnit) return { role: own.name, count: own.perUnit / own.leaders - 1 };
  const later = roles.find(({ starts }) => starts === "later");
  return later && { role: later.name, count: later.perUnit };
}

function isFirst({ starts }: PodRole): boolean {
  return starts === "first";
}
