import type { Argument, Command, Option } from "commander";
import { MusterClient } from "../client/client.ts";
import { transportTrusting } from "../client/node-transport.ts";
import { findHome } from "../home/home.ts";
import { JOB_STATE_GROUPS, JOB_STATES } from "../model/lifecycles/job.ts";
import { findRemote, type Remote } from "./connection/remote.ts";
import { findServer } from "./connection/server-process.ts";
import { OBJECT_KINDS, singular } from "./views/kinds.ts";

/** Tells the shell to offer files, as only it knows how. */
export const FILES = ":files";

const ANSWER_WITHIN_MS = 2000;

/** Suggests what the last typed word may become. The shell picks the suggestions that start with it. */
export async function suggestWords(program: Command, typed: readonly string[]): Promise<readonly string[]> {
  const current = typed.at(-1) ?? "";
  const [name, ...words] = typed.slice(0, -1);
  const help = program.createHelp();
  if (name === undefined || name === "help") return help.visibleCommands(program).map((command) => command.name());
  const command = program.commands.find((each) => each.name() === name);
  if (!command) return [];
  if (command.commands.length > 0) return suggestWords(command, typed.slice(1));

  const operands: string[] = [];
  let awaited: Option | undefined;
  // Bash makes three words of --queue=name.
  for (const word of words.filter((each) => each !== "=")) {
    if (word === "--") return [FILES];
    if (awaited) awaited = undefined;
    else if (!word.startsWith("-")) operands.push(word);
    else awaited = command.options.find(({ long, short, required }) => required && [long, short].includes(word));
  }
  if (awaited) return valuesOf(awaited, /<(\w+)/.exec(awaited.flags)?.[1]);

  const last = command.registeredArguments.at(-1);
  const argument = command.registeredArguments[operands.length] ?? (last?.variadic ? last : undefined);
  if (!argument || current.startsWith("-")) return help.visibleOptions(command).flatMap(({ long }) => long ?? []);
  return valuesOf(argument, argument.name() === "name" ? operands[0] : argument.name());
}

/** Suggests values for an argument or option. Its name in the help says what it takes: `<file>`, `<job>`, `<queue>`. */
async function valuesOf({ argChoices }: Argument | Option, valueName = ""): Promise<readonly string[]> {
  if (argChoices) return argChoices;
  if (valueName === "file") return [FILES];
  if (valueName === "states") return [...Object.keys(JOB_STATE_GROUPS), ...JOB_STATES];
  const kind = OBJECT_KINDS.find((each) => each !== "tasks" && [each, singular(each)].includes(valueName));
  if (kind === undefined) return [];
  try {
    // Pressing Tab never starts a server.
    const server: Remote | undefined = findRemote(findHome()) ?? (await findServer(findHome()));
    if (!server) return [];
    const signal = AbortSignal.timeout(ANSWER_WITHIN_MS);
    const send = transportTrusting(server.ca);
    const client = new MusterClient({ ...server, transport: (request) => send({ ...request, signal }) });
    const names = (await client.list(kind, { limit: 200 })).items.map(({ metadata }) => metadata.name);
    // Bash expands the words that it is given, so only plain names are offered.
    return [...new Set(names)].filter((each) => /^[\w.-]+$/.test(each));
  } catch {
    return [];
  }
}
