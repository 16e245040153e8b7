// A swarm that has members at other parties, at its host.

import { errorAt, within } from "../../../model/errors.ts";
import type { SwarmOffer } from "../../../model/schemas/shared-swarm.ts";
import type { Swarm, SwarmSpec } from "../../../model/schemas/swarm.ts";
import type { Reason } from "../../../scheduler/types.ts";
import { checkOfferSize, type Parties, requireMember } from "../../parties/index.ts";
import type { LiveSwarm } from "./live-swarm.ts";

export type SwarmCondition = Reason & Pick<Swarm["status"], "state">;

export function checkSwarmParties(parties: Parties | undefined, name: string, spec: SwarmSpec): void {
  for (const [at, [party, offer]] of [...swarmOffers(name, spec)].entries()) {
    within(["spec", "parties", at], () => {
      const whyNotSelf = `${party} is this installation, whose members are the swarm's own replicas`;
      if (party === parties?.name) throw errorAt("Invalid", ["party"], whyNotSelf);
      within(["party"], () => requireMember(parties, party));
      checkOfferSize(party, offer);
    });
  }
}

/** What each party is offered, by its name. */
export function swarmOffers(name: string, spec: Omit<SwarmSpec, "items">): Map<string, SwarmOffer> {
  const { parties = [], gracePeriod, readyTimeout, minReadyTime } = spec;
  return new Map(
    parties.map(({ party, replicas, template = spec.template }) => [
      party,
      { name, spec: { replicas, template, gracePeriod, readyTimeout, minReadyTime } },
    ]),
  );
}

/** A swarm that is healthy here takes the condition of any party at which it is not, a halted one first. */
export function withParties(swarm: LiveSwarm, own: SwarmCondition): SwarmCondition {
  const parties = own.state === "Ready" || own.state === "Idle" ? swarm.parties?.viewSwarm(swarm) : undefined;
  if (!parties) return own;
  const unsettled =
    parties.find(({ state }) => state === "Halted" || state === "Rejected") ??
    parties.find(({ state }) => state !== "Ready" && state !== "Idle");
  if (unsettled) {
    const { party, state, reason = state, message } = unsettled;
    const shown = state === "Rejected" ? "Halted" : state === "Deleting" ? "Changing" : state;
    return {
      state: shown,
      reason,
      message: `${state === "Rejected" ? "rejected by" : "at"} ${party}: ${message ?? reason}`,
    };
  }
  const ready = parties
    .filter(({ state }) => state === "Ready")
    .map(({ party, readyReplicas }) => `${readyReplicas} ready at ${party}`);
  if (ready.length === 0) return own;
  const here = own.state === "Ready" ? [own.message] : [];
  return { state: "Ready", reason: "AllReady", message: [...here, ...ready].join("; ") };
}
