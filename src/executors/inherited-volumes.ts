import type { GroupSpec } from "./contract.ts";

/** For a job that goes on with volumes, one of which has been removed. An empty one in its place would lose work in silence. */
export function whyGone(
  { volumes = [], volumesOf }: GroupSpec,
  exists: (name: string, jobId: string) => boolean,
): string | undefined {
  const gone = volumesOf && volumes.find(({ name }) => name !== undefined && !exists(name, volumesOf));
  return gone
    ? `the volume ${gone.name} of job ${volumesOf} is gone; to run on new ones, use retry --from-scratch`
    : undefined;
}
