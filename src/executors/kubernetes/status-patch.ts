import { hasStatus, type Kind, type Ref } from "../../kube/index.ts";
import type { ClusterSession } from "./session.ts";

/**
 * Patches an object's status, and yields to binds. Some CRDs have no subresource for the status, which is then a field
 * like any other.
 */
export async function patchStatus(
  { client }: ClusterSession,
  kind: Kind,
  ref: Ref,
  patch: { readonly metadata?: object; readonly status: unknown },
): Promise<void> {
  try {
    await client.patch(kind, ref, patch, { subresource: "status", background: true });
  } catch (error) {
    if (!hasStatus(error, 404)) throw error;
    await client.patch(kind, ref, patch, { background: true });
  }
}
