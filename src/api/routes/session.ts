import { z } from "zod";
import type { Control } from "../../control/index.ts";
import { session, sessionRequest, ticket, ticketRequest } from "../../model/schemas/session.ts";
import { validate } from "../../model/schemas/validate.ts";
import type { AccessGuard } from "../access/access-guard.ts";
import { needs, openToAll } from "../access/rules.ts";
import { SMALL } from "../bounds/bounds.ts";
import { closeSession, openSession, originOf } from "../console/browser-session.ts";
import type { Tickets } from "../console/tickets.ts";
import { type App, described } from "./schemas.ts";

export function sessionRoutes(app: App, { sessions, tokens }: Control, guard: AccessGuard, tickets: Tickets): void {
  app.post(
    "/v1/tickets",
    {
      config: needs("viewer", SMALL),
      schema: {
        ...described("createTicket", "A link that opens the console as the caller", ticket),
        body: ticketRequest,
      },
    },
    ({ identity, body }) => tickets.issue(identity.credential, validate(ticketRequest, body).url),
  );

  app.post(
    "/v1/session",
    {
      config: openToAll(SMALL),
      schema: {
        ...described("signIn", "Exchange a ticket for a session", session),
        body: sessionRequest,
        security: [],
      },
    },
    async (request, reply) => {
      const { ticket } = validate(sessionRequest, request.body);
      const credential = await guard.signingIn(reply, () => tickets.redeem(ticket, originOf(request)));
      return openSession(sessions, reply, credential);
    },
  );

  app.delete(
    "/v1/session",
    {
      config: { ...needs("viewer", SMALL), revokes: true },
      schema: described("signOut", "End this browser's session", z.object({})),
    },
    async ({ actor, identity }, reply) => {
      await closeSession(sessions, reply);
      guard.openRequests.end(identity.session?.id ?? "");
      // Nobody was ever shown the token of a console sign-in, so it has no other use.
      if (identity.token?.signIn === "console") await tokens.revoke(actor, identity.token.id);
      return {};
    },
  );
}
