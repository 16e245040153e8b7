import type { AnyObject, Kind } from "../../../kube/index.ts";
import type { DeclaredKind, DeclaredManifest, DeclaredObject, Standing } from "../../declared.ts";
import type { ObjectCache } from "../objects/object-cache.ts";
import type { KubernetesOptions } from "../options.ts";

export type StatusFields = Readonly<Record<string, unknown>>;

/** One kind of Kubernetes object that declares something: how it is read, and how it is answered. */
export interface KindAdapter {
  readonly becomes: DeclaredKind;
  /** Best first. */
  readonly versions: readonly [Kind, ...Kind[]];
  /** It is work, so it is marked as this installation's first, and no other makes it too. */
  readonly isWork?: boolean;
  /** What one means depends on the others of its kind. */
  readonly isInterdependent?: boolean;
  /** Throws a MusterError if it is at fault. Undefined if it asks for nothing. */
  read(object: AnyObject, context: AdapterContext): ParsedDeclaration | undefined;
  /** The fields of its status that Muster keeps. One that is undefined is removed. */
  status(object: AnyObject, standing: Standing, context: AdapterContext): StatusFields;
}

export interface ParsedDeclaration {
  readonly manifest: DeclaredManifest;
  readonly parents?: DeclaredObject["parents"];
  /** What it says that has no effect. */
  readonly warnings?: readonly string[];
}

export interface AdapterContext {
  readonly options: KubernetesOptions;
  readonly groups: Pick<ObjectCache, "phasesIn">;
  /** Another object of the same cluster-scoped kind. */
  other(name: string): AnyObject | undefined;
}

export function statusOf(object: AnyObject): StatusFields {
  return Object(object.status);
}

export function resourceOf({ versions: [{ plural, apiVersion }] }: KindAdapter): string {
  return `${plural}.${apiVersion.split("/")[0]}`;
}
