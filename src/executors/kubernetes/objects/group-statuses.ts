import { isDeepStrictEqual } from "node:util";
import { messageOf } from "../../../model/errors.ts";
import { sleep, systemClock } from "../../../runtime/clock.ts";
import type { Controller } from "../../../runtime/controller.ts";
import type { GroupStatus } from "../../pods.ts";
import { controllerIn } from "../background.ts";
import { POD_GROUPS, statusFor } from "../dialects/pod-group.ts";
import type { ClusterSession } from "../session.ts";
import { patchStatus } from "../status-patch.ts";
import type { ObjectCache } from "./object-cache.ts";

/** A group's counts change with each of its pods, and the changes within this time share one write. */
const REST_MS = 100;

/** Writes PodGroups' status. It keeps only the latest status for each group. */
export class GroupStatuses {
  readonly #wanted = new Map<string, GroupStatus>();
  readonly #writer: Controller<string>;

  constructor(
    private readonly session: ClusterSession,
    private readonly cache: ObjectCache,
  ) {
    this.#writer = controllerIn(session, {
      workers: 8,
      backoff: { firstMs: 500, longestMs: 60_000 },
      reconcile: (id) => this.#write(id),
      onError: (id, error) => session.log.warn({ id, cause: messageOf(error) }, "cannot write a PodGroup's status"),
    });
  }

  show(id: string, status: GroupStatus): void {
    this.#wanted.set(id, status);
    this.#writer.add(id);
  }

  async #write(id: string): Promise<void> {
    const [wanted, group] = [this.#wanted.get(id), this.cache.get(id)];
    if (wanted && group?.type === "group") {
      const kind = { ...POD_GROUPS[group.dialect], apiVersion: group.ref.apiVersion };
      const status = statusFor(group, wanted, new Date().toISOString());
      if (status) await patchStatus(this.session, kind, group.ref, { status });
      await sleep(systemClock, REST_MS, this.session.signal);
    }
    if (isDeepStrictEqual(this.#wanted.get(id), wanted)) this.#wanted.delete(id);
  }
}
