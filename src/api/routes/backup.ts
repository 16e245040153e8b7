import type { Readable } from "node:stream";
import { z } from "zod";
import type { Control } from "../../control/index.ts";
import { confirmation, unconfirmed } from "../../model/schemas/unconfirmed.ts";
import { needs } from "../access/rules.ts";
import { MEDIUM, SMALL, STREAM } from "../bounds/bounds.ts";
import type { Checker } from "../checker/checker.ts";
import { closeSignal } from "../stream.ts";
import { type App, described, pageOf } from "./schemas.ts";

export interface Backup {
  readonly content: Readable;
  readonly bytes: number;
}

export type MakeBackup = (signal: AbortSignal) => Promise<Backup>;

const TYPE = "application/vnd.sqlite3";

export function backupRoutes(app: App, control: Control, checker: Checker, makeBackup: MakeBackup): void {
  const schema = described("backup", "A copy of the whole database, as of one moment", z.string().describe(TYPE));
  app.post("/v1/backup", { config: needs("admin", STREAM), schema }, async ({ actor }, reply) => {
    await control.reads.beforeBackup(actor);
    const { content, bytes } = await makeBackup(closeSignal(reply));
    return reply.type(TYPE).header("content-length", bytes).header("cache-control", "no-store").send(content);
  });

  app.get(
    "/v1/unconfirmed",
    {
      config: needs("admin", SMALL),
      schema: described("listUnconfirmed", "All that a restore holds", pageOf(unconfirmed)),
    },
    ({ actor }) => ({ items: control.confirmations.list(actor) }),
  );

  app.post(
    "/v1/confirm",
    {
      config: needs("admin", MEDIUM),
      schema: {
        ...described("confirm", "Release some of what a restore holds", pageOf(unconfirmed)),
        body: confirmation,
      },
    },
    async (request) => ({
      items: await control.confirmations.confirm(request.actor, await checker.read(request, "confirmation")),
    }),
  );
}
