// Storage that claims with no volume may get. The meanings are those of Kubernetes.
import type { Labels, NodeTerm, Requirement } from "./matching.ts";

/** Where a volume can be reached: one term of each list must match. */
export type Reach = readonly (readonly NodeTerm[])[];

/** A volume that exists and is free, or room in which a driver can make volumes. */
export interface StorageOffer {
  readonly id: string;
  readonly storageClass: string;
  /** The size of the volume, or of the largest that can be made, in thousandths of a byte. */
  readonly size: bigint;
  readonly reach: Reach;
  readonly volume?: VolumeKind & { readonly name: string; readonly labels: Labels };
  /** The room for all new volumes together. */
  readonly room?: bigint;
}

interface VolumeKind {
  readonly accessModes: readonly string[];
  readonly volumeMode: string;
  readonly attributesClass?: string;
}

/** What a claim that waits for its first pod needs. It is plain JSON, as rules are. */
export interface WantedVolume extends VolumeKind {
  /** The pod's own name for the volume. */
  readonly name: string;
  readonly storageClass: string;
  /** In thousandths of a byte. */
  readonly size: string;
  readonly selector?: readonly Requirement[];
  /** Present if a volume can be made where none exists. With `needsRoom`, only where some is offered. */
  readonly provision?: { readonly reach: Reach; readonly needsRoom: boolean };
}

/** The volume that a task's claim is to have. With no offer, one is made wherever the task is. */
export interface VolumeUse {
  readonly wanted: WantedVolume;
  /** The claim, if other tasks may use it too. */
  readonly sharedAs?: string;
  readonly offer?: StorageOffer;
}
