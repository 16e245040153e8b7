// The claims that are made for a job's volumes.

import { CLAIMS, type Draft, type PersistentVolumeClaim } from "../../../kube/index.ts";
import { KeyedLock } from "../../../runtime/keyed-lock.ts";
import type { GroupSpec, Volume } from "../../contract.ts";
import { whyGone } from "../../inherited-volumes.ts";
import type { ClusterCache } from "../cache/cluster-cache.ts";
import { namesFor } from "../marks.ts";
import { createOrFind, waitUntil } from "../requests.ts";
import type { ClusterSession } from "../session.ts";
import { type ClaimNames, namespaceOf } from "./pod-draft.ts";

type ClaimDraft = Draft<PersistentVolumeClaim> & { metadata: { name: string } };
type NewVolume = Volume & { readonly name: string };

export class JobClaims {
  readonly #lock = new KeyedLock();

  constructor(
    private readonly session: ClusterSession,
    private readonly cache: ClusterCache,
  ) {}

  /** Returns the names of the group's claims that have been made. */
  existing(group: GroupSpec): ClaimNames {
    return new Map(
      newVolumesOf(group).flatMap((volume) => {
        const name = this.#existing(group, volume);
        return name === undefined ? [] : [[volume.name, name] as const];
      }),
    );
  }

  /**
   * Returns the name that each claim has or will have, and the drafts of those yet to be made, as admission will leave
   * them.
   */
  planned(group: GroupSpec): { names: ClaimNames; drafts: readonly ClaimDraft[] } {
    const names = new Map(this.existing(group));
    const drafts: ClaimDraft[] = [];
    for (const volume of newVolumesOf(group)) {
      if (names.has(volume.name)) continue;
      const isFree = (name: string): boolean => !this.cache.context.claim(namespaceOf(this.session, group), name);
      const name = candidates(group, volume).find(isFree) ?? volume.name;
      const storageClass = volume.storageClass ?? this.cache.volumes.defaultStorageClass();
      names.set(volume.name, name);
      drafts.push(this.#draft(group, { ...volume, storageClass }, name));
    }
    return { names, drafts };
  }

  /** Why a retry cannot go on with the claims of the job before it. */
  whyGone(group: GroupSpec): string | undefined {
    return whyGone(group, (name) => this.existing(group).has(name));
  }

  /** Makes the group's claims, and resolves once the cache shows them all. */
  async ensure(group: GroupSpec, deadlineMs: number): Promise<ClaimNames> {
    const volumes = newVolumesOf(group);
    if (volumes.length === 0) return new Map();
    // The lock is needed because an array's tasks all come at once.
    await this.#lock.run(makerOf(group), () => Promise.all(volumes.map((each) => this.#make(group, each, deadlineMs))));
    return this.existing(group);
  }

  async #make(group: GroupSpec, volume: NewVolume, deadlineMs: number): Promise<void> {
    const { session } = this;
    const exists = (): boolean => this.#existing(group, volume) !== undefined;
    const isOurs = (found: PersistentVolumeClaim): boolean => session.marks.jobOf(found.metadata) === makerOf(group);
    if (exists()) return;
    for (const name of candidates(group, volume)) {
      if (!(await createOrFind(session, CLAIMS, this.#draft(group, volume, name), isOurs, deadlineMs))) continue;
      if (await waitUntil(session, deadlineMs, exists)) return;
      throw new Error(`the claim ${name} was made, but the cluster does not show it`);
    }
    throw new Error(`others have taken every name for the claim of volume ${volume.name}`);
  }

  #existing(group: GroupSpec, volume: NewVolume): string | undefined {
    for (const name of namesFor(`${makerOf(group)}-${volume.name}`)) {
      const claim = this.cache.context.claim(namespaceOf(this.session, group), name);
      if (claim && this.session.marks.jobOf(claim.metadata) === makerOf(group)) return name;
    }
    return undefined;
  }

  #draft(group: GroupSpec, { size = "", storageClass, accessMode }: NewVolume, name: string): ClaimDraft {
    return {
      metadata: {
        name,
        namespace: namespaceOf(this.session, group),
        labels: this.session.marks.labels(makerOf(group)),
      },
      spec: {
        accessModes: [accessMode ?? (group.jobSize > 1 ? "ReadWriteMany" : "ReadWriteOnce")],
        resources: { requests: { storage: size } },
        storageClassName: storageClass,
      },
    };
  }
}

function makerOf({ jobId, volumesOf = jobId }: GroupSpec): string {
  return volumesOf;
}

function newVolumesOf({ volumes = [] }: GroupSpec): NewVolume[] {
  return volumes.filter((volume): volume is NewVolume => volume.name !== undefined);
}

function candidates(group: GroupSpec, volume: NewVolume): string[] {
  return [...namesFor(`${makerOf(group)}-${volume.name}`)];
}
