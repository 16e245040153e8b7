// Wires together the parts of federation, and presents them to control as its port to other parties.

import type { Parties, PartyServices } from "../control/index.ts";
import { MusterError } from "../model/errors.ts";
import { isEndingState } from "../model/lifecycles/job.ts";
import type { Collections } from "../store/collections.ts";
import { ENDED_PARTS, GUEST_SWARMS, HELD_GRANTS, IDENTITY, LINKS } from "../store/federation-records.ts";
import { GrantUses } from "./data/grant-uses.ts";
import { HeldGrants } from "./data/held-grants.ts";
import { OwnData } from "./data/own-data.ts";
import { PartyIdentity } from "./identity.ts";
import { Approvals } from "./jobs/approvals.ts";
import { Decisions } from "./jobs/decisions.ts";
import { GuestJobs } from "./jobs/guest-jobs.ts";
import { HostedJobs } from "./jobs/hosted-jobs.ts";
import { readRemoteLog, SharedLogs } from "./jobs/logs.ts";
import { NEW_WORK_RATE, PartyRateLimits } from "./jobs/rate-limits.ts";
import { obstacleTo, proposalOf } from "./jobs/start-conditions.ts";
import { Hosting } from "./links/hosting.ts";
import { Links } from "./links/links.ts";
import { Membership } from "./links/membership.ts";
import { planManifests } from "./manifests.ts";
import { GuestSwarms } from "./swarms/guest-swarms.ts";
import { HostedSwarms } from "./swarms/hosted-swarms.ts";
import type { Dial } from "./wire/channel.ts";

const LEASE_MS = 10_000;

export interface FederationSettings {
  /** This installation's party name. It is stored, so it need be given only once. */
  readonly party?: string;
  readonly leaseMs?: number;
  readonly dial: Dial;
}

export interface FederationParts {
  readonly services: PartyServices;
  readonly identity: PartyIdentity;
  readonly links: Links;
  readonly hosting: Hosting;
  readonly membership: Membership;
  readonly guestJobs: GuestJobs;
  readonly hostedJobs: HostedJobs;
  readonly hostedSwarms: HostedSwarms;
  readonly guestSwarms: GuestSwarms;
  readonly approvals: Approvals;
  readonly data: OwnData;
  readonly heldGrants: HeldGrants;
  readonly grantUses: GrantUses;
}

export function assemble(
  services: PartyServices,
  collections: Collections,
  { party, dial }: FederationSettings,
): FederationParts {
  const identity = new PartyIdentity(services, collections.all(IDENTITY)[0]);
  if (party !== undefined && party !== identity.name) {
    if (collections.all(LINKS).length > 0) {
      throw new MusterError(
        "Conflict",
        `other parties know this installation as ${identity.name}; to rename it, first leave its links`,
      );
    }
    identity.update({ name: party });
  }
  const links: Links = new Links(services, (other, role) => (closed) => {
    if (role !== "host") return () => Promise.reject(new MusterError("Forbidden", "a host's logs are its own"));
    const logs = new SharedLogs(services, identity, links, other, closed);
    return (question) => logs.answer(question);
  });
  const newWorkLimits = new PartyRateLimits(services.clock, NEW_WORK_RATE);
  const hostedSwarms = new HostedSwarms(services, links);
  const decisions = new Decisions(services, collections);
  const guestSwarms = new GuestSwarms(services, links, decisions, newWorkLimits, collections.all(GUEST_SWARMS));
  const guestJobs = new GuestJobs(services, links, newWorkLimits, collections.all(ENDED_PARTS));
  const data = new OwnData(services, identity, links, collections, (host) => guestJobs.changed(host));
  const heldGrants = new HeldGrants(services, links, collections.all(HELD_GRANTS), (owner) =>
    hostedJobs.changed(owner),
  );
  const hostedJobs: HostedJobs = new HostedJobs(services, links, heldGrants);
  links.addHandlers(guestJobs, hostedJobs, data, heldGrants, hostedSwarms, guestSwarms);
  for (const record of collections.all(LINKS)) links.adopt(record);
  const unstarted = () =>
    guestJobs
      .all()
      .filter(({ state, part }) => !isEndingState(state) && part.phase !== "started" && part.phase !== "done");
  return {
    services,
    identity,
    links,
    guestJobs,
    hostedJobs,
    hostedSwarms,
    guestSwarms,
    data,
    heldGrants,
    hosting: new Hosting(services, identity, links),
    membership: new Membership(services, identity, links, dial),
    approvals: new Approvals(services, links, decisions, () => [
      ...unstarted().map((job) => proposalOf(job)),
      ...guestSwarms.proposals(),
    ]),
    grantUses: new GrantUses(services, identity, data, (host) => guestJobs.of(host)),
  };
}

export function portOf(
  parts: FederationParts,
  { leaseMs = LEASE_MS }: FederationSettings,
  view: Parties["view"],
): Parties {
  const {
    services,
    identity,
    links,
    hosting,
    membership,
    guestJobs,
    hostedJobs,
    hostedSwarms,
    guestSwarms,
    data,
    grantUses,
    heldGrants,
  } = parts;
  return {
    get name() {
      return identity.name;
    },
    key: identity.key,
    leaseMs,
    members: () => links.all().flatMap(({ name, isMember }) => (isMember ? name : [])),
    member(party) {
      const peer = links.peer(party, "member");
      return peer && { key: links.get(party)?.key ?? "", state: peer.state };
    },
    lacksGrant: (party, dataset) =>
      links.peer(party, "member")?.state === "Synced" && !heldGrants.hasValid(party, dataset),
    checkCapacity: (party) => hostedJobs.checkCapacity(party),
    send: (party, job, terms) => hostedJobs.send(party, job, terms),
    logs: (party, task, options) => readRemoteLog(links, party, task, options),
    obstacleTo: (part) => obstacleTo(services.clock, links, grantUses, part),
    claimInputs: (part) => grantUses.claim(part),
    spendInputs: (part) => grantUses.spend(part),
    report: (part, report) => guestJobs.report(part, report),
    noticeSwarm(swarm) {
      hostedSwarms.notice(swarm);
      guestSwarms.notice(swarm);
    },
    viewSwarm: (swarm) => hostedSwarms.view(swarm),
    originOf: (copy) => guestSwarms.originOf(copy),
    stopCopy: (actor, copy, reason) => guestSwarms.stop(actor, copy, reason),
    plan: (actor, draft, items) => planManifests(parts, actor, draft, items),
    view,
    locationOf: (dataset) => data.datasets.get(dataset)?.spec.location,
    unconfirmed: () => [...links.unconfirmed(), ...data.unconfirmed()],
    close() {
      for (const part of [hosting, membership, links, guestSwarms, data]) part.close();
    },
  };
}
