// Works out the resources that an object's pods will request.
import { UNIT } from "../../model/quantity.ts";
import { addTo } from "../../model/resources.ts";
import { quote } from "../../model/wording.ts";
import { amountIn, amountsIn, GPU_RESOURCE, largest, written } from "../foreign/amounts.ts";
import type { ManifestField } from "../foreign/field.ts";

type Sum = Map<string, bigint>;

const MEBIBYTE = UNIT << 20n;
const LEAST_SPARK_OVERHEAD = 384n * MEBIBYTE;

/** A pod that requests no cpu gets none, where a group would get one. */
export function asResources(amounts: Sum): Record<string, string> {
  return { cpu: "0", ...written(amounts) };
}

/** A limit with no request is the request too. */
export function requestsOf(holder: ManifestField): Sum {
  return new Map(["limits", "requests"].flatMap((key) => [...amountsIn(holder.at("resources", key))]));
}

export function containersOf(podSpec: ManifestField): [ManifestField, ...ManifestField[]] {
  const [first, ...others] = podSpec.at("containers").items();
  if (!first) throw podSpec.at("containers").fault("is required");
  return [first, ...others];
}

export function podRequests(podSpec: ManifestField): Sum {
  const running: Sum = new Map();
  let starting: Sum = new Map();
  for (const container of podSpec.at("initContainers").items()) {
    const requests = requestsOf(container);
    if (container.at("restartPolicy").value === "Always") {
      addTo(running, requests);
    } else {
      addTo(requests, running);
      starting = largest(starting, requests);
    }
  }
  for (const container of containersOf(podSpec)) addTo(running, requestsOf(container));
  const total = largest(running, starting, amountsIn(podSpec.at("resources", "requests")));
  addTo(total, amountsIn(podSpec.at("overhead")));
  return total;
}

/** Spark adds to the heap a tenth for the JVM, or two fifths for Python and R. */
export function sparkRequests(spec: ManifestField, role: ManifestField): Sum {
  const setting = (key: string): ManifestField =>
    role.at(key).isSet ? role.at(key) : spec.at("sparkConf", `spark.${role.key}.${key}`);
  const cores = role.at("coreRequest").isSet ? role.at("coreRequest") : setting("cores");
  const heap = javaSize(setting("memory")) ?? 1024n * MEBIBYTE;
  const factor = spec.at("memoryOverheadFactor");
  const thousandths = factor.isSet ? amountIn(factor) : /^(Python|R)$/.test(`${spec.at("type").value}`) ? 400n : 100n;
  const share = ((heap * thousandths) / UNIT / MEBIBYTE) * MEBIBYTE;
  const overhead = javaSize(setting("memoryOverhead")) ?? (share > LEAST_SPARK_OVERHEAD ? share : LEAST_SPARK_OVERHEAD);
  const total: Sum = new Map([
    ["cpu", cores.isSet ? amountIn(cores) : UNIT],
    ["memory", heap + overhead],
  ]);
  const gpu = role.at("gpu", "name").text();
  if (gpu) total.set(gpu === GPU_RESOURCE ? "gpu" : gpu, amountIn(role.at("gpu", "quantity")));
  for (const sidecar of role.at("sidecars").items()) addTo(total, requestsOf(sidecar));
  return total;
}

/** How many executors a Spark application starts with. */
export function sparkExecutors(spec: ManifestField): number {
  const conf = Number(spec.at("sparkConf", "spark.executor.instances").text()) || undefined;
  const requested = spec.at("executor", "instances").count() ?? conf;
  const dynamic = spec.at("dynamicAllocation");
  if (!dynamic.at("enabled").flag()) return requested ?? 1;
  return Math.max(requested ?? 0, ...["initialExecutors", "minExecutors"].map((key) => dynamic.at(key).count() ?? 0));
}

/** In Java's notation `512m` is mebibytes, and so is a bare number here. */
function javaSize(field: ManifestField): bigint | undefined {
  const text = field.text();
  if (text === undefined) return undefined;
  const [, digits, unit = "m"] = /^(\d{1,15})(?:([kmgtp])[bi]?)?$/i.exec(text.trim()) ?? [];
  if (digits === undefined) throw field.fault(`${quote(text)} is not a size as Spark writes it, such as 512m or 4g`);
  return (BigInt(digits) * UNIT) << BigInt(10 * ("kmgtp".indexOf(unit.toLowerCase()) + 1));
}
