import type { GroupSpec } from "./contract.ts";

/**
 * Names a volume that a retry should reuse and that has been removed. An empty volume in its place would silently lose
 * work.
 */
export function whyGone(
  { volumes = [], volumesOf }: GroupSpec,
  exists: (name: string, jobId: string) => boolean,
): string | undefined {
  const gone = volumesOf && volumes.find(({ name }) => name !== undefined && !exists(name, volumesOf));
  return gone
    ? `the volume ${gone.name} of job ${volumesOf} is gone; to run on new ones, use retry --from-scratch`
    : undefined;
}
