import type { Path } from "../../model/errors.ts";
import { type QueueManifest, queueManifest } from "../../model/schemas/queue.ts";
import { quote } from "../../model/wording.ts";
import { type Converted, Origins } from "../foreign/conversion.ts";
import type { ManifestField } from "../foreign/field.ts";
import { unlessEmpty } from "../foreign/metadata.ts";

export type QueueFields = NonNullable<QueueManifest["spec"]>;

export interface QueueParts {
  readonly name: string;
  readonly labels?: Record<string, string>;
  readonly spec: QueueFields;
  /** The paths that the queue, and the fields of its spec, came from. */
  readonly from?: Partial<Record<keyof QueueFields | "root", Path>>;
  /** The same, for parts within those fields. */
  readonly more?: readonly { readonly made: Path; readonly from: Path }[];
}

export function newQueue(parts: QueueParts): Converted<QueueManifest> {
  const { name, labels = {}, spec, from: { root, ...fields } = {}, more = [] } = parts;
  const origins = new Origins(root);
  for (const [field, path] of Object.entries(fields)) origins.add(["spec", field], path);
  for (const { made, from } of more) origins.add(["spec", ...made], from);
  const metadata = { name, labels: unlessEmpty(labels) };
  return origins.checked<QueueManifest>(queueManifest, { apiVersion: "muster.dev/v1", kind: "Queue", metadata, spec });
}

export const AWAITS_PARENT =
  "is not given; the server puts this queue under it, or keeps it closed until that is applied";

/** The name is checked here, or the fault would be told of a field that only the new queue has. */
export function nameIn(field: ManifestField): string {
  const name = field.requiredText();
  if (/^[A-Za-z0-9][\w.-]*$/.test(name)) return name;
  throw field.fault(`${quote(name)} cannot name a queue: use letters, digits, ".", "_" and "-"`);
}

export function integerIn(field: ManifestField): number | undefined {
  const value = field.take();
  if (value === undefined || (typeof value === "number" && Number.isInteger(value))) return value;
  throw field.fault("must be a whole number");
}

/** One level of a queue's name. A Kubernetes name may have dots, which here would make more levels. */
export function levelFor(name: string): string {
  return name.replaceAll(".", "_");
}

/** Returns the alias by which jobs can go on naming the queue as they did. */
export function aliasesFor(name: string, formerName: string): string[] | undefined {
  return name === formerName ? undefined : [formerName];
}
