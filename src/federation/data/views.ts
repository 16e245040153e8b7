// Builds the API's views of datasets and grants. This party's own are keyed by name, and another's by OWNER/NAME.
import type { Actor } from "../../auth/actor.ts";
import type { Dataset, Grant } from "../../model/schemas/dataset.ts";
import { API_VERSION as apiVersion } from "../../model/schemas/fields.ts";
import { toTime } from "../../model/time.ts";
import type { DatasetRecord, GrantRecord } from "../../store/federation-records.ts";
import type { GrantUses } from "./grant-uses.ts";
import type { HeldGrants } from "./held-grants.ts";
import type { OwnData } from "./own-data.ts";
import { stateOf } from "./signing.ts";

/** A location can hold a credential, so only admins see it. */
export function viewOwnDataset(
  actor: Actor,
  own: OwnData,
  { name, labels, spec, createdAtMs }: DatasetRecord,
): Dataset {
  return {
    apiVersion,
    kind: "Dataset",
    metadata: { name, labels, createdAt: toTime(createdAtMs) },
    spec: actor.isAdmin ? spec : { ...spec, location: undefined },
    status: { grants: own.grantsFor(name).map((grant) => grant.name) },
  };
}

export function viewDatasets(actor: Actor, own: OwnData, held: HeldGrants): Map<string, Dataset> {
  const views = new Map([...own.datasets].map(([name, record]) => [name, viewOwnDataset(actor, own, record)]));
  for (const { owner, grant, dataset, createdAtMs, isRevoked } of held.all()) {
    if (isRevoked) continue;
    const name = grant.terms.dataset;
    const grants = [...(views.get(`${owner}/${name}`)?.status.grants ?? []), grant.name];
    const metadata = { name, owner, createdAt: toTime(createdAtMs) };
    views.set(`${owner}/${name}`, { apiVersion, kind: "Dataset", metadata, spec: dataset, status: { grants } });
  }
  return views;
}

export function viewOwnGrant(uses: GrantUses, nowMs: number, record: GrantRecord): Grant {
  const { name, labels, terms, used, signature, createdAtMs } = record;
  const status = { state: stateOf(terms, used, nowMs), used, reserved: uses.reserved(record), signature };
  return { apiVersion, kind: "Grant", metadata: { name, labels, createdAt: toTime(createdAtMs) }, spec: terms, status };
}

export function viewGrants(own: OwnData, held: HeldGrants, uses: GrantUses, nowMs: number): Map<string, Grant> {
  const views = new Map([...own.grants].map(([name, record]) => [name, viewOwnGrant(uses, nowMs, record)]));
  for (const { owner, grant, used, createdAtMs, isRevoked } of held.all()) {
    const { name, terms, signature } = grant;
    const status = { state: isRevoked ? ("Revoked" as const) : stateOf(terms, used, nowMs), used, signature };
    const metadata = { name, owner, createdAt: toTime(createdAtMs) };
    views.set(`${owner}/${name}`, { apiVersion, kind: "Grant", metadata, spec: terms, status });
  }
  return views;
}
