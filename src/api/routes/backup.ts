import type { Readable } from "node:stream";
import { z } from "zod";
import type { Control } from "../../control/control.ts";
import { needs } from "../access/rules.ts";
import { closeSignal } from "../stream.ts";
import { type App, described } from "./schemas.ts";

export interface Backup {
  readonly content: Readable;
  readonly bytes: number;
}

export type MakeBackup = (signal: AbortSignal) => Promise<Backup>;

const TYPE = "application/vnd.sqlite3";

export function backupRoutes(app: App, control: Control, makeBackup: MakeBackup): void {
  const schema = described("backup", "A copy of the whole database, as of one moment", z.string().describe(TYPE));
  app.post("/v1/backup", { config: needs("admin"), schema }, async ({ actor }, reply) => {
    await control.reads.beforeBackup(actor);
    const { content, bytes } = await makeBackup(closeSignal(reply));
    return reply.type(TYPE).header("content-length", bytes).header("cache-control", "no-store").send(content);
  });
}
