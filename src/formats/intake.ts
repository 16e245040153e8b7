import { mapAll, within } from "../model/errors.ts";
import { validateManifest } from "../model/schemas/manifest.ts";
import { type ConvertOptions, type Converts, convertManifests } from "./foreign/convert.ts";
import { checkJob } from "./jobs/convert.ts";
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
        return within([at], () => (isJob ? checkJob(value) : validateManifest(value)));
      });
    } catch (error) {
      onFault(withPlaces(error, ([at, ...path]) => converted.manifests[Number(at)]?.locate(path)));
    }
    return converted;
  });
}
