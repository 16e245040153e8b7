import { type Actor, requireAdmin } from "../auth/actor.ts";
import { Control, type ControlOptions } from "../control/index.ts";
import { MusterError, noSuch } from "../model/errors.ts";
import { pageByName } from "../model/paging.ts";
import type { Dataset, Grant } from "../model/schemas/dataset.ts";
import type { JoinRequest, Link, Party } from "../model/schemas/link.ts";
import type { Deletion, LabelQuery, Page } from "../model/schemas/requests.ts";
import { parseSelector, selects } from "../model/selector.ts";
import { list, quote } from "../model/wording.ts";
import { LEAVE_NOTICES, type LeaveNoticeRecord } from "../store/federation-records.ts";
import { viewDatasets, viewGrants, viewOwnDataset, viewOwnGrant } from "./data/views.ts";
import { fingerprintOf } from "./identity.ts";
import type { Approvals } from "./jobs/approvals.ts";
import type { Hosting } from "./links/hosting.ts";
import { assemble, type FederationParts, type FederationSettings, portOf } from "./parts.ts";

interface Objects {
  Link: Link;
  Dataset: Dataset;
  Grant: Grant;
}

/** The commands and reads of the federation module. Each change is answered only once it is stored. */
export class Federation {
  readonly hosting: Hosting;
  readonly approvals: Approvals;

  private constructor(private readonly parts: FederationParts) {
    this.hosting = parts.hosting;
    this.approvals = parts.approvals;
  }

  /** Starts control with federation as its port to other parties. Federation closes when control does. */
  static async start(
    options: ControlOptions,
    settings: FederationSettings,
  ): Promise<{ control: Control; federation: Federation }> {
    const made: { federation?: Federation; leaveNotices: LeaveNoticeRecord[] } = { leaveNotices: [] };
    const control = await Control.start({
      ...options,
      parties(services, collections) {
        const federation = new Federation(assemble(services, collections, settings));
        Object.assign(made, { federation, leaveNotices: collections.all(LEAVE_NOTICES) });
        return portOf(federation.parts, settings, (actor, { kind, metadata }) =>
          federation.get(actor, kind, metadata.name),
        );
      },
    });
    const { federation, leaveNotices } = made;
    if (!federation) throw new Error("control did not ask for its port to other parties");
    federation.parts.membership.start(leaveNotices);
    return { control, federation };
  }

  get party(): Party {
    const { name, key } = this.parts.identity;
    return { name, fingerprint: fingerprintOf(key) };
  }

  get linkStates(): { party: string; state: Link["status"]["state"] }[] {
    const { links } = this.parts;
    // An invitation that nobody has taken up is no link yet.
    const joined = links.all().filter(({ hostUrl, isMember }) => hostUrl !== undefined || isMember);
    return joined.map((record) => ({ party: record.name, state: links.view(record).status.state }));
  }

  /** The port that members were last told of, if the system had chosen it. */
  get knownPort(): number | undefined {
    return this.parts.identity.port;
  }

