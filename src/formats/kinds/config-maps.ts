import type { Path } from "../../model/errors.ts";

/** Matches the end of a path that names a ConfigMap, with `*` for a place in a list. The last two forms are Spark's. */
const NAMES_ONE = /\.(configMap(Ref|KeyRef)?\.name|configMaps\.\*\.name|(spark|hadoop)ConfigMap)$/;

/** Where an object names a ConfigMap. Operators keep parts of pods in many places, so all are searched. */
export function configMapsNamedBy(value: unknown, path: Path = []): Path[] {
  if (typeof value === "string") {
    const end = path.slice(-3).map((step) => (typeof step === "number" ? "*" : step));
    return NAMES_ONE.test(`.${end.join(".")}`) ? [path] : [];
  }
  const parts = Array.isArray(value) ? [...value.entries()] : Object.entries(value ?? {});
  return parts.flatMap(([key, part]) => configMapsNamedBy(part, [...path, key]));
}
