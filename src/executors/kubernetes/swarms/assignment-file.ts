// How an assignment becomes a file in a pod. A small one rides on the pod itself, as an annotation. A larger one is a
// ConfigMap, and one too large for that is several, which an init container joins.
import { hasStatus, type KubeObject, namespacedKind } from "../../../kube/index.ts";
import { MAIN_CONTAINER } from "../../../model/schemas/pod-template.ts";
import type { TaskLaunch } from "../../contract.ts";
import type { PodView } from "../cache/pod-view.ts";
import { createOrFind, inParallel } from "../requests.ts";
import type { ClusterSession } from "../session.ts";
import { type PodDraft, withTemplate } from "../tasks/template.ts";

interface ConfigMap extends KubeObject {
  immutable?: boolean;
  binaryData?: Record<string, string>;
}

const CONFIG_MAPS = namespacedKind<ConfigMap>("v1", "ConfigMap", "configmaps");
const ANNOTATION = "muster.dev/assignment";
/** Everything that watches pods gets their annotations, so only a little may go there. */
const ANNOTATION_BYTES = 64 * 1024;
/** A ConfigMap holds 1 MiB. */
const PART_BYTES = 768 * 1024;
const VOLUME = "muster-assignment";
const FOLDER = "/var/run/muster";
const FILE = "assignment.json";

export const ASSIGNMENT_PATH = `${FOLDER}/${FILE}`;

export function withAssignment(draft: PodDraft, task: TaskLaunch): PodDraft {
  const { text, parts } = contentOf(task);
  const mount = { name: VOLUME, mountPath: FOLDER };
  const mounted = (source: object, more: object[] = [], annotations = {}): PodDraft =>
    withTemplate(draft, {
      metadata: { annotations },
      spec: {
        containers: [{ name: MAIN_CONTAINER, volumeMounts: [{ ...mount, readOnly: true }] }],
        volumes: [{ name: VOLUME, ...source }, ...more],
      },
    });
  if (parts.length === 0) {
    const fieldRef = { fieldPath: `metadata.annotations['${ANNOTATION}']` };
    return mounted({ downwardAPI: { items: [{ path: FILE, fieldRef }] } }, [], { [ANNOTATION]: text });
  }
  const projected = { sources: parts.map(({ name }) => ({ configMap: { name } })) };
  if (parts.length === 1) return mounted({ projected });

  const { metadata, spec } = mounted({ emptyDir: {} }, [{ name: `${VOLUME}-parts`, projected }]);
  const { image, imagePullPolicy, resources, securityContext } = spec.containers[0] ?? {};
  const joiner = {
    name: VOLUME,
    ...{ image, imagePullPolicy, resources, securityContext },
    command: ["sh", "-c", `cat ${FOLDER}-parts/* > ${ASSIGNMENT_PATH}`],
    volumeMounts: [mount, { name: `${VOLUME}-parts`, mountPath: `${FOLDER}-parts` }],
  };
  return { metadata, spec: { ...spec, initContainers: [joiner, ...(spec.initContainers ?? [])] } };
}

/** Makes the ConfigMaps that the pod mounts, if it has any. The pod owns them, so they are deleted with it. */
export async function ensureParts(
  session: ClusterSession,
  task: TaskLaunch,
  pod: PodView,
  deadlineMs: number,
): Promise<void> {
  const { namespace } = pod;
  const ownerReferences = [{ apiVersion: "v1", kind: "Pod", name: pod.name, uid: pod.uid }];
  const isOurs = ({ metadata }: ConfigMap): boolean => metadata.ownerReferences?.[0]?.uid === pod.uid;
  await inParallel(contentOf(task).parts, async ({ name, key, bytes }) => {
    const metadata = { name, namespace, ownerReferences, labels: session.marks.labels(task.jobId) };
    const draft = { metadata, immutable: true, binaryData: { [key]: bytes.toString("base64") } };
    const made = await createOrFind(session, CONFIG_MAPS, draft, isOurs, deadlineMs).catch((error) => {
      if (!hasStatus(error, 403)) throw error;
      throw new Error(`an assignment of over ${ANNOTATION_BYTES / 1024} KiB needs a ConfigMap: ${error.message}`);
    });
    if (!made) throw new Error(`the ConfigMap ${name} belongs to something else`);
  });
}

function contentOf({ id, member }: TaskLaunch): {
  text: string;
  parts: { name: string; key: string; bytes: Buffer }[];
} {
  const text = `${JSON.stringify(member?.assignment)}\n`;
  const bytes = Buffer.from(text);
  const count = bytes.length > ANNOTATION_BYTES ? Math.ceil(bytes.length / PART_BYTES) : 0;
  const parts = Array.from({ length: count }, (_, at) => ({
    name: `${id}-assignment-${at}`,
    key: count === 1 ? FILE : `${at}`.padStart(3, "0"),
    bytes: bytes.subarray(at * PART_BYTES, (at + 1) * PART_BYTES),
  }));
  return { text, parts };
}
