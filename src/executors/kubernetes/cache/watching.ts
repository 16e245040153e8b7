import { isDeepStrictEqual } from "node:util";
import { Informer, type InformerOptions, type Kind, type KubeObject, type ObjectMeta } from "../../../kube/index.ts";
import type { ClusterSession } from "../session.ts";

export type Handlers<T extends KubeObject, View> = Omit<InformerOptions<T, View>, "logger">;

/** Starts an informer that the executor cannot do without. It stops when the client is closed. */
export function inform<T extends KubeObject, View>(
  { client, log, report }: ClusterSession,
  kind: Kind<T>,
  options: Handlers<T, View>,
): Informer<T, View> {
  return new Informer(client, kind, {
    ...options,
    logger: log,
    healthChanged: (health) => {
      if (health.state !== "unreachable") return;
      report({ type: "unreachable", message: `cannot watch ${kind.plural}: ${health.cause.message}` });
    },
  });
}

/** Makes handlers that keep a part of each object, and call `changed` only when that part differs. */
export function keeping<T extends KubeObject>(
  project: (object: T) => T,
  changed: (object: T, isGone: boolean, before?: T) => void,
): Handlers<T, T> {
  return {
    project,
    created: (object) => changed(object, false),
    updated: (object, before) => {
      if (!isDeepStrictEqual(object, before)) changed(object, false, before);
    },
    deleted: (object) => changed(object, true),
  };
}

/** Keeps the metadata that needs depend on. The version is dropped, so that an irrelevant change compares as equal. */
export function keepOfMeta(metadata: ObjectMeta, annotations: readonly string[] = []): ObjectMeta {
  const { name, namespace, uid, creationTimestamp, deletionTimestamp, labels, ownerReferences } = metadata;
  const used = Object.entries(metadata.annotations ?? {}).filter(([key]) => annotations.includes(key));
  const kept = { name, namespace, uid, creationTimestamp, deletionTimestamp, labels, ownerReferences };
  return { ...kept, annotations: Object.fromEntries(used), resourceVersion: "" };
}
