const CONTAINER_FIELDS = [
  "envFrom",
  "imagePullPolicy",
  "securityContext",
  "volumeMounts",
  "lifecycle",
  "livenessProbe",
];
const POD_FIELDS = [
  ...["affinity", "tolerations", "serviceAccountName", "imagePullSecrets", "initContainers", "containers", "volumes"],
  ...["hostNetwork", "hostIPC", "priorityClassName", "runtimeClassName"],
];

/** For a field of Kubernetes' own, the field of Muster's that stands for it, and the way from there. */
const COUNTERPARTS = new Map<string, readonly [field: string, inside?: string]>([
  ["backoffLimit", ["retries"]],
  ["activeDeadlineSeconds", ["timeLimit"]],
  ["terminationGracePeriodSeconds", ["gracePeriod"]],
  ["ttlSecondsAfterFinished", ["ttl"]],
  ["completions", ["groups", "[].replicas"]],
  ["template", ["groups"]],
  ["readinessProbe", ["ready"]],
  ["httpGet", ["http"]],
  ["tcpSocket", ["tcp"]],
  ["periodSeconds", ["period"]],
  ["timeoutSeconds", ["timeout"]],
  ["failureThreshold", ["failures"]],
  ["containerPort", ["port"]],
  ...CONTAINER_FIELDS.map((key) => [key, ["podTemplate", `.spec.containers[name: main].${key}`]] as const),
  ...POD_FIELDS.map((key) => [key, ["podTemplate", `.spec.${key}`]] as const),
]);

/** The end of a message about an unknown field, if Kubernetes has one of that name and `known` has its counterpart. */
export function counterpartOf(key: string, known: readonly string[]): string | undefined {
  const [field, inside = ""] = COUNTERPARTS.get(key) ?? [];
  if (field !== undefined && known.includes(field)) return `; here that is "${field}${inside}"`;
  return key === "namespace" && known.includes("createdAt") ? "; the queue decides where pods are made" : undefined;
}
