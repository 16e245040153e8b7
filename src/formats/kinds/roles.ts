import type { Path } from "../../model/errors.ts";
import { LIMITS } from "../../model/limits.ts";
import { numberAt, pathsOf, textAt, valueAt } from "../tree.ts";
import type { Factor, JobKind } from "./job-kind.ts";

/** Pods of one object that are alike. */
export interface PodRole {
  /** The name is valid as the name of a job's group, and is the same as `roleOfPod` gives for the role's pods. */
  readonly name: string;
  /** How many pods the role has at once, which may be zero. */
  readonly replicas: number;
  readonly path: Path;
  /** The path of the role's pod template, if it has one. */
  readonly template?: Path;
  /** True if the role's pods are made only once others run or have ended, so a gang cannot wait for them. */
  readonly late: boolean;
}

/** These roles come first, so that the first task of a job is the one whose log tells most. */
const LEADERS = ["master", "chief", "launcher"];

export function rolesOf(kind: JobKind, object: unknown): PodRole[] {
  const roles = kind.roles.flatMap(({ at, name, replicas = [], template, late = false }) =>
    pathsOf(object, at).map((path, index): PodRole => {
      const role = valueAt(object, path);
      const written = typeof name === "object" ? (textAt(role, name) ?? `default${index}`) : (name ?? `${path.at(-1)}`);
      return {
        name: groupNameFor(written),
        replicas: replicas.reduce((product, factor) => product * countOf(role, factor), 1),
        path,
        template: template && [...path, ...template],
        late: late || waitsForOthers(object, role, written, index),
      };
    }),
  );
  return roles.toSorted((a, b) => Number(LEADERS.includes(b.name)) - Number(LEADERS.includes(a.name)));
}

function countOf(role: unknown, { field, unset = 1, atMost }: Factor): number {
  return Math.min(numberAt(role, field) ?? unset, (atMost && numberAt(role, atMost)) ?? Number.POSITIVE_INFINITY);
}

/** The ways in which a JobSet, a Volcano Job and an MPIJob put their roles in order. */
function waitsForOthers(object: unknown, role: unknown, name: string, index: number): boolean {
  if (Object.keys(Object(valueAt(role, ["dependsOn"]))).length > 0) return true;
  if (textAt(object, ["spec", "startupPolicy", "startupPolicyOrder"]) === "InOrder") return index > 0;
  return name === "Launcher" && textAt(object, ["spec", "launcherCreationPolicy"]) === "WaitForWorkersReady";
}

export function roleOfPod({ roleLabels }: JobKind, labels: Readonly<Record<string, string>> = {}): string | undefined {
  const found = roleLabels.find(({ label, only }) => labels[label] && (only === undefined || labels[label] === only));
  return found && groupNameFor(labels[found.label] ?? "");
}

function groupNameFor(role: string): string {
  const plain = role.toLowerCase().replace(/[^a-z0-9]+/g, "-");
  return (/^[a-z]/.test(plain) ? plain : `g${plain}`).slice(0, LIMITS.groupNameLength).replace(/-$/, "");
}
