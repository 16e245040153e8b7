// A pod with files or outputs has a sidecar, in which Muster runs tar through the API server. So a task needs no tool of
// its own, and no route to the server. The sidecar's startup probe keeps the main container from starting until the
// files are whole. The kubelet stops a sidecar last, and this one then stays until the outputs have been saved.
import { posix } from "node:path";
import type { Container, PodSpec } from "../../../kube/index.ts";
import { parseDuration } from "../../../model/duration.ts";
import { pathWithin } from "../../../model/files.ts";
import type { GroupSpec, Workspace } from "../../contract.ts";
import { OUTPUTS_ANNOTATION } from "../marks.ts";
import type { KubernetesOptions } from "../options.ts";
import type { PodDraft } from "../tasks/template.ts";

export const SIDECAR = "muster-files";
const WORKING_DIR = "/muster/work";
const STATE_DIR = "/muster/state";

/** The empty files by which Muster and the sidecar tell each other how far they are. */
export const SIGNS = {
  ready: `${STATE_DIR}/ready`,
  ended: `${STATE_DIR}/ended`,
  released: `${STATE_DIR}/released`,
  /** This one holds the pid of the tar that was last started to receive the files. */
  receiver: `${STATE_DIR}/receiver`,
} as const;

/** Not every `sleep` takes a fraction. */
export function untilThereIs(sign: string): string {
  return `until [ -e ${sign} ]; do sleep 0.2 2>/dev/null || sleep 1; done`;
}

/** The argument is not empty if there are outputs. An image may have a stop signal of its own. */
const MAIN_SCRIPT = `command -v tar >/dev/null && command -v sleep >/dev/null || exit 127
trap stopped=1 TERM INT QUIT HUP USR1 USR2 WINCH
until [ "$stopped" ]; do sleep 86400 & wait $!; done
: >${SIGNS.ended}
[ "$1" ] && [ -e ${SIGNS.ready} ] && ${untilThereIs(SIGNS.released)}
exit 0`;

/** Runs a command for each `$pid` of the other containers. Their mounts are neither the sidecar's nor the sandbox's. */
function forOtherProcesses(command: string): string {
  return `read -r own </proc/self/mountinfo; read -r sandbox </proc/1/mountinfo
for entry in /proc/[0-9]*; do
pid=\${entry#/proc/}
read -r mounts <$entry/mountinfo && [ "$mounts" != "$own" ] && [ "$mounts" != "$sandbox" ] && ${command}
done`;
}

/** The pod's grace period is long enough for its outputs to be saved, so the task's own is enforced here. */
const END_GRACE_SCRIPT = `{ sleep $1
${forOtherProcesses("kill -9 $pid")}
: >${SIGNS.ended}; } </dev/null >/dev/null 2>&1 &`;

/** It succeeds if the pod's outputs were saved a while ago, and only the sidecar is left. */
export const IS_STALLED_SCRIPT = `[ -e ${SIGNS.released} ] && sleep 5 || exit 1
${forOtherProcesses("exit 1")}
exit 0`;

export function shell(script: string, ...args: string[]): string[] {
  return ["/bin/sh", "-c", script, SIDECAR, ...args];
}

/**
 * Adds the sidecar, and the folders that it shares with the main container. It has the task's own image, which is on
 * the node anyway and has the same user.
 */
export function withSidecar(draft: PodDraft, { workspace }: GroupSpec, options: KubernetesOptions): PodDraft {
  const { metadata, spec } = draft;
  const [own, ...others] = Array.isArray(spec.containers) ? spec.containers : [];
  if (!workspace || !own) return draft;
  const { workingDir, folders } = layoutOf(workspace, own);
  const added = folders.map((mountPath, at) => ({ name: at === 0 ? "muster-work" : `muster-work-${at}`, mountPath }));
  const main = { ...own, workingDir, volumeMounts: joined(own.volumeMounts, added) };
  const state = { name: "muster-state", mountPath: STATE_DIR };
  const hasOutputs = workspace.outputs.length > 0;
  const sidecar: Container = {
    name: SIDECAR,
    image: main.image,
    imagePullPolicy: main.imagePullPolicy,
    restartPolicy: "Always",
    command: shell(MAIN_SCRIPT, hasOutputs ? "outputs" : ""),
    workingDir: workspace.hasFiles ? folders[0] : workingDir,
    // CUDA's images ask for every GPU of the node in this variable.
    env: [{ name: "NVIDIA_VISIBLE_DEVICES", value: "void" }],
    resources: options.sidecarResources,
    // What is copied to any other place would never reach the task, so it is better that this fails.
    securityContext: { ...main.securityContext, readOnlyRootFilesystem: true },
    volumeMounts: joined(main.volumeMounts, [state]),
    startupProbe: {
      exec: { command: shell(untilThereIs(SIGNS.ready)) },
      periodSeconds: 1,
      timeoutSeconds: 60,
      failureThreshold: 1e6,
    },
  };
  return {
    metadata: hasOutputs
      ? { ...metadata, annotations: { ...metadata.annotations, [OUTPUTS_ANNOTATION]: "true" } }
      : metadata,
    spec: {
      ...spec,
      initContainers: joined([sidecar], spec.initContainers),
      containers: [main, ...others],
      volumes: joined(
        spec.volumes,
        [...added, state].map(({ name }) => ({ name, emptyDir: {} })),
      ),
    },
  };
}

/** Makes the pod last until its outputs have been saved, however it ends. Call this once its other hooks are set. */
export function withOutputsHeld(spec: PodSpec, { workspace }: GroupSpec, options: KubernetesOptions): PodSpec {
  const [sidecar, ...others] = Array.isArray(spec.initContainers) ? spec.initContainers : [];
  if (!workspace?.outputs.length || !sidecar) return spec;
  const { terminationGracePeriodSeconds: grace = 0 } = spec;
  const lifecycle = { preStop: { exec: { command: shell(END_GRACE_SCRIPT, `${grace}`) } } };
  return {
    ...spec,
    shareProcessNamespace: true,
    terminationGracePeriodSeconds: grace + Math.ceil(parseDuration(options.outputsTimeout) / 1000),
    initContainers: [{ ...sidecar, lifecycle }, ...others],
  };
}

/**
 * Says where the task runs, and which folders need a volume. What a container writes elsewhere is gone with it, and its
 * image's own working directory cannot be known, so a task with a relative output runs in a folder of Muster's.
 */
function layoutOf({ hasFiles, outputs }: Workspace, main: Container): { workingDir?: string; folders: string[] } {
  const { workingDir: given = "" } = main;
  const isGiven = posix.isAbsolute(given);
  const needsRoot = hasFiles || (!isGiven && outputs.some((path) => !posix.isAbsolute(path)));
  const workingDir = needsRoot ? posix.resolve(WORKING_DIR, given) : main.workingDir;
  const folders = needsRoot ? [isGiven ? posix.resolve(given) : WORKING_DIR] : [];
  const mounted = Array.isArray(main.volumeMounts)
    ? main.volumeMounts.map((mount) => posix.resolve("/", `${mount?.mountPath}`))
    : [];
  for (const path of outputs.map((each) => posix.resolve(workingDir ?? "/", each)).sort()) {
    if (![...mounted, ...folders].some((folder) => pathWithin(folder, path) !== undefined)) folders.push(path);
  }
  return { workingDir, folders };
}

/** A template has not been checked, so what is not a list is passed on for the API server to refuse. */
function joined<Item>(first: Item[] = [], second: Item[] = []): Item[] {
  return [first, second].find((list) => !Array.isArray(list)) ?? [...first, ...second];
}
