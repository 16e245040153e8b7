// Which namespaces may use a queue.
import { requirementsOf, showSelector } from "../../model/label-selector.ts";
import { EVERYONE, isAmong, type Person } from "../../model/people.ts";
import { meetsAll } from "../../model/rules.ts";
import { list } from "../../model/wording.ts";
import type { Reason } from "../../scheduler/types.ts";
import type { Catalog } from "./catalog.ts";

/** Why the pods and objects of a namespace may not use a queue. Those of a `person` whom the queue names may. */
export function whyNotAdmitted(
  catalog: Catalog,
  queue: string,
  namespace: string,
  person?: Person,
): Reason | undefined {
  const admitted = catalog.access(queue, "namespaces") ?? [EVERYONE];
  if (admitted.includes(namespace) || admitted.includes(EVERYONE)) return undefined;
  if (person) {
    const admins = catalog.lineageOf(queue).flatMap(({ spec }) => spec.access?.admin ?? []);
    if (isAmong(person, [...admins, ...(catalog.access(queue, "submit") ?? [])])) return undefined;
  }
  const others = admitted.length > 0 ? `only ${list(admitted)}` : "or any other";
  const user = person ? `; nor does it name the user ${person.user}` : "";
  return { reason: "QueuePolicy", message: `queue ${queue} does not admit namespace ${namespace}, ${others}${user}` };
}

/** Why a queue's pods may not be in a namespace, whoever makes them. */
export function whyNotSelected(
  catalog: Catalog,
  queue: string,
  cluster: string,
  namespace: string,
): Reason | undefined {
  const selectors = catalog.access(queue, "namespaceSelectors");
  if (!selectors) return undefined;
  const labels = catalog.namespaces.get(cluster)?.get(namespace)?.labels;
  const isSelected = selectors
    .map(requirementsOf)
    .some((requirements) => requirements.length === 0 || (labels !== undefined && meetsAll(requirements, labels)));
  if (isSelected) return undefined;
  const others = selectors.length > 0 ? `only those with ${list(selectors.map(showSelector), "or")}` : "or any other";
  const message = `queue ${queue} does not admit namespace ${namespace} of ${cluster}, ${others}`;
  return { reason: "QueuePolicy", message };
}
