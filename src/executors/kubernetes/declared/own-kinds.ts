// Muster's own kinds: the spec is a manifest's, and the status is the API's with conditions added.
import { OWN_KINDS } from "../../../formats/crds/definitions.ts";
import type { AnyObject, Condition } from "../../../kube/index.ts";
import { API_VERSION } from "../../../model/schemas/fields.ts";
import { validateManifest } from "../../../model/schemas/manifest.ts";
import { checkWholeSize } from "../../../model/schemas/manifest-size.ts";
import { REFUSED } from "../../../model/schemas/object-status.ts";
import type { DeclaredKind, DeclaredStatus } from "../../declared.ts";
import { JOB_LABEL } from "../marks.ts";
import { type KindAdapter, type StatusFields, statusOf } from "./kind-adapter.ts";

interface Progress extends StatusFields {
  readonly state: string;
  readonly reason?: string;
  readonly message?: string;
}

/** For each type of condition, the states in which it holds. */
type Conditions = Readonly<Record<string, readonly string[]>>;

const LONGEST_MESSAGE = 4096;
const LOST = { state: "Killed", reason: "Deleted", message: "Muster no longer has what was made for it" };

const FAILED = ["Failed", "Killed", "Rejected", "Skipped"];
const FINISHED = ["Completed", ...FAILED];

export const OWN_QUEUE = ownAdapter("Queue", { Open: ["Open"] });
export const OWN_SWARM = ownAdapter("Swarm", { Ready: ["Ready"] });
export const OWN_JOB = ownAdapter("Job", {
  Running: ["Running"],
  // These conditions are named as a batch Job's are, which tools already wait for.
  Complete: ["Completed"],
  Failed: FAILED,
  Finished: FINISHED,
});

function ownAdapter(kind: DeclaredKind, conditions: Conditions): KindAdapter {
  const { plural, namespaced, status: schema } = OWN_KINDS[kind];
  const blank = Object.fromEntries(Object.keys(schema.shape).map((field) => [field, undefined]));
  return {
    becomes: kind,
    versions: [{ apiVersion: API_VERSION, kind, plural, namespaced }],
    isWork: namespaced,
    read(object) {
      const { name, labels, generation } = object.metadata;
      if (hasFinished(object) && statusOf(object).observedGeneration === generation) return undefined;
      const written = { kind, metadata: { name, labels }, spec: object.spec };
      checkWholeSize(written);
      return { manifest: validateManifest(written, kind) };
    },
    status(object, standing) {
      const progress = progressOf(kind, object, standing);
      return {
        ...blank,
        ...progress,
        message: progress.message?.slice(0, LONGEST_MESSAGE),
        installation: statusOf(object).installation,
        observedGeneration: standing.generation,
        conditions: conditionsOf(object, standing, progress, conditions),
      };
    },
  };
}

function hasFinished(object: AnyObject): boolean {
  return FINISHED.includes(String(statusOf(object).state));
}

function progressOf(kind: DeclaredKind, object: AnyObject, { view, refusal, isUnmade }: DeclaredStatus): Progress {
  if (view?.kind === "Job") return { ...view.status, id: view.metadata.id, number: view.metadata.number };
  if (view?.kind === "Queue") return view.status;
  if (view) {
    const { members: _, ...status } = view.status;
    return { ...status, selector: `${JOB_LABEL}=${view.metadata.id}` };
  }
  const before = statusOf(object);
  // A job can be deleted before any status has named it.
  if (before.id === undefined && kind === "Job" && isUnmade === false && !refusal) return LOST;
  if (before.id === undefined) return { state: REFUSED, ...refusal };
  // The object may outlive the job's history.
  return hasFinished(object) ? { ...before, state: String(before.state) } : { ...LOST, id: before.id };
}

function conditionsOf(object: AnyObject, standing: DeclaredStatus, progress: Progress, types: Conditions): Condition[] {
  const { refusal, generation: observedGeneration } = standing;
  const { conditions } = statusOf(object);
  const before: readonly Condition[] = Array.isArray(conditions) ? conditions : [];
  const condition = (type: string, holds: boolean, reason: string, message?: string): Condition => {
    const status = holds ? "True" : "False";
    const since = before.find((old) => old.type === type && old.status === status)?.lastTransitionTime;
    const details = { reason, message: message?.slice(0, LONGEST_MESSAGE), observedGeneration };
    return { type, status, ...details, lastTransitionTime: since ?? `${new Date().toISOString().slice(0, 19)}Z` };
  };
  const { state, reason = state, message } = progress;
  return [
    condition("Synced", !refusal, refusal?.reason ?? "InEffect", refusal?.message),
    ...Object.entries(types).map(([type, states]) =>
      states.includes(state) ? condition(type, true, reason, message) : condition(type, false, state),
    ),
  ];
}
