import type { Part, PartObstacle, PartyServices } from "../../control/index.ts";
import { isEndingState } from "../../model/lifecycles/job.ts";
import type { SignedGrant } from "../../model/schemas/dataset.ts";
import type { GrantRecord } from "../../store/federation-records.ts";
import { isSignedBy, type PartyIdentity } from "../identity.ts";
import type { OwnData } from "./own-data.ts";
import { statementOf, stateOf } from "./signing.ts";

type Verdict = GrantRecord | PartObstacle;

/**
 * The owner's check of a host's grants. Reserved uses are not stored: they are counted from the parts that have claimed
 * the grant.
 */
export class GrantUses {
  constructor(
    private readonly services: Pick<PartyServices, "clock">,
    private readonly identity: PartyIdentity,
    private readonly data: OwnData,
    private readonly partsOf: (host: string) => Part[],
  ) {}

  reserved({ id, terms }: GrantRecord, except?: Part): number {
    const reserves = (job: Part): boolean => {
      const { claimed = [], spent = [] } = job.part;
      return job !== except && !isEndingState(job.state) && claimed.includes(id) && !spent.includes(id);
    };
    return this.partsOf(terms.party).filter(reserves).length;
  }

  check(job: Part): PartObstacle | undefined {
    const obstacles = this.#verdicts(job).filter(isObstacle);
    return obstacles.find(({ isFinal }) => isFinal) ?? obstacles[0];
  }

  claim(job: Part): PartObstacle | undefined {
    const verdicts = this.#verdicts(job);
    const grants = verdicts.filter(isGrant);
    if (verdicts.length === 0 || grants.length < verdicts.length) return verdicts.find(isObstacle);
    const locations = grants.map(({ terms: { dataset } }) => [dataset, this.data.datasets.get(dataset)?.spec.location]);
    job.updatePart({ claimed: grants.map(({ id }) => id), locations: Object.fromEntries(locations) });
    return undefined;
  }

  /** Spends one use of each of a job's grants, once for the job however many attempts it takes. */
  spend(job: Part): void {
    const { spent = [] } = job.part;
    const due = this.#verdicts(job)
      .filter(isGrant)
      .filter(({ id }) => !spent.includes(id));
    if (due.length === 0) return;
    job.updatePart({ spent: [...spent, ...due.map(({ id }) => id)] });
    for (const grant of due) this.data.spend(grant, job.id);
  }

  /** Returns, for each of the job's inputs, the grant to use or the obstacle. */
  #verdicts(job: Part): Verdict[] {
    return [...new Set(job.spec.groups.flatMap(({ inputs = [] }) => inputs))].map((dataset) =>
      this.#choose(job, dataset),
    );
  }

  #choose(job: Part, dataset: string): Verdict {
    const { host } = job.origin;
    const { grants = [], claimed = [], spent = [] } = job.part;
    const shown = grants.filter(({ terms }) => terms.dataset === dataset);
    const verdicts = shown.map((grant) => this.#judge(job, host, grant));
    const good = verdicts.filter(isGrant);
    const best = good.find(({ id }) => spent.includes(id)) ?? good.find(({ id }) => claimed.includes(id)) ?? good[0];
    if (best) return best;
    const unshown = this.data
      .grantsFor(dataset)
      .filter(({ id, terms }) => terms.party === host && !shown.some((each) => each.id === id));
    if (unshown.length > 0)
      return { reason: "AwaitingGrant", message: `a grant for ${dataset} is on its way to ${host}` };
    const obstacles = verdicts.filter(isObstacle);
    return (
      obstacles.find(({ isFinal }) => !isFinal) ??
      obstacles[0] ??
      refusal("NoGrant", `${host} has no grant for ${dataset}`)
    );
  }

  #judge(job: Part, host: string, shown: SignedGrant): Verdict {
    const title = `the grant ${shown.name} for ${shown.terms.dataset}`;
    if (!isSignedBy(this.identity.key, statementOf(shown), shown.signature))
      return refusal("GrantAltered", `${title} is not as it was signed here`);
    if (shown.terms.party !== host) return refusal("GrantWrongParty", `${title} is not for ${host}`);
    // The grant's terms may have been amended since the host's copy was signed.
    const grant = this.data.grants.get(shown.name);
    if (grant?.id !== shown.id) return refusal("GrantRevoked", `${title} was revoked`);
    if (grant.isUnconfirmed)
      return { reason: "GrantUnconfirmed", message: `${title} has not been confirmed since a restore` };
    const state = stateOf(grant.terms, grant.used, this.services.clock.now());
    if (state === "Expired") return refusal("GrantExpired", `${title} expired at ${grant.terms.expiresAt}`);
    if (job.part.spent?.includes(grant.id) || grant.terms.uses === undefined) return grant;
    if (state === "Spent") return refusal("GrantSpent", `${title} has no uses left`);
    const isFree = grant.used + this.reserved(grant, job) < grant.terms.uses;
    return isFree ? grant : { reason: "GrantBusy", message: `other jobs have reserved the last uses of ${title}` };
  }
}

function refusal(reason: string, message: string): PartObstacle {
  return { reason, message, isFinal: true };
}

function isGrant(verdict: Verdict): verdict is GrantRecord {
  return "signature" in verdict;
}

function isObstacle(verdict: Verdict): verdict is PartObstacle {
  return !isGrant(verdict);
}
