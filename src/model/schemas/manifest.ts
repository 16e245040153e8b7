import { z } from "zod";
import { errorAt, type Path } from "../errors.ts";
import { type ClusterManifest, clusterManifest, type ValidCluster } from "./cluster.ts";
import {
  type DatasetManifest,
  datasetManifest,
  type GrantManifest,
  grantManifest,
  type ValidDataset,
  type ValidGrant,
} from "./dataset.ts";
import { apiVersion } from "./fields.ts";
import { type JobManifest, jobManifest, type ValidJob } from "./job.ts";
import { type LinkManifest, linkManifest, type ValidLink } from "./link.ts";
import { checkManifestSize, checkStartsOfLists } from "./manifest-size.ts";
import { type QueueManifest, queueManifest, type ValidQueue } from "./queue.ts";
import { type SwarmManifest, swarmManifest, type ValidSwarm } from "./swarm.ts";
import { validateTyped } from "./validate.ts";

export type Manifest =
  JobManifest | QueueManifest | ClusterManifest | SwarmManifest | LinkManifest | DatasetManifest | GrantManifest;
export type ValidManifest = ValidJob | ValidQueue | ValidCluster | ValidSwarm | ValidLink | ValidDataset | ValidGrant;

const SCHEMAS = {
  Job: jobManifest,
  Queue: queueManifest,
  Cluster: clusterManifest,
  Swarm: swarmManifest,
  Link: linkManifest,
  Dataset: datasetManifest,
  Grant: grantManifest,
};
const header = z.object({ apiVersion, kind: z.enum(["Job", "Queue", "Cluster", "Swarm", "Link", "Dataset", "Grant"]) });
const HEADERS = {
  Job: header.extend({ kind: jobManifest.shape.kind }),
  Queue: header.extend({ kind: queueManifest.shape.kind }),
  Cluster: header.extend({ kind: clusterManifest.shape.kind }),
  Swarm: header.extend({ kind: swarmManifest.shape.kind }),
  Link: header.extend({ kind: linkManifest.shape.kind }),
  Dataset: header.extend({ kind: datasetManifest.shape.kind }),
  Grant: header.extend({ kind: grantManifest.shape.kind }),
};

/** Checks a manifest of any kind, or of the one given. The header goes first: under a wrong one, the rest is noise. */
export function validateManifest<Kind extends keyof typeof SCHEMAS>(
  value: unknown,
  only?: Kind,
): Extract<ValidManifest, { kind: Kind }> {
  checkManifestSize(value);
  const expected: z.ZodType<{ kind: keyof typeof SCHEMAS }> = only === undefined ? header : HEADERS[only];
  const given: unknown = Object(value).kind;
  if (only === "Job" && typeof given === "string" && given !== only && Object.hasOwn(SCHEMAS, given)) {
    throw errorAt("Invalid", ["kind"], `kind: only a Job is submitted; a ${given} is made with "muster apply"`);
  }
  const { kind } = validateTyped(expected, value);
  // Only `checkJob` in formats can derive an object's groups, and those that a client wrote must never pass for them.
  if (kind === "Job" && (Object(value).spec?.object ?? undefined) !== undefined) {
    throw errorAt("Invalid", ["spec", "object"], "spec.object: is taken only by submit and apply");
  }
  checkStartsOfLists(value, (start) => validateTyped(SCHEMAS[kind], start));
  return validateTyped(SCHEMAS[kind], value) as Extract<ValidManifest, { kind: Kind }>;
}

/** A manifest, and where it stands in the request. */
export interface Item<Manifest> {
  readonly manifest: Manifest;
  readonly path: Path;
}
