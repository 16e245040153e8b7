import { z } from "zod";
import type { Path } from "../errors.ts";
import { objectName } from "./fields.ts";
import type { PodPower } from "./pod-template.ts";

/** The outline of a Kubernetes job object. The cluster checks the rest when the object is made. */
export const jobObject = z.looseObject({
  apiVersion: z.string(),
  kind: z.string(),
  metadata: z.record(z.string(), z.unknown()),
  spec: z.record(z.string(), z.unknown()),
});

export type JobObject = z.output<typeof jobObject>;

const texts = z.record(z.string(), z.string()).optional();
const metadata = z.strictObject({ name: objectName, labels: texts, annotations: texts });

/** Muster makes companions with its own credentials, so a Service can only lead to pods, from within the cluster. */
export const companion = z.discriminatedUnion("kind", [
  z.strictObject({
    apiVersion: z.literal("v1"),
    kind: z.literal("ConfigMap"),
    metadata,
    data: texts,
    binaryData: texts,
    immutable: z.boolean().optional(),
  }),
  z.strictObject({
    apiVersion: z.literal("v1"),
    kind: z.literal("Service"),
    metadata,
    spec: z.strictObject({
      type: z.literal("ClusterIP").optional(),
      clusterIP: z.literal("None").optional(),
      selector: z.record(z.string(), z.string()),
      ports: z.array(z.record(z.string(), z.union([z.string(), z.int()]))).optional(),
      publishNotReadyAddresses: z.boolean().optional(),
    }),
  }),
  z.strictObject({
    apiVersion: z.literal("trainer.kubeflow.org/v1alpha1"),
    kind: z.literal("TrainingRuntime"),
    metadata,
    spec: z.record(z.string(), z.unknown()),
  }),
]);

export type Companion = z.output<typeof companion>;

/** Fields of a job that have no say in how an object's own controller runs it. */
export const NOT_FOR_OBJECTS = [
  "retries",
  "parallelism",
  "gracePeriod",
  "volumes",
  "completeWith",
  "interactive",
] as const;

/** The controllers of these kinds write pod specs, from settings that no check could read in full. */
const OWN_POD_SPECS = new Set([
  "SparkApplication",
  "ScheduledSparkApplication",
  "Workflow",
  "CronWorkflow",
  "AppWrapper",
]);

/**
 * Each pattern matches the end of a path, with `*` for a place in a list. An operator in Go may read a field in any
 * case.
 */
const POWERS: readonly (readonly [RegExp, PodPower])[] = [
  [/\.host(Network|PID|IPC)$/i, "hostNamespaces"],
  [/\.serviceAccount(Name)?$/i, "serviceAccountName"],
  // Kueue's class gives the pods nothing, and is held to the queue's maxPriority.
  [/(\.|(?<!kueue\.x-k8s\.io)\/)priority-?class(-?name)?$/i, "priorityClassName"],
  [/\.(privileged|hostProcess)$/i, "privileged"],
  [/\.capabilities\.add\.\*$/i, "capabilities"],
  [/\.hostPath$/i, "hostPath"],
];

/** Each power that an object requests, and where. Operators keep parts of pods in many places, so all are searched. */
export function powersInObject(object: Pick<JobObject, "kind">): { power: PodPower; path: Path }[] {
  const found: { power: PodPower; path: Path }[] = [];
  if (OWN_POD_SPECS.has(object.kind)) found.push({ power: "ownPodSpecs", path: ["kind"] });
  const search = (value: unknown, path: Path): void => {
    if (!value) return;
    const end = path.slice(-3).map((step) => (typeof step === "number" ? "*" : step));
    const [, power] = POWERS.find(([pattern]) => pattern.test(`.${end.join(".")}`)) ?? [];
    if (power) found.push({ power, path });
    if (typeof value !== "object") return;
    for (const [key, part] of Array.isArray(value) ? value.entries() : Object.entries(value)) {
      search(part, [...path, key]);
    }
  };
  search(object, []);
  return found;
}
