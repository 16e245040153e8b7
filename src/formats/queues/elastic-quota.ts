import type { QueueManifest } from "../../model/schemas/queue.ts";
import { amountsIn, written } from "../foreign/amounts.ts";
import type { Conversion } from "../foreign/conversion.ts";
import { ManifestField } from "../foreign/field.ts";
import { readEnvelope } from "../foreign/metadata.ts";
import { levelFor, nameIn, newQueue } from "./new-queue.ts";

/** An ElasticQuota covers its namespace, so it becomes the queue of the pods there that name none. */
export function fromElasticQuota(
  value: unknown,
  options: { gpuResource?: string; isFromFile?: boolean } = {},
): Conversion<QueueManifest> {
  const object = ManifestField.of(value);
  const metadata = readEnvelope(object);
  const namespace = metadata.at("namespace").text() ?? "default";
  const [min, max] = [object.at("spec", "min"), object.at("spec", "max")];
  const name = nameIn(metadata.at("name"));
  const queue = newQueue({
    name: levelFor(name),
    labels: metadata.at("labels").strings(),
    spec: {
      min: written(amountsIn(min, options.gpuResource)),
      max: written(amountsIn(max, options.gpuResource)),
      namespace,
      aliases: [`${namespace}/default`],
      converted: options.isFromFile ? { from: `ElasticQuota ${namespace}/${name}` } : undefined,
    },
    from: { min: min.path, max: max.path },
  });
  return { ...queue, warnings: object.warnings() };
}
