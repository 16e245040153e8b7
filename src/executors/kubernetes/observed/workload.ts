// Reads what a pod that another made says of its queue and gang.
import type { Pod } from "../../../kube/index.ts";
import { parseDuration } from "../../../model/duration.ts";
import { messageOf } from "../../../model/errors.ts";
import { LIMITS } from "../../../model/limits.ts";
import { queueName } from "../../../model/schemas/fields.ts";
import { quote } from "../../../model/wording.ts";
import type { ObservedPod, Workload } from "../../pods.ts";

const QUEUE = "muster.dev/queue";
const GANG = "muster.dev/gang";
const GANG_SIZE = "muster.dev/gang-size";
const TIME_LIMIT = "muster.dev/time-limit";

const GANG_NAME = /^[A-Za-z0-9][\w.-]{0,252}$/;
const ROLE_LABELS = [
  "training.kubeflow.org/replica-type",
  "training.kubeflow.org/job-role",
  "jobset.sigs.k8s.io/replicatedjob-name",
  "spark-role",
  "ray.io/node-type",
  "volcano.sh/task-spec",
];

export type Declaration = Pick<ObservedPod, "workload" | "role" | "image" | "obstacle">;

/** A fault is an obstacle. Ignoring it would start alone a pod that was meant for a gang. */
export function declarationOf({ metadata, spec }: Pod): Declaration {
  const { namespace, labels = {}, annotations = {} } = metadata;
  const { [GANG]: gang, [GANG_SIZE]: size, [TIME_LIMIT]: timeLimit } = annotations;
  const queue = labels[QUEUE];
  const owner = metadata.ownerReferences?.find(({ controller }) => controller);
  const queueFault = queue === undefined ? undefined : faultOfQueue(queue);
  const gangFault = faultOfGang(gang, size, owner !== undefined);
  const limitFault = timeLimit === undefined ? undefined : faultOfTimeLimit(timeLimit);
  const gangName = gang !== undefined && GANG_NAME.test(gang) ? gang : undefined;
  const workload: Workload = {
    key: gangName === undefined ? (owner ?? metadata).uid : `${namespace}/${gangName}`,
    name: (gangName ?? (owner ?? metadata).name).slice(0, LIMITS.nameLength),
    kind: owner?.kind ?? "Pod",
    ownerId: owner?.uid,
    queue: queue === undefined || queueFault ? "default" : queue,
    priority: spec.priority ?? 0,
    gangSize: size === undefined || gangFault ? undefined : Number(size),
    timeLimit: limitFault ? undefined : timeLimit,
  };
  const fault = queueFault ?? gangFault ?? limitFault;
  const roleLabel = ROLE_LABELS.find((key) => labels[key]);
  return {
    workload,
    role: roleLabel && labels[roleLabel]?.toLowerCase(),
    image: spec.containers[0]?.image,
    obstacle: fault === undefined ? undefined : { reason: "InvalidDeclaration", message: fault },
  };
}

function faultOfQueue(queue: string): string | undefined {
  const issue = queueName.safeParse(queue).error?.issues[0];
  return issue && `label ${QUEUE}: ${issue.message}`;
}

function faultOfGang(gang: string | undefined, size: string | undefined, hasOwner: boolean): string | undefined {
  if (gang !== undefined && !GANG_NAME.test(gang)) {
    return `annotation ${GANG}: ${quote(gang)} is not valid: use letters, digits, ".", "_" and "-"`;
  }
  if (size === undefined)
    return gang && `annotation ${GANG} needs ${GANG_SIZE}, the number of pods that start together`;
  if (!/^[1-9]\d*$/.test(size) || Number(size) > LIMITS.gangTasks) {
    return `annotation ${GANG_SIZE}: ${quote(size)} is not a whole number from 1 to ${LIMITS.gangTasks}`;
  }
  if (gang !== undefined || hasOwner || size === "1") return undefined;
  return `annotation ${GANG_SIZE} needs ${GANG}, the name that the gang's pods share`;
}

function faultOfTimeLimit(written: string): string | undefined {
  try {
    return parseDuration(written) > 0 ? undefined : `annotation ${TIME_LIMIT} must be longer than zero`;
  } catch (error) {
    return `annotation ${TIME_LIMIT}: ${messageOf(error)}`;
  }
}
