import type { GroupStatus, ObservedObject, Owner, OwningJob, PodGroup } from "../../../../executors/pods.ts";

/** The owners and PodGroups of a job's pods. Most jobs have none. */
export class JobObjects {
  /** The objects, by UID. One that is deleted stays as it last was. */
  readonly seen = new Map<string, ObservedObject>();
  readonly gone = new Set<string>();
  /** What each PodGroup was last told. */
  readonly shown = new Map<string, GroupStatus>();

  get owners(): Owner[] {
    return [...this.seen.values()].filter((object) => object.type === "owner");
  }

  /** The owners that may still make pods. */
  get activeOwners(): Owner[] {
    return this.owners.filter(({ ref, isDormant }) => !isDormant && !this.gone.has(ref.uid));
  }

  /** The active owners, and suspended ones that still have the mark of being stopped for an earlier job. */
  get resumableOwners(): Owner[] {
    return this.owners.filter(
      ({ ref, isDormant, state }) => (!isDormant || state === "suspended") && !this.gone.has(ref.uid),
    );
  }

  /** A PodGroup knows the queue, and its owner the name. */
  get owningJob(): OwningJob | undefined {
    const [owner, group] = [this.owners[0]?.owningJob, this.groups[0]?.owningJob];
    return owner && group ? { ...group, name: owner.name, kind: owner.kind, ownerId: owner.ownerId } : (owner ?? group);
  }

  get groups(): PodGroup[] {
    return [...this.seen.values()]
      .filter((object) => object.type === "group")
      .filter(({ ref }) => !this.gone.has(ref.uid));
  }
}
