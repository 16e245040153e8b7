import { errorAt, formatPath, MusterError, type Path } from "../errors.ts";
import { footprintOf, isContainer, isDeeperThan } from "../footprint.ts";
import { LIMITS } from "../limits.ts";

/** A sweep's values and a swarm's items have limits of their own. */
const LONG_LISTS = { eachLine: undefined, eachRow: undefined, items: undefined };

const START_ENTRIES = 1000;

/** Refuses a manifest, Muster's or another system's, that is too large. It goes first, since it bounds all other checks. */
export function checkManifestSize(manifest: unknown): void {
  if (!isContainer(manifest)) return;
  const spec = isContainer(manifest.spec) ? { ...manifest.spec, ...LONG_LISTS } : manifest.spec;
  checkWholeSize({ ...manifest, spec, status: undefined });
}

/** The same with its long lists counted, for a manifest that is checked on the thread that schedules. */
export function checkWholeSize(counted: object): void {
  if (isDeeperThan(counted, LIMITS.yamlDepth + 2)) {
    throw errorAt("Invalid", [], `nesting may be at most ${LIMITS.yamlDepth} deep`);
  }
  if (footprintOf(counted, LIMITS.manifestBytes) <= LIMITS.manifestBytes) return;
  const path = pathToBulk(counted);
  const where = path.length > 0 ? `, and most of this one is in ${formatPath(path).slice(0, 200)}` : "";
  const limit = `a manifest may be at most ${LIMITS.manifestBytes >> 20} MiB`;
  throw errorAt("Invalid", path, `${limit}${where}; put data in files, and pass their names`);
}

/**
 * Throws if the start of a long list has all the faults that an answer names. One mistake is often made in each of a
 * million rows, and finding them all would take gigabytes.
 */
export function checkStartsOfLists(manifest: unknown, check: (manifest: unknown) => unknown): void {
  const { spec } = Object(manifest);
  const { eachLine, eachRow, items } = Object(spec);
  const { rows } = Object(eachRow);
  const isLong = (list: unknown): list is unknown[] => Array.isArray(list) && list.length > START_ENTRIES;
  const startsOf = (lists: object): object =>
    Object.fromEntries(
      Object.entries(lists).flatMap(([key, list]) => (isLong(list) ? [[key, list.slice(0, START_ENTRIES)]] : [])),
    );
  if (![eachLine, eachRow, items, rows].some(isLong)) return;
  const table = isLong(rows) && { eachRow: { ...eachRow, ...startsOf({ rows }) } };
  try {
    check({ ...Object(manifest), spec: { ...spec, ...startsOf({ eachLine, eachRow, items }), ...table } });
  } catch (error) {
    // A few faults may come of the cut itself, as when the rows no longer match the replicas.
    if (!(error instanceof MusterError) || error.issues.length >= LIMITS.faults) throw error;
  }
}

/** Leads to the innermost part that holds over half of the value. */
function pathToBulk(value: unknown, half = footprintOf(value) / 2): Path {
  if (!isContainer(value)) return [];
  const steps = Array.isArray(value) ? value.keys() : Object.keys(value);
  for (const step of steps) if (footprintOf(value[step], half) > half) return [step, ...pathToBulk(value[step], half)];
  return [];
}
