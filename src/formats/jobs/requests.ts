// Works out the resources that an object's pods will request.
import { addTo } from "../../model/resources.ts";
import { amountsIn, largest, written } from "../foreign/amounts.ts";
import type { ManifestField } from "../foreign/field.ts";

type Sum = Map<string, bigint>;

/** A pod that requests no cpu gets none, where a group would get one. */
export function asResources(amounts: Sum): Record<string, string> {
  return { cpu: "0", ...written(amounts) };
}

/** A limit with no request is the request too. */
export function requestsOf(holder: ManifestField, field = "resources"): Sum {
  return new Map(["limits", "requests"].flatMap((key) => [...amountsIn(holder.at(field, key))]));
}

export function containersOf(podSpec: ManifestField): [ManifestField, ...ManifestField[]] {
  const [first, ...others] = podSpec.at("containers").items();
  if (!first) throw podSpec.at("containers").fault("is required");
  return [first, ...others];
}

/** `added` has the `containers` and `initContainers` that the pod will be given besides its own. */
export function podRequests(podSpec: ManifestField, added: ManifestField): Sum {
  const running: Sum = new Map();
  let starting: Sum = new Map();
  for (const container of [podSpec, added].flatMap((each) => each.at("initContainers").items())) {
    const requests = requestsOf(container);
    if (container.at("restartPolicy").value === "Always") {
      addTo(running, requests);
    } else {
      addTo(requests, running);
      starting = largest(starting, requests);
    }
  }
  for (const container of [...containersOf(podSpec), ...added.at("containers").items()])
    addTo(running, requestsOf(container));
  const total = largest(running, starting, amountsIn(podSpec.at("resources", "requests")));
  addTo(total, amountsIn(podSpec.at("overhead")));
  return total;
}
