// Plans what `apply` does with links, datasets and grants.

import { type Actor, requireAdmin } from "../auth/actor.ts";
import {
  type Catalog,
  checkQueueExists,
  type PartyServices,
  type SharedManifest,
  type SharedPlan,
} from "../control/index.ts";
import { errorAt, within } from "../model/errors.ts";
import type { Labels } from "../model/rules.ts";
import type { ValidDataset, ValidGrant } from "../model/schemas/dataset.ts";
import type { ValidLink } from "../model/schemas/link.ts";
import type { Item } from "../model/schemas/manifest.ts";
import type { Applied } from "../model/schemas/requests.ts";
import { quote, suggest } from "../model/wording.ts";
import { digestOf } from "../runtime/digest.ts";
import { mapInSteps } from "../runtime/steps.ts";
import type { OwnData } from "./data/own-data.ts";
import type { Links } from "./links/links.ts";

interface Step {
  /** The object as it is now, if it exists. */
  readonly old: { readonly labels?: Labels; readonly spec: object } | undefined;
  readonly put: () => void;
}

export function planManifests(
  { services, links, data }: { services: Pick<PartyServices, "clock">; links: Links; data: OwnData },
  actor: Actor,
  draft: Catalog,
  items: readonly Item<SharedManifest>[],
): SharedPlan {
  const locations = new Map<string, string>();
  for (const { manifest } of items)
    if (manifest.kind === "Dataset") locations.set(manifest.metadata.name, manifest.spec.location);
  const locationOf = (name: string): string | undefined =>
    locations.get(name) ?? data.datasets.get(name)?.spec.location;

  const planLink = ({ metadata: { name, labels }, spec }: ValidLink): Step => {
    const old = links.get(name);
    if (!old)
      throw errorAt(
        "NotFound",
        ["metadata", "name"],
        `there is no link ${quote(name)}; one is made by "muster link join"`,
      );
    if (spec.queue !== old.spec.queue) checkQueueExists(draft, spec.queue, ["spec", "queue"]);
    return { old, put: () => links.put({ ...old, labels, spec }) };
  };
  const planDataset = ({ metadata: { name, labels }, spec }: ValidDataset): Step => {
    const old = data.datasets.get(name);
    return {
      old,
      put: () => data.putDataset({ name, labels, spec, createdAtMs: old?.createdAtMs ?? services.clock.now() }),
    };
  };
  const planGrant = (manifest: ValidGrant): Step => {
    const { dataset } = manifest.spec;
    // A list of grants that is saved and applied again has the revoked ones too.
    if (Object(manifest.status).state === "Revoked") {
      throw errorAt("Conflict", ["status"], "this grant was revoked; to give it again, leave out its status");
    }
    if (locationOf(dataset) === undefined) {
      throw errorAt(
        "UnknownDataset",
        ["spec", "dataset"],
        `unknown dataset ${quote(dataset)}${suggest(dataset, data.datasets.keys())}`,
      );
    }
    const old = data.grants.get(manifest.metadata.name);
    return { old: old && { labels: old.labels, spec: old.terms }, put: () => data.putGrant(manifest, actor.user) };
  };

  const results = new Map<SharedManifest, Applied["result"]>();
  const steps = items.flatMap(({ manifest, path }) => {
    const { old, put } = within(path, () => {
      requireAdmin(actor, `write a ${manifest.kind}`);
      return manifest.kind === "Link"
        ? planLink(manifest)
        : manifest.kind === "Grant"
          ? planGrant(manifest)
          : planDataset(manifest);
    });
    const isSame = old && digestOf([old.labels, old.spec]) === digestOf([manifest.metadata.labels, manifest.spec]);
    results.set(manifest, isSame ? "unchanged" : old ? "updated" : "created");
    return isSame ? [] : [put];
  });
  return {
    results,
    locationOf,
    *carryOut() {
      yield* mapInSteps(steps, (put) => put());
    },
  };
}
