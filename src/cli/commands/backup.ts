import { existsSync } from "node:fs";
import { open, rename, rm } from "node:fs/promises";
import { resolve } from "node:path";
import type { Command } from "commander";
import { MusterError, messageOf } from "../../model/errors.ts";
import { connect } from "../connection/session.ts";
import { examples } from "../options.ts";
import { note } from "../output/terminal.ts";
import { addDatabaseFlags, readServerOptions, type ServerFlags } from "../server-options.ts";

export function addBackup(program: Command): void {
  program
    .command("backup")
    .summary("Save the database to a file, while the server runs")
    .argument("<file>")
    .option("--force", "replace the file if it is there")
    .addHelpText("after", examples("muster backup monday.db"))
    .action(backup);
  addDatabaseFlags(program.command("restore"))
    .summary("Fill a new database from a backup")
    .description("Fill a new database from a backup. Run it where the server will run, before that starts.")
    .argument("<file>")
    .addHelpText(
      "after",
      examples("muster restore monday.db", "muster restore monday.db --database postgres://db/muster"),
    )
    .action(restore);
}

/** The file appears only once it is whole and on disk. */
async function backup(file: string, { force }: { force?: boolean }): Promise<void> {
  if (!force && existsSync(file)) throw new MusterError("Conflict", `${file} exists; add --force to replace it`);
  const { client } = await connect();
  const draft = `${file}.${process.pid}.part`;
  try {
    const handle = await open(draft, "wx", 0o600);
    try {
      for await (const bytes of client.backup()) await handle.writeFile(bytes);
      await handle.sync();
    } finally {
      await handle.close();
    }
    await rename(draft, file);
  } catch (error) {
    await rm(draft, { force: true });
    throw error instanceof MusterError
      ? error
      : new MusterError("Invalid", `cannot write ${file}: ${messageOf(error)}`);
  }
  note(`saved ${file}; it holds credentials and jobs' environments, so keep it private`);
}

async function restore(file: string, flags: ServerFlags): Promise<void> {
  const options = await readServerOptions(flags);
  const { restoreBackup } = await import("../../server/backup.ts");
  note(`restored ${file} into ${await restoreBackup(options, resolve(file))}`);
}
