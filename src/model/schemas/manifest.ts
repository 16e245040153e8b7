import { z } from "zod";
import { type ClusterManifest, clusterManifest, type ValidCluster } from "./cluster.ts";
import { apiVersion } from "./fields.ts";
import { type JobManifest, jobManifest, type ValidJob } from "./job.ts";
import { type QueueManifest, queueManifest, type ValidQueue } from "./queue.ts";
import { validate } from "./validate.ts";

export type Manifest = JobManifest | QueueManifest | ClusterManifest;
export type ValidManifest = ValidJob | ValidQueue | ValidCluster;

const SCHEMAS = { Job: jobManifest, Queue: queueManifest, Cluster: clusterManifest };
const header = z.object({ apiVersion, kind: z.enum(["Job", "Queue", "Cluster"]) });
const HEADERS = {
  Job: header.extend({ kind: jobManifest.shape.kind }),
  Queue: header.extend({ kind: queueManifest.shape.kind }),
  Cluster: header.extend({ kind: clusterManifest.shape.kind }),
};

/** Checks a manifest of any kind, or of the one given. The header goes first: under a wrong one, the rest is noise. */
export function validateManifest<Kind extends keyof typeof SCHEMAS>(
  value: unknown,
  only?: Kind,
): Extract<ValidManifest, { kind: Kind }> {
  const expected: z.ZodType<{ kind: keyof typeof SCHEMAS }> = only === undefined ? header : HEADERS[only];
  const { kind } = validate(expected, value);
  return validate(SCHEMAS[kind], value) as Extract<ValidManifest, { kind: Kind }>;
}
