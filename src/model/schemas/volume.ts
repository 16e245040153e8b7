import { z } from "zod";
import { LIMITS } from "../limits.ts";
import { crossCheck, mappingsIn } from "./cross-check.ts";
import * as field from "./fields.ts";

export const mountPath = field.patterned(/^\/[^\0:]+$/, 4096, 'write an absolute path other than "/", with no ":"');

const volume = z.strictObject({
  name: field.dnsLabel(LIMITS.groupNameLength).optional().describe("Of one that is made for the job"),
  size: field.size.optional(),
  storageClass: field.objectName.optional().describe("Default: the cluster's"),
  accessMode: z
    .enum(["ReadWriteOnce", "ReadWriteMany"])
    .optional()
    .describe("Default: ReadWriteMany if the job has several tasks"),
  claim: field.objectName.optional().describe("One that exists already. It is never deleted"),
  mountPath,
  readOnly: z.boolean().optional(),
});

type Volume = z.output<typeof volume>;

export const volumes = z
  .array(volume)
  .max(LIMITS.volumes)
  .check(
    crossCheck((all, { refuse, hasSlipFor }) => {
      const earlier: Volume[] = [];
      for (const [each, at] of mappingsIn(all).slice(0, LIMITS.volumes)) {
        const fault = faultOf(each, earlier);
        if (fault && !hasSlipFor([at], [fault[0], "claim"])) refuse([at, fault[0]], fault[1]);
        earlier.push(each);
      }
    }),
  );

function faultOf(each: Volume, earlier: readonly Volume[]): [keyof Volume, string] | undefined {
  for (const key of ["name", "size", "storageClass", "accessMode"] as const) {
    if (each.claim !== undefined && each[key] !== undefined) return [key, "is for a new volume, and this is a claim"];
  }
  for (const key of ["name", "size"] as const) {
    if (each.claim === undefined && each[key] === undefined) return [key, 'is required, unless there is a "claim"'];
  }
  for (const key of ["name", "mountPath"] as const) {
    if (each[key] !== undefined && earlier.some((other) => other[key] === each[key])) return [key, "is used twice"];
  }
  return undefined;
}

/** The variable in which a task finds the path of a volume that was made for its job. */
export function volumeVariable(name: string): string {
  return `MUSTER_VOLUME_${name.toUpperCase().replaceAll("-", "_")}`;
}

/** What a pod calls the job's volume at that position, if it is a claim and so has no name of its own. */
export function claimVolumeName(at: number): string {
  return `muster-claim-${at}`;
}

/** The names of the volumes that are made for a job, as opposed to claims that exist. */
export function madeVolumes({ volumes = [] }: { readonly volumes?: readonly Volume[] }): string[] {
  return volumes.flatMap(({ name }) => name ?? []);
}
