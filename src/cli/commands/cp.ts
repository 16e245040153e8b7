import { type Command, Option } from "commander";
import { connect } from "../connection/session.ts";
import { UsageError } from "../exit.ts";
import type { CopyOptions, TaskPath } from "../jobs/copy.ts";
import { count, examples, nonEmpty } from "../options.ts";

export function addCp(program: Command): void {
  program
    .command("cp")
    .summary("Fetch a job's outputs, or copy from or to a running task")
    .description(
      "Fetch a job's saved outputs, an array's into a folder for each task. While a task runs, copy from or to any of its paths.",
    )
    .argument("<source>", "JOB:PATH, JOB: for all of its outputs, or a path of this machine")
    .argument(
      "[destination]",
      "the same; a folder that exists gets the source inside it, as with cp, and - prints a file",
    )
    .option("--task <task>", "only this one, as GROUP-INDEX or INDEX", nonEmpty)
    .option("--attempt <number>", "the saved outputs of this attempt (default: each task's last)", count)
    .addOption(new Option("--snapshot", "the files that the job was submitted with").conflicts(["task", "attempt"]))
    .addOption(new Option("-l, --list", "list a folder of the saved outputs, and copy nothing").conflicts("snapshot"))
    .addHelpText(
      "after",
      examples(
        "muster cp train:results ./out",
        "muster cp train:checkpoints/last.pt . --task main-3",
        "muster cp --list train:results",
        "muster cp settings.yaml train:",
      ),
    )
    .action(cp);
}

async function cp(
  source: string,
  destination: string | undefined,
  options: CopyOptions & { list?: boolean },
): Promise<void> {
  if (options.list) return list(source, destination, options);
  if (destination === undefined) throw new UsageError("give a destination, or --list to see what is there");
  const [from, to] = [taskPathIn(source), taskPathIn(destination)];
  const { download, upload } = await import("../jobs/copy.ts");
  if (source === "" || destination === "") throw new UsageError('a path is empty; "." is this folder');
  if (from && to) throw new UsageError("both sides name a job; give a job another's outputs with run --input");
  if (from && options.snapshot && from.path !== ".")
    throw new UsageError("--snapshot is copied whole; write JOB: alone");
  if (from) return download((await connect()).client, from, destination, options);
  if (!to) throw new UsageError("neither side names a job; write one as JOB:PATH");
  if (options.snapshot || options.attempt) throw new UsageError("--snapshot and --attempt are for copying from a job");
  await upload((await connect()).client, source, to, options);
}

async function list(source: string, destination: string | undefined, options: CopyOptions): Promise<void> {
  const from = taskPathIn(source);
  if (!from || destination !== undefined) throw new UsageError("--list takes one JOB:PATH, and no destination");
  const { listOutputs } = await import("../jobs/list-outputs.ts");
  await listOutputs((await connect()).client, from, options);
}

/** As with scp, a ":" that comes after a "/" is part of a file's name. */
function taskPathIn(text: string): TaskPath | undefined {
  const [, job, path] = /^([A-Za-z0-9][\w.-]*):(.*)$/s.exec(text) ?? [];
  return job === undefined ? undefined : { job, path: path || "." };
}
