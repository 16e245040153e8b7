import type { AnyObject, Kind } from "../../../kube/index.ts";
import type { DeclaredKind, DeclaredManifest, DeclaredObject, DeclaredStatus } from "../../declared.ts";
import type { ObjectCache } from "../objects/object-cache.ts";
import type { KubernetesOptions } from "../options.ts";

export type StatusFields = Readonly<Record<string, unknown>>;

/**
 * Adapts one kind of Kubernetes object that declares work or a queue: it reads the object, and works out its status.
 */
export interface KindAdapter {
  readonly becomes: DeclaredKind;
  /** The kind's API versions, the preferred one first. */
  readonly versions: readonly [Kind, ...Kind[]];
  /**
   * True for work, which is marked as this installation's before it is made, so that no other installation makes it
   * too.
   */
  readonly isWork?: boolean;
  /** True if the meaning of one object depends on the others of its kind. */
  readonly isInterdependent?: boolean;
  /** Throws a MusterError for an invalid object, and returns undefined for one that declares nothing. */
  read(object: AnyObject, context: AdapterContext): ParsedDeclaration | undefined;
  /** Returns the status fields that Muster maintains. A field that is undefined is removed. */
  status(object: AnyObject, standing: DeclaredStatus, context: AdapterContext): StatusFields;
}

export interface ParsedDeclaration {
  readonly manifest: DeclaredManifest;
  readonly parents?: DeclaredObject["parents"];
  /** The parts of the object that have no effect. */
  readonly warnings?: readonly string[];
}

export interface AdapterContext {
  readonly options: KubernetesOptions;
  readonly groups: Pick<ObjectCache, "phasesIn">;
  /** Finds another object of the same cluster-scoped kind. */
  other(name: string): AnyObject | undefined;
}

export function statusOf(object: AnyObject): StatusFields {
  return Object(object.status);
}

export function resourceOf({ versions: [{ plural, apiVersion }] }: KindAdapter): string {
  return `${plural}.${apiVersion.split("/")[0]}`;
}
