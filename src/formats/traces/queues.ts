import { type QueueSpec, queueManifest } from "../../model/schemas/queue.ts";
import { validateTyped } from "../../model/schemas/validate.ts";
import { readManifests } from "../manifests.ts";
import { refusal, type Source, withPlaces } from "../source.ts";

const OTHER_KINDS = ["Job", "Swarm", "Cluster", "Link", "Dataset", "Grant"];

/** Queue manifests, or what `muster get queues -o json` prints. Manifests of other kinds are passed over. */
export function readQueues(source: Source): Map<string, QueueSpec> {
  const queues = new Map<string, QueueSpec>();
  for (const { value, locate } of readManifests([source])) {
    if (OTHER_KINDS.includes(Object(value).kind)) continue;
    try {
      const { metadata, spec } = validateTyped(queueManifest, value);
      if (queues.has(metadata.name)) throw refusal(locate([]), `there are two queues called ${metadata.name}`);
      queues.set(metadata.name, spec);
    } catch (error) {
      throw withPlaces(error, locate);
    }
  }
  if (queues.size === 0) throw refusal(source.name, "has no Queue in it");
  return queues;
}
