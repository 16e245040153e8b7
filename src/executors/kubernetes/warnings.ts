import { EVENTS, type ExactRef } from "../../kube/index.ts";
import type { ClusterSession } from "./session.ts";

export interface Warning {
  /** The end of the Event's name. A second Event with the same tag about the same object fails with 409. */
  readonly tag: string;
  readonly reason: string;
  readonly message: string;
}

const LONGEST_MESSAGE = 1024;

/** Writes an Event about an object. It yields to binds. */
export async function warnAbout(
  { client }: ClusterSession,
  { apiVersion, kind, namespace, name, uid }: ExactRef & { readonly apiVersion: string; readonly kind: string },
  { tag, reason, message }: Warning,
): Promise<void> {
  const now = new Date().toISOString();
  await client.create(
    EVENTS,
    {
      // Events about cluster-scoped objects go to the default namespace.
      metadata: { namespace: namespace ?? "default", name: `${uid}.${tag}` },
      involvedObject: { apiVersion, kind, namespace, name, uid },
      type: "Warning",
      reason,
      message: message.slice(0, LONGEST_MESSAGE),
      source: { component: "muster" },
      reportingComponent: "muster",
      count: 1,
      firstTimestamp: now,
      lastTimestamp: now,
    },
    { background: true },
  );
}
