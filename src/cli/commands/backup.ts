import { existsSync } from "node:fs";
import { open, rename, rm } from "node:fs/promises";
import { resolve } from "node:path";
import type { Command } from "commander";
import { MusterError, messageOf } from "../../model/errors.ts";
import { list, plural } from "../../model/wording.ts";
import type { Restored } from "../../server/backup.ts";
import { connect } from "../connection/session.ts";
import { UsageError } from "../exit.ts";
import { examples } from "../options.ts";
import { note } from "../output/terminal.ts";
import { addDatabaseFlags, readServerOptions, type ServerFlags } from "../server-options.ts";

export function addBackup(program: Command): void {
  addDatabaseFlags(program.command("backup"))
    .summary("Save the database to a file, while the server runs")
    .argument("<file>")
    .option("--force", "replace the file if it is there")
    .option("--offline", "read the database of a server that has stopped, as for a move")
    .addHelpText("after", examples("muster backup monday.db", "muster stop && muster backup --offline last.db"))
    .action(backup);
  addDatabaseFlags(program.command("restore"))
    .summary("Fill a new database from a backup")
    .description("Fill a new database from a backup. Run it where the server will run, before that starts.")
    .argument("<file>")
    .option("--move", "hold nothing: the backup is the last state of a server that will not run again")
    .addHelpText(
      "after",
      examples("muster restore monday.db", "muster restore --move last.db --database postgres://db/muster"),
    )
    .action(restore);
}

interface BackupFlags extends ServerFlags {
  readonly force?: boolean;
  readonly offline?: boolean;
}

/** The file appears only once it is whole and on disk. */
async function backup(file: string, { force, offline, ...flags }: BackupFlags): Promise<void> {
  if (!offline && Object.keys(flags).length > 0) throw new UsageError("--config and --database are for --offline");
  if (!force && existsSync(file)) throw new MusterError("Conflict", `${file} exists; add --force to replace it`);
  const content = offline ? await readOffline(flags) : (await connect()).client.backup();
  const draft = `${file}.${process.pid}.part`;
  try {
    const handle = await open(draft, "wx", 0o600);
    try {
      for await (const bytes of content) await handle.writeFile(bytes);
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
  note(`saved ${file}; it holds credentials and jobs' manifests, so keep it private`);
}

async function readOffline(flags: ServerFlags): Promise<AsyncIterable<Uint8Array>> {
  const options = await readServerOptions(flags);
  const { makeOfflineBackup } = await import("../../server/backup.ts");
  return (await makeOfflineBackup(options)).content;
}

async function restore(file: string, { move = false, ...flags }: ServerFlags & { move?: boolean }): Promise<void> {
  const options = await readServerOptions(flags);
  const { restoreBackup } = await import("../../server/backup.ts");
  const { database, held, keyless } = await restoreBackup(options, resolve(file), move);
  note(`restored ${file} into ${database}`);
  if (held) for (const line of describeHeld(held)) note(line);
  if (keyless === 0) return;
  const advice = `copy the folder "keys" of the old MUSTER_HOME to ${options.home.keys}`;
  note(`without the key to its submitter's environment, work cannot start (jobs and swarms: ${keyless}); ${advice}`);
}

function describeHeld({ token, link, grant, job, swarm }: NonNullable<Restored["held"]>): string[] {
  const counted = (counts: Record<string, number>): string =>
    list(Object.entries(counts).flatMap(([noun, count]) => (count > 0 ? plural(count, noun) : [])));
  const lines = ["Anything may have happened since the backup, so every browser is signed out."];
  if (token + link + grant > 0) lines.push(`Held, and giving no access: ${counted({ token, link, grant })}.`);
  if (job + swarm > 0)
    lines.push(`Held, and starting nothing: ${counted({ job, swarm })}. Tasks that still run are adopted.`);
  if (lines.length === 1) return lines;
  return [
    ...lines,
    'Once the server runs, "muster confirm" here lists them, and "muster confirm KIND NAME" or "muster confirm KIND --all" releases them.',
    ...(job > 0 ? ['A job\'s owner can also release it, with "muster resume JOB", or cancel it.'] : []),
  ];
}
