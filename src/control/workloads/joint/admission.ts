// Checks what a job asks of other parties and of datasets. It changes nothing.

import type { Actor } from "../../../auth/actor.ts";
import { errorAt, within } from "../../../model/errors.ts";
import type { Group, JobSpec, ValidJob } from "../../../model/schemas/job.ts";
import { quote } from "../../../model/wording.ts";
import type { StoredCaller } from "../../../store/callers.ts";
import type { JobDefinition } from "../../../store/records.ts";
import { checkPowers } from "../../access/index.ts";
import type { Catalog } from "../../clusters/index.ts";
import { admit } from "../../jobs/index.ts";
import { checkOfferSize, type Parties, requireMember, type SharedPlan } from "../../parties/index.ts";
import { groupsAt, offerTo, withGroups } from "./definition.ts";

/** Admits the groups that run here as any job's, and adds what concerns other parties and datasets. */
export function admitWithParties(
  federation: Parties | undefined,
  catalog: Catalog,
  manifest: ValidJob,
  { actor, caller, shared }: { actor: Actor; caller?: StoredCaller; shared?: SharedPlan },
): JobDefinition {
  const { groups } = manifest.spec;
  const admitOnly = (own: Group[]): JobDefinition =>
    admit(catalog, { ...manifest, spec: { ...manifest.spec, groups: own } }, actor, caller);
  if (groups.every(({ party, inputs }) => party === undefined && inputs === undefined)) return admitOnly(groups);
  const parties = otherParties(federation, groups);
  const locations = ownLocations(groups, parties, (dataset) => (shared ?? federation)?.locationOf(dataset));
  if (parties.length === 0) return { ...admitOnly(groups), locations };
  checkShape(manifest.spec, parties);
  const own = admitOnly(groupsAt(groups, parties));
  // A grant is to this party, so who may spend it is decided here. Each member decides what its own pods may do.
  checkPowers(catalog, actor, { ...own.spec, groups: groups.map((group) => ({ ...group, podTemplate: undefined })) });
  const definition = withGroups({ ...own, kind: "joint", locations, joint: { groups, parties } }, groups);
  for (const party of parties) {
    within(["spec", "groups"], () => checkOfferSize(party, offerTo(party, manifest.metadata.name, definition)));
  }
  return definition;
}

function otherParties(federation: Parties | undefined, groups: readonly Group[]): string[] {
  const found = new Set<string>();
  for (const [at, { party }] of groups.entries()) {
    if (party === undefined || party === federation?.name) continue;
    within(["spec", "groups", at, "party"], () => {
      requireMember(federation, party);
      federation?.checkCapacity(party);
    });
    found.add(party);
  }
  return [...found];
}

function ownLocations(
  groups: readonly Group[],
  others: readonly string[],
  locationOf: (dataset: string) => string | undefined,
): Record<string, string> {
  const entries = groups.flatMap(({ party = "", inputs = [] }, at) =>
    (others.includes(party) ? [] : inputs).map((dataset, index) => {
      const location = locationOf(dataset);
      if (location !== undefined) return [dataset, location];
      const message = `there is no dataset ${quote(dataset)} here; for another party's, give the group that "party"`;
      throw errorAt("UnknownDataset", ["spec", "groups", at, "inputs", index], message);
    }),
  );
  return Object.fromEntries(entries);
}

function checkShape(spec: JobSpec, parties: readonly string[]): void {
  const { gang, groups, volumes, topology } = spec;
  for (const key of ["interactive", "completeWith", "object", "priorityClass"] as const) {
    if (spec[key]) throw errorAt("Unsupported", ["spec", key], `${key} is not for a job with groups at other parties`);
  }
  const hasOwn = groupsAt(groups, parties).length > 0;
  if (gang === "soft" || (gang === "none" && (hasOwn || parties.length > 1))) {
    const message = "parties start together, so a joint job is a hard gang, or an array that is wholly at one party";
    throw errorAt("Unsupported", ["spec", "gang"], message);
  }
  const idle = hasOwn ? undefined : (volumes && "volumes") || (topology && "topology");
  if (idle)
    throw errorAt("Unsupported", ["spec", idle], `${idle} is for the groups that run here, and this job has none`);
}
