// What the pods of a SparkApplication will request. Spark works that out from its settings, as is done here.
import { UNIT } from "../../model/quantity.ts";
import { addTo } from "../../model/resources.ts";
import { quote } from "../../model/wording.ts";
import { amountIn, GPU_RESOURCE, largest } from "../foreign/amounts.ts";
import type { ManifestField } from "../foreign/field.ts";
import { requestsOf } from "./requests.ts";

const MEBIBYTE = UNIT << 20n;
const DEFAULT_HEAP = 1024n * MEBIBYTE;
const LEAST_OVERHEAD = 384n * MEBIBYTE;
const UNITS = "bkmgtp";

/** `role` is the application's `driver` or `executor`. */
export function sparkRequests(spec: ManifestField, role: ManifestField): Map<string, bigint> {
  const setting = (key: string): ManifestField => spec.at("sparkConf", `spark.${key}`);
  const cores = firstSet(
    role.at("coreRequest"),
    setting(`kubernetes.${role.key}.request.cores`),
    role.at("cores"),
    setting(`${role.key}.cores`),
  );
  const total = new Map([
    ["cpu", cores ? amountIn(cores) : UNIT],
    ["memory", memoryOf(spec, role)],
  ]);
  const vendor = setting(`${role.key}.resource.gpu.vendor`).text();
  const gpu = role.at("gpu", "name").text() ?? (vendor && `${vendor}/gpu`);
  const gpus = firstSet(role.at("gpu", "quantity"), setting(`${role.key}.resource.gpu.amount`));
  if (gpu && gpus) total.set(gpu === GPU_RESOURCE ? "gpu" : gpu, amountIn(gpus));
  const template = role.at("template", "spec");
  const containers = template.at("containers").items();
  // Spark sets the resources of its own container, which is the one of that name or else the first.
  const own = containers.find((each) => each.at("name").value === `spark-kubernetes-${role.key}`) ?? containers[0];
  const others = [...role.at("sidecars").items(), ...containers.filter((each) => each !== own)];
  for (const container of others) addTo(total, requestsOf(container));
  const first = [role, template].flatMap((holder) => holder.at("initContainers").items());
  return largest(total, ...first.map((container) => requestsOf(container)));
}

function memoryOf(spec: ManifestField, role: ManifestField): bigint {
  const setting = (key: string): ManifestField => spec.at("sparkConf", `spark.${key}`);
  const own = (key: string): bigint | undefined => javaSize(firstSet(role.at(key), setting(`${role.key}.${key}`)));
  const type = spec.at("type").text();
  const heap = own("memory") ?? DEFAULT_HEAP;
  const factor = firstSet(
    setting(`${role.key}.memoryOverheadFactor`),
    spec.at("memoryOverheadFactor"),
    setting("kubernetes.memoryOverheadFactor"),
  );
  // Spark adds to the heap a tenth for the JVM, or two fifths for Python and R.
  const thousandths = factor ? amountIn(factor) : type === "Python" || type === "R" ? 400n : 100n;
  const share = ((heap * thousandths) / UNIT / MEBIBYTE) * MEBIBYTE;
  const least = javaSize(setting(`${role.key}.minMemoryOverhead`)) ?? LEAST_OVERHEAD;
  const jvm = heap + (own("memoryOverhead") ?? (share > least ? share : least));
  if (role.key !== "executor") return jvm;
  const python = type === "Python" ? javaSize(setting("executor.pyspark.memory")) : undefined;
  const isOffHeap = setting("memory.offHeap.enabled").text()?.toLowerCase() === "true";
  const offHeap = isOffHeap ? javaSize(setting("memory.offHeap.size"), "b") : undefined;
  return jvm + (python ?? 0n) + (offHeap ?? 0n);
}

/** In Java's notation `512m` is mebibytes. Each setting has its own unit for a bare number. Spark rounds down. */
function javaSize(field: ManifestField | undefined, bareUnit = "m"): bigint | undefined {
  const text = field?.text();
  if (!field || text === undefined) return undefined;
  const [, digits, unit, bytes] = /^(\d{1,15})(?:([kmgtp])[bi]?|(b))?$/i.exec(text.trim()) ?? [];
  if (digits === undefined) throw field.fault(`${quote(text)} is not a size as Spark writes it, such as 512m or 4g`);
  const size = (BigInt(digits) * UNIT) << BigInt(10 * UNITS.indexOf((unit ?? bytes ?? bareUnit).toLowerCase()));
  return size - (size % MEBIBYTE);
}

function firstSet(...fields: ManifestField[]): ManifestField | undefined {
  return fields.find(({ isSet }) => isSet);
}
