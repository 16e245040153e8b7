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

/** Even a grant that is spent or expired can be revoked, since its host is still sent the dataset's description. */
export function viewOwnGrant(actor: Actor, uses: GrantUses, nowMs: number, record: GrantRecord): Grant {
  const state = stateOf(record.terms, record.used, nowMs);
  return ownGrant(record, { state, reserved: uses.reserved(record), actions: actor.isAdmin ? ["revoke"] : [] });
}

export function viewGrants(
  actor: Actor,
  own: OwnData,
  held: HeldGrants,
  uses: GrantUses,
  nowMs: number,
): Map<string, Grant> {
  const views = new Map<string, Grant>();
  for (const { grant, by, atMs, message } of own.revocations.all()) {
    const revocation = { revokedAt: toTime(atMs), revokedBy: by, message };
    views.set(grant.name, ownGrant(grant, { state: "Revoked", ...revocation, actions: [] }));
  }
  for (const [name, record] of own.grants) views.set(name, viewOwnGrant(actor, uses, nowMs, record));
  for (const { owner, grant, used, createdAtMs, isRevoked, revokedAtMs } of held.all()) {
    const { name, terms, signature } = grant;
    const state = isRevoked ? ("Revoked" as const) : stateOf(terms, used, nowMs);
    const status = { state, used, signature, revokedAt: toTime(revokedAtMs), actions: [] };
    const metadata = { name, owner, createdAt: toTime(createdAtMs) };
    views.set(`${owner}/${name}`, { apiVersion, kind: "Grant", metadata, spec: terms, status });
  }
  return views;
}

function ownGrant(
  { name, labels, terms, used, signature, createdAtMs }: GrantRecord,
  standing: Omit<Grant["status"], "used" | "signature">,
): Grant {
  const metadata = { name, labels, createdAt: toTime(createdAtMs) };
  return { apiVersion, kind: "Grant", metadata, spec: terms, status: { ...standing, used, signature } };
}
