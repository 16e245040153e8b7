// Makes one job of the bare Pods of a gang, each of which has been converted by itself.
import { isDeepStrictEqual } from "node:util";
import { parseDuration } from "../../../model/duration.ts";
import { LIMITS } from "../../../model/limits.ts";
import type { JobManifest } from "../../../model/schemas/job.ts";
import { quote } from "../../../model/wording.ts";
import { indexIn } from "../../dialects/topology.ts";
import { groupNameFor } from "../../kinds/roles.ts";
import { type Located, withPlaces } from "../../source.ts";
import { termsUnder } from "../group-terms.ts";
import { type GroupDraft, lowerMinimum, type SpecDraft } from "../terms.ts";
import type { DeclaredPods, Member } from "./members.ts";

export interface ConvertedPod {
  readonly member: Member;
  /** Finds a place in the Pod as it was written. */
  readonly locate: Located["locate"];
  readonly job: Located<JobManifest>;
}

type Pods = readonly [ConvertedPod, ...ConvertedPod[]];

/** A job has one of each of these, so its Pods must agree on them. */
const SHARED = ["queue", "clusters", "priorityClass", "topology", "timeLimit", "pendingTtl", "ttl"] as const;

export function joinPods(pods: Pods): Located<JobManifest> {
  const [first] = pods;
  const gang = wholeGangOf(pods);
  const { gang: mode, gangTimeout } = gang;
  const specs = pods.map(({ job }) => ({ ...job.value.spec, ...termsUnder(job.value.spec, gang) }));
  const shared: Partial<SpecDraft> = {};
  for (const key of SHARED) {
    // Under YuniKorn and Volcano, the queue that one Pod names is that of all.
    const value = specs.map((spec) => spec[key]).find((each) => each !== undefined);
    const agrees = (spec: SpecDraft): boolean =>
      isDeepStrictEqual(spec[key] ?? (key === "queue" ? value : undefined), value);
    const odd = pods[specs.findIndex((spec) => !agrees(spec))];
    if (odd) throw fault(odd, `the Pods of a gang are one job, so they must have the same ${key}`);
    Object.assign(shared, { [key]: value });
  }
  const kinds = kindsOf(pods);
  const groups = kinds.map(({ group }) => group);
  if (groups.length > LIMITS.groups) throw fault(first, `a job's Pods can be of at most ${LIMITS.groups} kinds`);
  // The minimum of each role is kept by starting all of the Pods together.
  if (gang.least > 0 && Object.keys(gang.roles ?? {}).length === 0) lowerMinimum(groups, gang.least);
  const [gracePeriod] = specs
    .flatMap((spec) => spec.gracePeriod ?? [])
    .sort((a, b) => parseDuration(b) - parseDuration(a));
  const spec = {
    ...shared,
    gang: mode,
    gangTimeout,
    gracePeriod,
    retries: specs.find(({ retries }) => retries)?.retries,
    runAll: groups.some(({ minReplicas }) => minReplicas !== undefined) || undefined,
    groups,
  };
  const name = first.member.grouping.name.slice(0, LIMITS.nameLength).replace(/[-.]+$/, "");
  const job = { ...first.job.value, metadata: { ...first.job.value.metadata, name }, spec };
  return {
    // The round trip through JSON drops the fields that are undefined.
    value: JSON.parse(JSON.stringify(job)),
    locate(path) {
      const kind = path[1] === "groups" ? kinds[Number(path[2])] : undefined;
      return kind ? kind.pod.job.locate(path.with(2, 0)) : first.job.locate(path);
    },
  };
}

/** Returns what the Pods say of their gang, and throws unless all of it is there. */
function wholeGangOf(pods: Pods): DeclaredPods {
  const [first] = pods;
  const gang = pods.find(({ member }) => member.gang)?.member.gang;
  if (!gang) throw fault(first, "no Pod in the files declares its task groups, so it would start alone");
  const odd = pods.find(({ member }) => member.gang && member.gang.least !== gang.least);
  if (odd) throw fault(odd, `another Pod says that the gang has ${gang.least} pods`);
  const checkHas = (has: number, least: number, what: string): void => {
    if (has >= least) return;
    const advice = "submit them all together, or create them with kubectl";
    throw fault(first, `the files have ${has} of its gang's ${least} ${what}, which would start alone; ${advice}`);
  };
  checkHas(pods.length, gang.least, "pods");
  for (const [role, least] of Object.entries(gang.roles ?? {})) {
    checkHas(pods.filter(({ member }) => member.role === role).length, Number(least), `${quote(role)} pods`);
  }
  const surplus = first.member.grouping.dialect === "kueue" ? pods[gang.least] : undefined;
  if (surplus) throw fault(surplus, `its group has ${gang.least} pods, and the files have ${pods.length}`);
  return gang;
}

/** Pods that are alike are one group, which is named after the first of them. */
function kindsOf(pods: Pods): { pod: ConvertedPod; group: GroupDraft }[] {
  const kinds = new Map<string, { pod: ConvertedPod; group: GroupDraft }>();
  const names = new Set<string>();
  const rank = ({ job }: ConvertedPod): number => indexIn(job.value.metadata.labels) ?? 0;
  for (const pod of pods.toSorted((a, b) => rank(a) - rank(b))) {
    const { metadata, spec } = pod.job.value;
    // A Pod that fails leaves the others running, and is restarted alone if its restartPolicy says so.
    const policies = [...(spec.retries ? [{ action: "restartTask" as const }] : []), { action: "continue" as const }];
    const group = { ...spec.groups[0], policies };
    const key = JSON.stringify(group);
    const known = kinds.get(key)?.group;
    if (known) {
      known.replicas = (known.replicas ?? 1) + 1;
      continue;
    }
    const own = groupNameFor(pod.member.role ?? metadata.name);
    const name = names.has(own) ? `${own.slice(0, LIMITS.groupNameLength - 7)}-${kinds.size + 1}` : own;
    names.add(name);
    kinds.set(key, { pod, group: { ...group, name } });
  }
  return [...kinds.values()];
}

function fault({ member, locate }: ConvertedPod, why: string): unknown {
  return withPlaces(member.mark.fault(why), locate);
}
