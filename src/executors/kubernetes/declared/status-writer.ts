import { createHash } from "node:crypto";
import { isMapping } from "../../../formats/tree.ts";
import { type AnyObject, hasStatus, type Kind } from "../../../kube/index.ts";
import { messageOf } from "../../../model/errors.ts";
import { sleep, systemClock } from "../../../runtime/clock.ts";
import type { Controller } from "../../../runtime/controller.ts";
import type { DeclarationRefusal } from "../../declared.ts";
import { controllerIn } from "../background.ts";
import type { ClusterSession } from "../session.ts";
import { patchStatus } from "../status-patch.ts";
import { warnAbout } from "../warnings.ts";
import { type StatusFields, statusOf } from "./kind-adapter.ts";

/** What an object should show, given the version of it that was last seen. */
export interface StatusUpdate {
  readonly kind: Kind;
  readonly object: AnyObject;
  readonly status: StatusFields;
  /** Each warning becomes an Event, once. */
  readonly warnings: readonly DeclarationRefusal[];
}

/**
 * Writes to objects in the background, so that binds go first. Of several updates to one object, only the last is
 * written.
 */
export class StatusWriter {
  readonly #controller: Controller<string>;
  /** For each object, the tags of the Events that still apply. */
  readonly #announced = new Map<string, ReadonlySet<string>>();
  readonly #lacking = new Set<string>();

  constructor(
    private readonly session: ClusterSession,
    private readonly pace: { readonly workers: number; readonly restMs: number },
    private readonly updateFor: (id: string) => StatusUpdate | undefined,
  ) {
    this.#controller = controllerIn(session, {
      workers: pace.workers,
      backoff: { firstMs: 100, longestMs: 60_000 },
      reconcile: (id) => this.#write(id),
      onError: (id, error) => this.#logFailure(id, error),
    });
  }

  add(id: string): void {
    this.#controller.add(id);
  }

  forget(id: string): void {
    this.#announced.delete(id);
  }

  async #write(id: string): Promise<void> {
    const update = this.updateFor(id);
    if (!update) return;
    // Either write may be forbidden while the other is not.
    const results = await Promise.allSettled([this.#patch(update), this.#announce(update)]);
    await sleep(systemClock, this.pace.restMs, this.session.signal);
    for (const result of results) if (result.status === "rejected") throw result.reason;
  }

  /** Fails with 409 if the object has changed since it was seen, as the patch may then be wrong. */
  async #patch({ kind, object, status }: StatusUpdate): Promise<void> {
    const before = statusOf(object);
    const kept = Object.fromEntries(Object.keys(status).map((field) => [field, before[field]]));
    const changes = mergePatch(kept, status);
    if (changes === undefined) return;
    const patch = { metadata: { resourceVersion: object.metadata.resourceVersion }, status: changes };
    await patchStatus(this.session, kind, object.metadata, patch);
  }

  async #announce({ kind: { apiVersion, kind }, object, warnings }: StatusUpdate): Promise<void> {
    const { uid } = object.metadata;
    const current = new Set<string>();
    for (const warning of warnings) {
      // The tag is the same after a restart, so that nothing is said twice. A generation may rise with each status that
      // is written.
      const tag = createHash("sha256")
        .update(JSON.stringify([object.spec, warning.message]))
        .digest("hex")
        .slice(0, 16);
      current.add(tag);
      if (this.#announced.get(uid)?.has(tag)) continue;
      await warnAbout(this.session, { ...object.metadata, apiVersion, kind }, { ...warning, tag }).catch(
        (error: unknown) => {
          if (!hasStatus(error, 409)) throw error;
        },
      );
    }
    if (current.size > 0) this.#announced.set(uid, current);
    else this.forget(uid);
  }

  #logFailure(id: string, error: unknown): void {
    if (hasStatus(error, 404, 409)) return;
    if (hasStatus(error, 403)) {
      const resource = error.details.kind ?? "";
      if (this.#lacking.has(resource)) return;
      this.#lacking.add(resource);
    }
    this.session.log.warn({ id, cause: messageOf(error) }, "cannot write to an object");
  }
}

/** Returns the RFC 7386 patch that turns one JSON value into another, or undefined if they are the same. */
function mergePatch(before: unknown, after: unknown): unknown {
  if (after === undefined) return before === undefined ? undefined : null;
  if (Array.isArray(before) && Array.isArray(after)) {
    const isSame =
      before.length === after.length && after.every((each, at) => mergePatch(before[at], each) === undefined);
    return isSame ? undefined : after;
  }
  if (!isMapping(before) || !isMapping(after)) return before === after ? undefined : after;
  const changes = Object.keys({ ...before, ...after })
    .map((key) => [key, mergePatch(before[key], after[key])])
    .filter(([, change]) => change !== undefined);
  return changes.length > 0 ? Object.fromEntries(changes) : undefined;
}
