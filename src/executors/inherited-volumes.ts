import type { GroupSpec } from "./contract.ts";

/** For a retry, one of whose volumes someone has removed by hand. An empty one in its place would lose work in silence. */
export function whyGone(
  { volumes = [], volumesOf }: GroupSpec,
  exists: (name: string, jobId: string) => boolean,
): string | undefined {
  const gone = volumesOf && volumes.find(({ name }) => name !== undefined && !exists(name, volumesOf));
  return gone
    ? `the volume ${gone.name} of job ${volumesOf} is gone; to run on new ones, use retry --from-scratch`
    : undefined;
}
