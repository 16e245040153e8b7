// The pod that runs a task.

import type { Container, EnvVar, KubeToleration, PodVolume, Strings } from "../../../kube/index.ts";
import { formatQuantity } from "../../../model/quantity.ts";
import { MAIN_CONTAINER } from "../../../model/schemas/pod-template.ts";
import { claimVolumeName } from "../../../model/schemas/volume.ts";
import type { GroupSpec, TaskLaunch } from "../../contract.ts";
import { withOutputsHeld, withSidecar } from "../files/sidecar.ts";
import { AWAITED_LABEL, TASK_LABEL, VOLUMES_OF_ANNOTATION } from "../marks.ts";
import type { ClusterSession } from "../session.ts";
import { withAssignment } from "../swarms/assignment-file.ts";
import { memberFields, memberVariables } from "../swarms/member-pod.ts";
import { withPreStop } from "./pre-stop.ts";
import { type PodDraft, withTemplate } from "./template.ts";

/** The claim of each volume that is made for a job, by the volume's name. A volume that is absent is not mounted. */
export type ClaimNames = ReadonlyMap<string, string>;

const SHARED_MEMORY = "/dev/shm";

export function namespaceOf(session: ClusterSession, group: GroupSpec): string {
  return group.namespace ?? session.namespace;
}

/** What all pods of a group have in common, which includes everything that decides where they may go. */
export function groupDraft(session: ClusterSession, group: GroupSpec, claims: ClaimNames, env?: EnvVar[]): PodDraft {
  const resources = resourcesOf(group, session.options.gpuResource);
  const mounts = mountsOf(group, claims);
  const main: Container = {
    name: MAIN_CONTAINER,
    image: group.image,
    command: group.command?.map(literal),
    workingDir: group.workingDir,
    env,
    resources,
    volumeMounts: mounts.map(({ volume, mountPath, readOnly }) => ({ name: volume.name, mountPath, readOnly })),
  };
  const own: PodDraft = {
    metadata: {
      namespace: namespaceOf(session, group),
      labels: { ...session.marks.labels(group.jobId), ...(group.isAwaited && { [AWAITED_LABEL]: "true" }) },
      annotations: {
        "muster.dev/job-name": group.jobName,
        ...(group.volumesOf && { [VOLUMES_OF_ANNOTATION]: group.volumesOf }),
      },
    },
    spec: {
      schedulerName: "muster",
      restartPolicy: "Never",
      terminationGracePeriodSeconds: graceSeconds(group.gracePeriodMs),
      nodeSelector: group.nodeSelector,
      tolerations: Object.keys(resources.requests).flatMap(tolerationFor),
      containers: [main],
      volumes: mounts.map(({ volume }) => volume),
    },
  };
  const draft = withTemplate(withTemplate(own, group.swarm && memberFields(group.swarm)), group.podTemplate);
  const hasDevices = resources.requests[session.options.gpuResource] ?? draft.spec?.resourceClaims;
  return withSidecar(hasDevices ? withSharedMemory(draft) : draft, group, session.options);
}

export function taskDraft(session: ClusterSession, task: TaskLaunch, claims: ClaimNames, service?: string): PodDraft {
  const { secretEnv = {} } = task;
  const plain = Object.entries({ ...task.env, ...memberVariables(session, task) }).filter(
    ([name]) => !Object.hasOwn(secretEnv, name),
  );
  const env: EnvVar[] = [
    ...plain.map(([name, value]) => ({ name, value: literal(value) })),
    ...Object.entries(secretEnv).map(([name, { secret, key }]) => ({
      name,
      valueFrom: { secretKeyRef: { name: secret, key } },
    })),
  ];
  const draft = withOwnAnnotations(groupDraft(session, task, claims, env), task);
  const { metadata, spec } = task.member ? withAssignment(draft, task) : draft;
  // On the host's network a pod would ask the host's resolver, which does not know its peers.
  const resolver = service && spec.hostNetwork ? { dnsPolicy: "ClusterFirstWithHostNet" } : {};
  const hooked = withOutputsHeld(withPreStop(spec), task, session.options);
  return {
    metadata: { ...metadata, labels: { ...metadata.labels, [TASK_LABEL]: task.id } },
    spec: { ...resolver, ...hooked, hostname: `${task.group}-${task.index}`, subdomain: service },
  };
}

/** Fills in what differs between pods, which a template can then pass to any container as a variable or a file. */
function withOwnAnnotations({ metadata, spec }: PodDraft, { env }: TaskLaunch): PodDraft {
  const filled = Object.entries(metadata.annotations ?? {}).map(([key, text]) => [
    key,
    text.replace(/\$\((MUSTER_JOB_ID|MUSTER_INDEX|RANK)\)/g, (written, name: string) => env[name] ?? written),
  ]);
  return { metadata: { ...metadata, annotations: Object.fromEntries(filled) }, spec };
}

/** The grace period is never zero, which would remove a pod at once, while its processes still run. */
export function graceSeconds(gracePeriodMs: number): number {
  return Math.max(Math.ceil(gracePeriodMs / 1000), 1);
}

/** Escapes text for the kubelet, which expands `$(NAME)`, and reads `$$` as one dollar sign. */
function literal(text: string): string {
  return text.replace(/\$(?=[$(])/g, () => "$$");
}

function resourcesOf({ resources }: GroupSpec, gpuResource: string): { requests: Strings; limits: Strings } {
  const requested = [...resources]
    .filter(([, amount]) => amount > 0n)
    .map(([name, amount]) => [name === "gpu" ? gpuResource : name, formatQuantity(name, amount)] as const);
  const limited = requested.filter(([name]) => name !== "cpu" && name !== "ephemeral-storage");
  return { requests: Object.fromEntries(requested), limits: Object.fromEntries(limited) };
}

/** Clusters keep nodes with devices for the pods that request them, by a taint that has the resource's name. */
function tolerationFor(resource: string): KubeToleration[] {
  return resource.includes("/") ? [{ key: resource, operator: "Exists", effect: "NoSchedule" }] : [];
}

function mountsOf(
  group: GroupSpec,
  claims: ClaimNames,
): { volume: PodVolume; mountPath: string; readOnly?: boolean }[] {
  return (group.volumes ?? []).flatMap(({ name, claim, mountPath, readOnly }, at) => {
    const claimName = claim ?? claims.get(name ?? "");
    if (claimName === undefined) return [];
    const volume = { name: name ?? claimVolumeName(at), persistentVolumeClaim: { claimName } };
    return [{ volume, mountPath, readOnly }];
  });
}

/** A container has 64 MiB of shared memory, too little for NCCL or PyTorch's data loaders. */
function withSharedMemory(draft: PodDraft): PodDraft {
  const mounts = draft.spec?.containers?.[0]?.volumeMounts;
  if (!Array.isArray(mounts) || mounts.some((mount) => mount?.mountPath === SHARED_MEMORY)) return draft;
  const name = "muster-shm";
  return withTemplate(draft, {
    spec: {
      containers: [{ name: MAIN_CONTAINER, volumeMounts: [{ name, mountPath: SHARED_MEMORY }] }],
      volumes: [{ name, emptyDir: { medium: "Memory" } }],
    },
  });
}
