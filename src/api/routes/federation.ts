import { z } from "zod";
import type { Control } from "../../control/index.ts";
import type { Federation } from "../../federation/federation.ts";
import { channelOf, LINK_PATH } from "../../federation/wire/websocket.ts";
import { MusterError } from "../../model/errors.ts";
import { isLoopback } from "../../model/loopback.ts";
import { dataset, datasetManifest, grant, grantManifest } from "../../model/schemas/dataset.ts";
import * as links from "../../model/schemas/link.ts";
import { partyName } from "../../model/schemas/party.ts";
import { deletion, deletionQuery, forceQuery, labelQuery } from "../../model/schemas/requests.ts";
import { validate } from "../../model/schemas/validate.ts";
import { needs, openToAll } from "../access/rules.ts";
import { LARGE, SMALL, STREAM } from "../bounds/bounds.ts";
import type { Checker } from "../checker/checker.ts";
import { BINDING_HEADER } from "../replicas/forwarder.ts";
import { putOne } from "./put.ts";
import { type App, described, named, pageOf } from "./schemas.ts";

const KINDS = [
  { kind: "Link", word: "link", object: links.link, manifest: links.linkManifest },
  { kind: "Dataset", word: "dataset", object: dataset, manifest: datasetManifest },
  { kind: "Grant", word: "grant", object: grant, manifest: grantManifest },
] as const;

export function federationRoutes(app: App, control: Control, federation: Federation, checker: Checker): void {
  for (const { kind, word, object, manifest } of KINDS) {
    const one = `/v1/${word}s/:name`;

    app.get(
      `/v1/${word}s`,
      {
        config: needs("viewer", SMALL),
        schema: { ...described(`list${kind}s`, `${kind}s, by name`, pageOf(object)), querystring: labelQuery },
      },
      ({ actor, query }) => federation.list(actor, kind, query),
    );

    app.get(
      one,
      { config: needs("viewer", SMALL), schema: { ...described(`get${kind}`, `One ${word}`, object), params: named } },
      ({ actor, params }) => federation.get(actor, kind, params.name),
    );

    const summary = kind === "Link" ? "Change a link's terms" : `Create or update a ${word}`;
    app.put(
      one,
      {
        config: needs("admin", LARGE),
        schema: { ...described(`put${kind}`, summary, object), params: named, body: manifest },
      },
      ({ params }, reply) => putOne(control, checker, { kind, name: params.name }, reply),
    );
  }

  const deleting = (id: string, summary: string) => ({
    config: needs("admin", SMALL),
    schema: { ...described(id, summary, deletion), params: named, querystring: forceQuery },
  });
  app.delete(
    "/v1/links/:name",
    deleting("deleteLink", "Remove a link, and end the work that it shares"),
    ({ actor, params }) => federation.leave(actor, params.name),
  );
  app.delete(
    "/v1/datasets/:name",
    deleting("deleteDataset", "Delete a dataset; with force, revoke its grants"),
    (request) => federation.deleteDataset(request.actor, request.params.name, request.query.force ?? false),
  );
  app.delete(
    "/v1/grants/:name",
    {
      config: needs("admin", SMALL),
      schema: { ...described("deleteGrant", "Revoke a grant", deletion), params: named, querystring: deletionQuery },
    },
    ({ actor, params, query }) => federation.revokeGrant(actor, params.name, query.reason),
  );

  linkRoutes(app, federation);
  approvalRoutes(app, federation);
}

function linkRoutes(app: App, federation: Federation): void {
  const { hosting } = federation;

  app.get(
    "/v1/party",
    {
      config: needs("viewer", SMALL),
      schema: described("getParty", "Who this installation is to others", links.party),
    },
    () => federation.party,
  );

  app.post(
    "/v1/links/:name/invite",
    {
      config: needs("admin", SMALL),
      schema: {
        ...described("inviteParty", "Make an invitation, which works once", links.invitation),
        params: z.object({ name: partyName }),
        body: links.inviteRequest.optional(),
      },
    },
    ({ actor, params, body }) => hosting.invite(actor, params.name, validate(links.inviteRequest, body ?? {})),
  );

  app.post(
    "/v1/links/join",
    {
      config: needs("admin", SMALL),
      schema: { ...described("joinHost", "Take up an invitation", links.link), body: links.joinRequest },
    },
    ({ actor, body }) => federation.join(actor, validate(links.joinRequest, body)),
  );

  app.route({
    method: "GET",
    url: LINK_PATH,
    config: openToAll(STREAM),
    schema: {
      summary: "The WebSocket that members dial. They prove who they are by key, and need no token",
      security: [],
    },
    async preHandler({ socket, provenance }) {
      // An https address that is not this server's own is that of a proxy, at which TLS ends.
      const isSafe =
        "encrypted" in socket || isLoopback(provenance.address) || hosting.address?.url.startsWith("https:");
      if (!isSafe) throw new MusterError("Forbidden", "a link that is not on loopback needs TLS");
    },
    handler() {},
    wsHandler(webSocket, { socket, provenance, headers }) {
      const channel = channelOf(webSocket, socket);
      return hosting.answer(
        provenance.isForwarded ? { ...channel, binding: headers[BINDING_HEADER]?.toString() } : channel,
      );
    },
  });
}

function approvalRoutes(app: App, { approvals }: Federation): void {
  const params = z.object({ name: z.string().describe("Its id here, its id at the host, or its name") });
  const onOne = (id: string, summary: string) => ({ ...described(id, summary, links.approval), params });

  app.get(
    "/v1/approvals",
    {
      config: needs("admin", SMALL),
      schema: {
        ...described("listApprovals", "Hosts' work that has not started here, or was rejected", pageOf(links.approval)),
        querystring: links.approvalQuery,
      },
    },
    ({ actor, query }) => approvals.list(actor, query),
  );

  app.get(
    "/v1/approvals/:name",
    { config: needs("admin", SMALL), schema: onOne("getApproval", "All that it would run") },
    ({ actor, params }) => approvals.get(actor, params.name),
  );

  app.post(
    "/v1/approvals/:name/approve",
    { config: needs("admin", SMALL), schema: onOne("approve", "Let it start") },
    ({ actor, params }) => approvals.approve(actor, params.name),
  );

  app.post(
    "/v1/approvals/:name/reject",
    {
      config: needs("admin", SMALL),
      schema: { ...onOne("reject", "Refuse it, which rejects the host's job"), body: links.rejectRequest.optional() },
    },
    ({ actor, params, body }) => approvals.reject(actor, params.name, validate(links.rejectRequest, body ?? {}).reason),
  );
}
