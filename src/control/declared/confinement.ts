// What an object declares stays in the object's cluster and namespace.
import type { DeclaredManifest } from "../../executors/declared.ts";
import { errorAt, formatPath, type Path } from "../../model/errors.ts";
import type { ValidJob } from "../../model/schemas/job.ts";
import type { ValidSwarm } from "../../model/schemas/swarm.ts";
import { list, quote } from "../../model/wording.ts";
import { type Catalog, nameIfAny, placeInQueue, queuesCalled, whyNotAdmitted, whyUnplaced } from "../clusters/index.ts";
import type { Declaration } from "./reconciler.ts";

/** Returns the manifest with the object's cluster as its only one. */
export function confine<Manifest extends DeclaredManifest>({ cluster, manifest }: Declaration<Manifest>): Manifest {
  refuseJointFields(manifest);
  const other = manifest.spec.clusters?.find((name) => name !== cluster);
  if (other === undefined) return { ...manifest, spec: { ...manifest.spec, clusters: [cluster] } };
  const message = `spec.clusters: an object is confined to its own cluster, ${cluster}, and may not name ${other}`;
  throw errorAt("Invalid", ["spec", "clusters"], message);
}

/** Returns the manifest of new work, confined and in a queue that admits the object's namespace. */
export function admitted<Work extends ValidJob | ValidSwarm>(catalog: Catalog, declaration: Declaration<Work>): Work {
  const manifest = confine(declaration);
  const queue = catalog.hasPlacementRules ? queuePlaced(catalog, declaration) : queueMeant(catalog, declaration);
  const why = whyNotAdmitted(catalog, queue, declaration.object.namespace ?? "");
  if (why) throw errorAt("QueuePolicy", ["spec", "queue"], why.message);
  return { ...manifest, spec: { ...manifest.spec, queue } };
}

/** Returns the manifest of work that is in `queue` already. An alias that was added since does not move the work. */
export function edited<Work extends ValidJob | ValidSwarm>(
  catalog: Catalog,
  declaration: Declaration<Work>,
  queue: string,
): Work {
  const manifest = confine(declaration);
  if (manifest.spec.queue === queue) return manifest;
  const meant = queueMeant(catalog, declaration);
  const isPlaced = meant !== queue && catalog.hasPlacementRules;
  return { ...manifest, spec: { ...manifest.spec, queue: isPlaced ? queuePlaced(catalog, declaration) : meant } };
}

function queuePlaced(catalog: Catalog, { cluster, object, manifest }: Declaration<ValidJob | ValidSwarm>): string {
  const { namespace = "" } = object;
  const source = { named: nameIfAny(manifest.spec.queue), namespace, cluster };
  const queue = placeInQueue(catalog, source, (draft, name) => !whyNotAdmitted(draft, name, namespace));
  if (queue === undefined) throw errorAt("QueuePolicy", ["spec", "queue"], whyUnplaced(source).message);
  return queue;
}

/** Resolves the manifest's queue name, which may be an alias, in the object's namespace and cluster. */
function queueMeant(catalog: Catalog, { cluster, object, manifest }: Declaration<ValidJob | ValidSwarm>): string {
  const { queue } = manifest.spec;
  const found = queuesCalled(catalog, queue, object.namespace, cluster);
  if (found.length <= 1) return found[0] ?? queue;
  throw errorAt("UnknownQueue", ["spec", "queue"], `queue ${quote(queue)} could mean ${list(found, "or")}`);
}

/** Links and datasets are for the installation's own users, and a namespace is not one of them. */
function refuseJointFields({ kind, spec }: DeclaredManifest): void {
  const refuse = (...path: Path): Error =>
    errorAt("Invalid", path, `${formatPath(path)}: an object may not use links or datasets; send it with muster`);
  if (kind === "Swarm" && spec.parties?.length) throw refuse("spec", "parties");
  for (const [at, group] of kind === "Job" ? spec.groups.entries() : []) {
    const field = (["party", "inputs"] as const).find((each) => group[each] !== undefined);
    if (field) throw refuse("spec", "groups", at, field);
  }
}
