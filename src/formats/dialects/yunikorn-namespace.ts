// What YuniKorn's annotations on a namespace say of the queue that is made for it.
import { queueName, resources } from "../../model/schemas/fields.ts";
import type { QueueTemplate } from "../../model/schemas/queue.ts";
import { amountsIn, written } from "../foreign/amounts.ts";
import { ManifestField } from "../foreign/field.ts";
import { withoutRoot } from "./queues.ts";
import type { Marked } from "./values.ts";

const PARENT = "yunikorn.apache.org/parentqueue";
const [QUOTA, GUARANTEED, MAX_APPS, MAX_CPU, MAX_MEMORY] = [
  "quota",
  "guaranteed",
  "maxApps",
  "max.cpu",
  "max.memory",
].map((name) => `yunikorn.apache.org/namespace.${name}`) as [string, string, string, string, string];

export const NAMESPACE_ANNOTATIONS = [PARENT, QUOTA, GUARANTEED, MAX_APPS, MAX_CPU, MAX_MEMORY];

interface NamespaceTerms {
  readonly parentQueue?: string;
  readonly quota: Pick<QueueTemplate, "min" | "max" | "maxRunningJobs">;
}

/** An annotation that cannot be read is passed over, as it is by YuniKorn. */
export function namespaceTermsOf({ annotations = {} }: Marked, gpuResource: string): NamespaceTerms {
  const resourcesIn = (json: string | undefined): Record<string, string> | undefined => {
    try {
      const amounts = amountsIn(ManifestField.of(JSON.parse(json ?? "")), gpuResource);
      return [...amounts.values()].some((amount) => amount > 0n) ? resources.parse(written(amounts)) : undefined;
    } catch {
      return undefined;
    }
  };
  const min = resourcesIn(annotations[GUARANTEED]);
  const max = resourcesIn(
    annotations[QUOTA] || JSON.stringify({ cpu: annotations[MAX_CPU], memory: annotations[MAX_MEMORY] }),
  );
  const maxRunningJobs = /^[1-9]\d{0,9}$/.test(annotations[MAX_APPS] ?? "") && Number(annotations[MAX_APPS]);
  return {
    parentQueue: queueName.safeParse(withoutRoot(annotations[PARENT] ?? "")).data,
    quota: { ...(min && { min }), ...(max && { max }), ...(maxRunningJobs && { maxRunningJobs }) },
  };
}
