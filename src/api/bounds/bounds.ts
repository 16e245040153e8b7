// What a route may be sent, and what it may answer. docs/api.md states these, and a test holds it to them.
import { FILE_LIMITS } from "../../model/files.ts";
import { LIMITS } from "../../model/limits.ts";

const KIB = 1024;
const MIB = 1024 * KIB;

declare module "fastify" {
  interface FastifyContextConfig {
    /** A route that has none cannot be registered. */
    bounds?: Bounds;
  }
}

export interface Bounds {
  /** The largest JSON body. An archive is read as it arrives, and has the limits of files. */
  readonly bodyBytes: number;
  readonly bodyValues: number;
  /** The body is left as bytes, for the handler to give to the checker, since reading it may take long. */
  readonly isForChecker?: boolean;
  /** A request may last any time, so it counts among its user's streams. */
  readonly isStream?: boolean;
  readonly isDownload?: boolean;
}

/** A body of this size is parsed and checked within milliseconds, however wrong it is. */
export const SMALL: Bounds = { bodyBytes: 64 * KIB, bodyValues: 1_000 };
export const STREAM: Bounds = { ...SMALL, isStream: true };
export const DOWNLOAD: Bounds = { ...STREAM, isDownload: true };
/** For a body with one long list, such as the jobs to wait for. */
export const MEDIUM: Bounds = { bodyBytes: 2 * MIB, bodyValues: 50_000, isForChecker: true };
export const LARGE: Bounds = { bodyBytes: LIMITS.bodyBytes, bodyValues: LIMITS.bodyValues, isForChecker: true };
export const LISTING: Bounds = { ...LARGE, bodyBytes: FILE_LIMITS.listingBytes, isStream: true };
/** The Kubernetes API server takes objects of up to 3 MiB, and a review may have the old one and the new. */
export const REVIEW: Bounds = { bodyBytes: 8 * MIB, bodyValues: 200_000 };

/** The largest JSON answer to a read. */
export const ANSWER_BYTES = 64 * MIB;
/** The request's line and its headers. */
export const HEAD_BYTES = 16 * KIB;
/** The time for a body to arrive, and for an answer to be read, on a route that is no stream. */
export const TRANSFER_MS = 5 * 60_000;

/** How much may be under way at once, for each user and for all. A request waits for its share. */
export const AT_ONCE = {
  /** Reads are counted apart from changes, so that slow ones never keep their user from cancelling a job. */
  reads: { each: 8 },
  changes: { each: 32 },
  /** The reads whose answers are being made, which is when those are on the heap. */
  answering: { each: 8, all: 32 },
  /** A download of stored files holds their listing, and a few chunks. */
  downloads: { each: 2 },
  /** The bytes of bodies that are more than small. They are not on the heap. */
  bodyBytes: { each: 32 * MIB, all: 256 * MIB },
  /** The footprints of the bodies that have been checked, and are being acted on. */
  checkedBytes: { each: 32 * MIB, all: 128 * MIB },
} as const;

/** The requests that one user may have waiting for their share. */
export const MOST_WAITING = 2_000;

/** What the checker may spend on one body. */
export const CHECK = { timeMs: 30_000, heapMib: 512 } as const;
