// Which pods belong together, in the words of each scheduler.
import type { Path } from "../../model/errors.ts";
import { faultAt } from "../foreign/field.ts";
import { textAt, valueAt } from "../tree.ts";
import { type Marked, type MetadataMap, readCount, readName } from "./values.ts";
import { applicationOf, TASK_GROUP_NAME, TASK_GROUPS } from "./yunikorn.ts";

const GANG = "muster.dev/gang";
export const GANG_SIZE = "muster.dev/gang-size";
const VOLCANO_GROUP = ["scheduling.k8s.io/group-name", "scheduling.volcano.sh/group-name"] as const;
/** Volcano's controller makes a PodGroup of this size for the pods of one owner. */
export const VOLCANO_SIZE = "scheduling.volcano.sh/group-min-member";
const COSCHEDULING_GROUP = "scheduling.x-k8s.io/pod-group";
const KUEUE_GROUP = "kueue.x-k8s.io/pod-group-name";
const KUEUE_SIZE = "kueue.x-k8s.io/pod-group-total-count";
/** The field of a pod's spec that names a PodGroup of Kubernetes' own. */
export const SCHEDULING_GROUP = "schedulingGroup";
const POD_GROUP_NAME = [SCHEDULING_GROUP, "podGroupName"];

/** The labels and annotations that put a pod in a gang that another scheduler or its objects would keep. */
export const OTHERS_GANG_MARKS: readonly string[] = [
  ...VOLCANO_GROUP,
  VOLCANO_SIZE,
  COSCHEDULING_GROUP,
  KUEUE_GROUP,
  KUEUE_SIZE,
];

/** Whether a pod's label or annotation puts it in a gang, in any dialect. */
export function declaresGang(key: string): boolean {
  return [GANG, GANG_SIZE, TASK_GROUPS, TASK_GROUP_NAME, ...OTHERS_GANG_MARKS].includes(key);
}

const AS_LABELS = [COSCHEDULING_GROUP];
const AS_ANNOTATIONS = [GANG, GANG_SIZE, ...VOLCANO_GROUP, VOLCANO_SIZE, KUEUE_SIZE, TASK_GROUP_NAME];
const OLD_COSCHEDULING_GROUPS = ["pod-group.scheduling.sigs.k8s.io", "pod-group.scheduling.sigs.k8s.io/name"];

/** Checks a pod that is in no gang, and throws if it was meant to be in one, since it would start alone. */
export function checkNoGangMeant({ labels = {}, annotations = {} }: Marked): void {
  for (const key in labels) {
    if (AS_ANNOTATIONS.includes(key)) throw new Error(`label ${key} must be an annotation`);
    if (OLD_COSCHEDULING_GROUPS.includes(key)) throw new Error(`label ${key} is not read; use ${COSCHEDULING_GROUP}`);
  }
  for (const key of AS_LABELS) if (key in annotations) throw new Error(`annotation ${key} must be a label`);
}

/** Only Kubernetes 1.35 has this field, and a pod that has it would start without its gang. */
export function checkNoWorkloadRef(podSpec: unknown, at: Path): void {
  if (valueAt(podSpec, ["workloadRef"]) === undefined) return;
  throw faultAt(
    [...at, "workloadRef"],
    `Muster reads no Workloads; use ${SCHEDULING_GROUP} and a PodGroup, or ${GANG}`,
  );
}

export type GroupDialect = "volcano" | "coscheduling" | "kubernetes";

/** A name that pods share, within their namespace. */
export interface Grouping {
  readonly dialect: "muster" | "kueue" | "yunikorn" | GroupDialect;
  readonly name: string;
}

/**
 * Returns the first grouping that a pod's marks or its spec name. It is not checked here, so that pods with a fault
 * still form one job.
 */
export function groupingOf(marked: Marked, podSpec?: unknown): Grouping | undefined {
  const { labels = {}, annotations = {} } = marked;
  const upstream = textAt(podSpec, POD_GROUP_NAME);
  if (upstream !== undefined) return { dialect: "kubernetes", name: upstream };
  if (annotations[GANG] !== undefined) return { dialect: "muster", name: annotations[GANG] };
  if (annotations[GANG_SIZE] !== undefined) return undefined;
  const volcano = annotations[VOLCANO_GROUP[0]] ?? annotations[VOLCANO_GROUP[1]];
  if (volcano !== undefined) return { dialect: "volcano", name: volcano };
  if (labels[COSCHEDULING_GROUP] !== undefined) return { dialect: "coscheduling", name: labels[COSCHEDULING_GROUP] };
  const kueue = annotations[KUEUE_GROUP] ?? labels[KUEUE_GROUP];
  if (kueue !== undefined) return { dialect: "kueue", name: kueue };
  const application = applicationOf(marked);
  return application === undefined ? undefined : { dialect: "yunikorn", name: application };
}

/** A YuniKorn application is a gang only if it has task groups. */
export function isGang({ dialect }: Grouping, { annotations = {} }: Marked): boolean {
  return dialect !== "yunikorn" || TASK_GROUPS in annotations || TASK_GROUP_NAME in annotations;
}

export function hasPodGroup(grouping: Grouping | undefined): grouping is Grouping & { dialect: GroupDialect } {
  return grouping?.dialect === "volcano" || grouping?.dialect === "coscheduling" || grouping?.dialect === "kubernetes";
}

export function keyOf(namespace: string, { dialect, name }: Grouping): string {
  return dialect === "muster" ? `${namespace}/${name}` : `${namespace}/${name} ${dialect}`;
}

/** The size of the gang, if the pod itself gives it. */
export function gangSizeOf(marked: Marked, grouping: Grouping | undefined, hasOwner: boolean): number | undefined {
  const { annotations = {} } = marked;
  switch (grouping?.dialect) {
    case "muster":
      return sizeBeside(annotations, `annotation ${GANG}`, grouping.name, GANG_SIZE);
    case "kueue":
      return sizeBeside(
        annotations,
        `${KUEUE_GROUP in annotations ? "annotation" : "label"} ${KUEUE_GROUP}`,
        grouping.name,
        KUEUE_SIZE,
      );
    case "volcano":
      return void readName(`annotation ${VOLCANO_GROUP.find((key) => key in annotations)}`, grouping.name);
    case "kubernetes":
      return undefined;
    case "coscheduling":
      return void readName(`label ${COSCHEDULING_GROUP}`, grouping.name);
  }
  if (KUEUE_SIZE in annotations) {
    throw new Error(`annotation ${KUEUE_SIZE} needs the label ${KUEUE_GROUP}, the name that the gang's pods share`);
  }
  const key = [GANG_SIZE, VOLCANO_SIZE].find((each) => each in annotations);
  if (key === undefined) return undefined;
  const size = readCount(`annotation ${key}`, annotations[key]);
  if (hasOwner || size === 1) return size;
  throw new Error(`annotation ${key} needs ${GANG}, the name that the gang's pods share`);
}

function sizeBeside(annotations: MetadataMap, where: string, name: string, key: string): number {
  readName(where, name);
  if (key in annotations) return readCount(`annotation ${key}`, annotations[key]);
  throw new Error(`${where} needs ${key}, the number of pods that start together`);
}
