import { errorAt, formatPath, type Path } from "../errors.ts";
import { footprintOf, isContainer, isDeeperThan } from "../footprint.ts";
import { LIMITS } from "../limits.ts";

/** A sweep's values and a swarm's items have limits of their own. */
const LONG_LISTS = { eachLine: undefined, eachRow: undefined, items: undefined };

/** Refuses a manifest, Muster's or another system's, that is too large. It goes first, since it bounds all other checks. */
export function checkManifestSize(manifest: unknown): void {
  if (!isContainer(manifest)) return;
  const spec = isContainer(manifest.spec) ? { ...manifest.spec, ...LONG_LISTS } : manifest.spec;
  const counted = { ...manifest, spec, status: undefined };
  if (isDeeperThan(counted, LIMITS.yamlDepth + 2)) {
    throw errorAt("Invalid", [], `nesting may be at most ${LIMITS.yamlDepth} deep`);
  }
  if (footprintOf(counted, LIMITS.manifestBytes) <= LIMITS.manifestBytes) return;
  const path = pathToBulk(counted);
  const where = path.length > 0 ? `, and most of this one is in ${formatPath(path).slice(0, 200)}` : "";
  const limit = `a manifest may be at most ${LIMITS.manifestBytes >> 20} MiB`;
  throw errorAt("Invalid", path, `${limit}${where}; put data in files, and pass their names`);
}

/** Leads to the innermost part that holds over half of the value. */
function pathToBulk(value: unknown, half = footprintOf(value) / 2): Path {
  if (!isContainer(value)) return [];
  const steps = Array.isArray(value) ? value.keys() : Object.keys(value);
  for (const step of steps) if (footprintOf(value[step], half) > half) return [step, ...pathToBulk(value[step], half)];
  return [];
}
