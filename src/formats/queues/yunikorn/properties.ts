// The `properties` of a queue or of a `childtemplate`.
import { parseDuration } from "../../../model/duration.ts";
import type { ManifestField } from "../../foreign/field.ts";
import type { QueueFields } from "../new-queue.ts";

type Properties = Pick<QueueFields, "priority" | "preemptionDelay" | "reclaimable" | "preemptsWithin">;

const MOST_OFFSET = 2 ** 31 - 1;

export function propertiesOf(holder: ManifestField): Properties {
  const at = (key: string): ManifestField => holder.at("properties", key);
  const sorting = at("application.sort.policy");
  if (sorting.text() !== "fifo") sorting.warn("is ignored: jobs go by priority, then by their user's share and age");
  if (wordIn(at("application.sort.priority"), ["enabled", "disabled"]) === "disabled") {
    at("application.sort.priority").warn("is ignored: a higher priority still goes first");
  }
  at("quota.preemption.delay").warn("is ignored: lowering a max stops new starts, and leaves running tasks alone");
  const policy = wordIn(at("preemption.policy"), ["default", "fence", "disabled"]);
  const isFence = wordIn(at("priority.policy"), ["default", "fence"]) === "fence";
  return {
    priority: { offset: offsetIn(at("priority.offset")), fence: isFence },
    preemptionDelay: delayIn(at("preemption.delay")),
    reclaimable: policy && policy !== "disabled",
    preemptsWithin: policy === "fence" || undefined,
  };
}

function wordIn<const Word extends string>(field: ManifestField, words: readonly Word[]): Word | undefined {
  const text = field.text()?.toLowerCase();
  return words.find((word) => word === text) ?? field.choice(words);
}

function offsetIn(field: ManifestField): number | undefined {
  const text = field.text() ?? "0";
  if (/^[+-]?\d+$/.test(text) && Math.abs(Number(text)) <= MOST_OFFSET) return Number(text) || undefined;
  throw field.fault(`must be a whole number from -${MOST_OFFSET} to ${MOST_OFFSET}`);
}

function delayIn(field: ManifestField): string | undefined {
  const text = field.text();
  try {
    parseDuration(text ?? 0);
    return text;
  } catch {
    throw field.fault("must be a duration, such as 30s or 1h30m");
  }
}
