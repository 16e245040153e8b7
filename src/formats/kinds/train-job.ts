// A TrainJob names a runtime, which holds a JobSet, and says only what differs from that.
import type { Path } from "../../model/errors.ts";
import { EACH, listAt, mappingAt, numberAt, pathsOf, textAt, valueAt, withValue } from "../tree.ts";

export const TRAINER_API = "trainer.kubeflow.org/v1alpha1";
export const RUNTIME_KINDS = ["ClusterTrainingRuntime", "TrainingRuntime"] as const;
/** Where a runtime has its JobSet. */
export const RUNTIME_JOB_SET = ["spec", "template"];

const STEP = ["template", "metadata", "labels", "trainer.kubeflow.org/trainjob-ancestor-step"];
const POD_SPEC = ["template", "spec", "template", "spec"];
/** Trainer gives this name to the job that trains, and to its container. */
const NODE = "node";
const PATCHED_JOB_SET = ["trainingRuntimeSpec", "template"];
const PATCHES = ["spec", "runtimePatches"];

/** What is assumed of a runtime until it has been read: one job of training nodes. */
const PLAIN_JOB = withValue(withValue({ name: NODE }, STEP, "trainer"), POD_SPEC, { containers: [{ name: NODE }] });
const PLAIN_RUNTIME = { spec: { mlPolicy: {}, template: { spec: { replicatedJobs: [PLAIN_JOB] } } } };

export interface RuntimeRef {
  readonly kind: string;
  readonly name: string;
}

export function runtimeRefOf(trainJob: unknown): RuntimeRef {
  const field = (key: string): string | undefined => textAt(trainJob, ["spec", "runtimeRef", key]);
  return { kind: field("kind") ?? RUNTIME_KINDS[0], name: field("name") ?? "" };
}

/** The JobSet that Trainer makes, in all that decides what its pods need. */
export function jobSetOf(trainJob: unknown, runtime: unknown = PLAIN_RUNTIME): unknown {
  const jobs = ["spec", "replicatedJobs"];
  const jobSet = mappingAt(runtime, RUNTIME_JOB_SET);
  const changed = listAt(jobSet, jobs).map((job) => withPatches(trainJob, withTrainer(trainJob, runtime, job)));
  return withValue(jobSet, jobs, changed);
}

function withTrainer(trainJob: unknown, runtime: unknown, job: unknown): unknown {
  const trainer = mappingAt(trainJob, ["spec", "trainer"]);
  const policy = valueAt(runtime, ["spec", "mlPolicy"]);
  const [isTrainer, isNode] = [textAt(job, STEP) === "trainer", textAt(job, ["name"]) === NODE];
  // Under MPI the trainer is the launcher, and the nodes are a job beside it.
  const isMpi = valueAt(policy, ["mpi"]) !== undefined;
  const launcherIsNode = valueAt(policy, ["mpi", "runLauncherAsNode"]) === true;
  const asked = (isMpi ? isNode : isTrainer) ? numberAt(trainer, ["numNodes"]) : undefined;
  const usual =
    isTrainer && policy ? (numberAt(policy, ["numNodes"]) ?? 1) : numberAt(job, ["template", "spec", "parallelism"]);
  const count = asked === undefined ? (usual ?? 1) : launcherIsNode ? Math.max(asked - 1, 1) : asked;
  let sized = ["parallelism", "completions"].reduce(
    (rest, key) => withValue(rest, ["template", "spec", key], count),
    job,
  );
  if (textAt(job, STEP)) sized = withValue(sized, ["replicas"], 1);

  const at = listAt(job, [...POD_SPEC, "containers"]).findIndex((each) => textAt(each, ["name"]) === NODE);
  if (at < 0 || !(isTrainer || (launcherIsNode && isNode))) return sized;
  const container = [...POD_SPEC, "containers", at];
  if (isTrainer && trainer.image) sized = withValue(sized, [...container, "image"], trainer.image);
  return ["limits", "requests"].reduce(
    (rest, key) => merged(rest, [...container, "resources", key], mappingAt(trainer, ["resourcesPerNode", key])),
    sized,
  );
}

/** Each version of Trainer has had its own field for changes to a runtime's pods. */
function withPatches(trainJob: unknown, job: unknown): unknown {
  const name = textAt(job, ["name"]);
  const isNamed = (each: unknown): boolean => textAt(each, ["name"]) === name;
  const overrides = (field: string): unknown[] =>
    listAt(trainJob, ["spec", field]).filter((each) => listAt(each, ["targetJobs"]).some(isNamed));
  const patches = [
    ...overrides("podSpecOverrides"),
    ...overrides("podTemplateOverrides").map((each) => valueAt(each, ["spec"])),
    ...listAt(trainJob, PATCHES)
      .flatMap((each) => listAt(each, [...PATCHED_JOB_SET, "spec", "replicatedJobs"]).filter(isNamed))
      .map((each) => valueAt(each, POD_SPEC)),
  ];
  return patches.reduce((before, patch) => {
    const selected = merged(before, [...POD_SPEC, "nodeSelector"], mappingAt(patch, ["nodeSelector"]));
    return ["affinity", "tolerations"].reduce(
      (rest, key) => withValue(rest, [...POD_SPEC, key], valueAt(patch, [key]) ?? valueAt(rest, [...POD_SPEC, key])),
      selected,
    );
  }, job);
}

function merged(root: unknown, path: Path, more: object): unknown {
  return Object.keys(more).length === 0 ? root : withValue(root, path, { ...mappingAt(root, path), ...more });
}

/** Where a TrainJob gives labels and annotations to its JobSet, and to that JobSet's pods. */
export function patchedMetadataOf(trainJob: unknown): Path[] {
  const jobSet = [...PATCHES, EACH, ...PATCHED_JOB_SET];
  return [
    ["spec"],
    [...jobSet, "metadata"],
    [...jobSet, "spec", "replicatedJobs", EACH, "template", "spec", "template", "metadata"],
    ["spec", "podTemplateOverrides", EACH, "metadata"],
  ].flatMap((pattern) => pathsOf(trainJob, pattern));
}

/** A copy whose JobSet will have the labels. The API server drops whichever of the two fields its Trainer lacks. */
export function withJobSetLabels<Value>(trainJob: Value, labels: object): Value {
  const patch = withValue({ manager: "muster.dev/webhook" }, [...PATCHED_JOB_SET, "metadata", "labels"], labels);
  const others = listAt(trainJob, PATCHES).filter((each) => textAt(each, ["manager"]) !== patch.manager);
  return merged(withValue(trainJob, PATCHES, [...others, patch]), ["spec", "labels"], labels) as Value;
}
