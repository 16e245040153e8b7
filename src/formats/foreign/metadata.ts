import { textAt } from "../tree.ts";
import type { ManifestField } from "./field.ts";

/** What the API server adds, and `kubectl get -o yaml` prints. */
const SET_BY_SERVER = ["uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "selfLink"];
const BOOKKEEPING = [
  "kubectl.kubernetes.io/last-applied-configuration",
  "batch.kubernetes.io/job-tracking",
  "muster.dev/submitted",
  "muster.dev/stopped",
  "muster.dev/preempted",
];

/** Whether a manifest was written for Kubernetes, and not for Muster. */
export function isForeign(manifest: unknown): boolean {
  return isForeignVersion(textAt(manifest, ["apiVersion"]));
}

/** A typo in Muster's own version is not foreign, so that it is refused as a typo. */
export function isForeignVersion(apiVersion: unknown): boolean {
  return typeof apiVersion === "string" && /^(v1$|(?!muster)[\w.-]+\/)/i.test(apiVersion);
}

export function isBookkeeping(annotation: string): boolean {
  return BOOKKEEPING.includes(annotation);
}

/** Reads past all that says what an object is, or what became of it, and gives its metadata. */
export function readEnvelope(object: ManifestField): ManifestField {
  for (const key of ["apiVersion", "kind", "status"]) object.at(key).take();
  const metadata = object.at("metadata");
  for (const key of SET_BY_SERVER) metadata.at(key).take();
  for (const annotation of metadata.at("annotations").fields()) if (isBookkeeping(annotation.key)) annotation.take();
  return metadata;
}

export function unlessEmpty<Value extends object>(value: Value): Value | undefined {
  return Object.values(value).some((part) => part !== undefined) ? value : undefined;
}
