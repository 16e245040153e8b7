import { z } from "zod";
import type { Control } from "../../control/index.ts";
import { MusterError } from "../../model/errors.ts";
import { auditEntry, auditQuery } from "../../model/schemas/audit.ts";
import { newToken, token, tokenQuery, tokenRequest } from "../../model/schemas/token.ts";
import { quote, suggest } from "../../model/wording.ts";
import { MEDIUM, SMALL } from "../bounds/bounds.ts";
import type { Checker } from "../checker/checker.ts";
import { type App, described, pageOf } from "../routes/schemas.ts";
import { needs } from "./rules.ts";

export function accessRoutes(
  app: App,
  { tokens, audit }: Control,
  checker: Checker,
  actions: ReadonlySet<string>,
): void {
  app.post(
    "/v1/tokens",
    {
      config: needs("viewer", MEDIUM),
      schema: {
        ...described("createToken", "Make a token, with no more power than the caller has", newToken, 201),
        body: tokenRequest.optional(),
      },
    },
    async (request, reply) => {
      const made = await tokens.create(request.actor, await checker.read(request, "tokenRequest"));
      reply.code(201).header("cache-control", "no-store");
      return made;
    },
  );

  app.get(
    "/v1/tokens",
    {
      config: needs("viewer", SMALL),
      schema: {
        ...described("listTokens", "One's own tokens, or for an admin everyone's, oldest first", pageOf(token)),
        querystring: tokenQuery,
      },
    },
    ({ actor, query }) => tokens.list(actor, query),
  );

  app.delete(
    "/v1/tokens/:id",
    {
      config: { ...needs("viewer", SMALL), revokes: true },
      schema: {
        ...described("revokeToken", "End a token, and those that were made with it", pageOf(token)),
        params: z.object({ id: z.string() }),
      },
    },
    async ({ actor, params }) => ({ items: await tokens.revoke(actor, params.id) }),
  );

  app.get(
    "/v1/audit",
    {
      config: needs("admin", SMALL),
      schema: {
        ...described("listAudit", "Who changed what, and who was refused, newest first", pageOf(auditEntry)),
        querystring: auditQuery,
      },
    },
    async ({ actor, query, holdings }) => {
      const page = await audit.read(actor, query, holdings.closed);
      const { action } = query;
      // A misspelt action must not read as "nobody did that". An earlier version's actions are still found.
      if (action === undefined || page.items.length > 0 || actions.has(action)) return page;
      const similar = [...actions].filter((each) => each.toLowerCase().includes(action.toLowerCase()));
      const advice = suggest(action, similar.length > 0 ? similar : actions);
      throw new MusterError("Invalid", `unknown action ${quote(action)}${advice}`);
    },
  );
}
