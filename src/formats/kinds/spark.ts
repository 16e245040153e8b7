import { numberAt, valueAt } from "../tree.ts";

/** Spark starts with this many executors if nothing says otherwise. */
const DEFAULT_EXECUTORS = 2;

/** How many executors a SparkApplication starts with. Each field of the object wins over the setting that it writes. */
export function initialExecutors(application: unknown): number {
  const setting = (key: string): unknown => valueAt(application, ["spec", "sparkConf", `spark.${key}`]);
  const count = (part: string, key: string): number | undefined => {
    const written = numberAt(application, ["spec", part, key]) ?? Number(setting(`${part}.${key}`));
    return Number.isInteger(written) && written >= 0 ? written : undefined;
  };
  const instances = count("executor", "instances");
  const isDynamic =
    valueAt(application, ["spec", "dynamicAllocation", "enabled"]) === true ||
    `${setting("dynamicAllocation.enabled")}`.toLowerCase() === "true";
  if (!isDynamic) return instances ?? DEFAULT_EXECUTORS;
  return Math.max(
    instances ?? 0,
    ...["initialExecutors", "minExecutors"].map((key) => count("dynamicAllocation", key) ?? 0),
  );
}
