import { mapAll, within } from "../model/errors.ts";
import type { DescribedKind } from "../model/schemas/job-kind.ts";
import { validateManifest } from "../model/schemas/manifest.ts";
import { type ConvertOptions, type Converts, convertManifests } from "./foreign/convert.ts";
import { checkJob } from "./jobs/convert.ts";
import { withDescribed } from "./kinds/index.ts";
import { readManifests } from "./manifests.ts";
import { gatherFaults, type Source, withPlaces } from "./source.ts";
import { textAt } from "./tree.ts";

/**
 * The manifests in some files, as Muster's own. Their fields are the server's to check. But if a file has a fault
 * nothing is sent, so then the fields are checked here, and one call still names all that is wrong.
 */
export function takeManifests(sources: readonly Source[], options: ConvertOptions = {}): Converts {
  return gatherFaults(sources, (onFault, hasFaults) => {
    const converted = convertManifests(readManifests(sources, onFault), options, onFault);
    if (!hasFaults()) return converted;
    try {
      mapAll(converted.manifests, ({ value }, at) => {
        const isJob = options.onlyJobs || (textAt(value, ["kind"]) ?? "Job") === "Job";
        return within([at], () => (isJob ? checkJob(value, options.kinds) : validateManifest(value)));
      });
    } catch (error) {
      onFault(withPlaces(error, ([at, ...path]) => converted.manifests[Number(at)]?.locate(path)));
    }
    return converted;
  });
}

/** Like `takeManifests`. If the files have a custom kind that is not built in, it asks which kinds an admin has described. */
export async function takeWithKinds(
  sources: readonly Source[],
  options: ConvertOptions = {},
  ask?: () => Promise<readonly DescribedKind[] | undefined>,
): Promise<Converts> {
  let hasCustomKind = false;
  const onCustomKind = (): void => {
    hasCustomKind = ask !== undefined;
  };
  try {
    const converted = takeManifests(sources, { ...options, onCustomKind });
    if (!hasCustomKind) return converted;
  } catch (error) {
    if (!hasCustomKind) throw error;
  }
  return takeManifests(sources, { ...options, kinds: withDescribed((await ask?.()) ?? []) });
}