  list<Kind extends keyof Objects>(actor: Actor, kind: Kind, query: LabelQuery): Page<Objects[Kind]> {
    const terms = parseSelector(query.label);
    const chosen = [...this.#views(actor, kind)].filter(([, { metadata }]) => selects(terms, metadata.labels));
    return pageByName(query, chosen, (view) => view);
  }

  /** Finds one object. Another party's dataset or grant is OWNER/NAME, or NAME if that can mean only one. */
  get<Kind extends keyof Objects>(actor: Actor, kind: Kind, name: string): Objects[Kind] {
    const own = this.#ownView(actor, kind, name);
    if (own) return own;
    const views = this.#views(actor, kind);
    const keys = views.has(name) ? [name] : [...views.keys()].filter((key) => key.endsWith(`/${name}`));
    if (keys.length > 1) throw new MusterError("Conflict", `${quote(name)} could mean ${list(keys, "or")}`);
    const found = views.get(keys[0] ?? "");
    if (found) return found;
    throw noSuch(kind.toLowerCase(), name, views.keys());
  }

  async join(actor: Actor, request: JoinRequest): Promise<Link> {
    return this.parts.links.view(await this.parts.membership.join(actor, request));
  }

  /** Ends the link in both directions, and with it the work that came over it. */
  async leave(actor: Actor, name: string): Promise<Deletion> {
    requireAdmin(actor, "remove a link");
    const { services, links, membership, data } = this.parts;
    const record = links.get(name);
    if (!record) throw noSuch("link", name, this.#views(actor, "Link").keys());
    const bare = { ...record, hostUrl: undefined, isMember: undefined, invitation: undefined };
    // The removal and the leave notice share one commit, so that a crash cannot leave the host untold.
    await Promise.all([
      services.committer.durably(() => {
        if (record.hostUrl !== undefined) data.revokeAllTo(name, actor.user);
        links.put(bare, { reason: "Left", message: `removed by ${actor.user}` });
        services.audit.record(actor, [`Link/${name}`]);
      }),
      membership.sendLeaveNotice(record),
    ]);
    return { kind: "Link", name, deleted: true };
  }

  async deleteDataset(actor: Actor, name: string, force: boolean): Promise<Deletion> {
    const { services, data } = this.parts;
    this.#requireOwn(actor, "Dataset", name);
    const grants = data.grantsFor(name).map((grant) => grant.name);
    if (grants.length > 0 && !force) {
      throw new MusterError(
        "Conflict",
        `dataset ${name} has the grants ${list(grants)}; with --force they are revoked`,
      );
    }
    await services.committer.durably(() => {
      data.deleteDataset(name, actor.user);
      services.audit.record(actor, [`Dataset/${name}`, ...grants.map((grant) => `Grant/${grant}`)]);
    });
    return { kind: "Dataset", name, deleted: true };
  }

  /** Revokes a grant, so that no more jobs start with it. A job that is running goes on. A repeat changes nothing. */
  async revokeGrant(actor: Actor, name: string, reason?: string): Promise<Deletion> {
    const { services, data } = this.parts;
    this.#requireOwn(actor, "Grant", name);
    await services.committer.durably(() => {
      const grant = data.grants.get(name);
      if (grant) data.revoke(grant, { by: actor.user, message: reason || undefined });
      services.audit.record(actor, [`Grant/${name}`]);
    });
    return { kind: "Grant", name, deleted: true };
  }

  #requireOwn(actor: Actor, kind: "Dataset" | "Grant", name: string): void {
    requireAdmin(actor, `delete a ${kind}`);
    const { owner } = this.get(actor, kind, name).metadata;
    if (owner !== undefined)
      throw new MusterError("Conflict", `${name} belongs to ${owner}, and can be deleted only there`);
  }

  /** `apply` shows each of thousands of these, so one is found without a look at the others. */
  #ownView<Kind extends keyof Objects>(actor: Actor, kind: Kind, name: string): Objects[Kind] | undefined {
    const { services, links, data, grantUses } = this.parts;
    const [link, dataset, grant] = [links.get(name), data.datasets.get(name), data.grants.get(name)];
    const views: { [Each in keyof Objects]: () => Objects[Each] | undefined } = {
      Link: () => link && links.view(link),
      Dataset: () => dataset && viewOwnDataset(actor, data, dataset),
      Grant: () => grant && viewOwnGrant(actor, grantUses, services.clock.now(), grant),
    };
    return views[kind]();
  }

  #views<Kind extends keyof Objects>(actor: Actor, kind: Kind): Map<string, Objects[Kind]> {
    const { services, links, data, heldGrants, grantUses } = this.parts;
    const views: { [Each in keyof Objects]: () => Map<string, Objects[Each]> } = {
      Link: () => new Map(links.all().map((record) => [record.name, links.view(record)])),
      Dataset: () => viewDatasets(actor, data, heldGrants),
      Grant: () => viewGrants(actor, data, heldGrants, grantUses, services.clock.now()),
    };
    return views[kind]();
  }
}
