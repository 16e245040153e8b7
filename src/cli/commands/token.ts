import { type Command, Option } from "commander";
import type { MusterClient } from "../../client/client.ts";
import { ROLES } from "../../model/roles.ts";
import type { Token, TokenRequest } from "../../model/schemas/token.ts";
import { connect } from "../connection/session.ts";
import { UsageError } from "../exit.ts";
import { examples, nonEmpty, type OutputOptions, outputOption, repeated } from "../options.ts";
import { printData } from "../output/data.ts";
import { TextTable } from "../output/table.ts";
import { note, print, printable } from "../output/terminal.ts";
import { readPages } from "../views/listing.ts";

interface CreateOptions extends OutputOptions, Omit<TokenRequest, "groups"> {
  /** The token's groups, or false for `--no-group`. */
  readonly group?: string[] | false;
}

interface UserOptions extends OutputOptions {
  readonly user?: string;
}

export function addToken(program: Command): void {
  const token = program.command("token").description("Make, list and revoke tokens");
  token
    .command("create")
    .summary("Make a token, and print it")
    .description("Make a token, and print it this once. It has no more power than yours, and ends when yours does.")
    .option("--user <name>", "whose it is; only an admin may name another (default: you)", nonEmpty)
    .addOption(new Option("--role <role>", "(default: user)").choices(ROLES))
    .option("--group <name>", "(repeatable; default: yours, if it is your own)", (name, earlier: string[] | false) =>
      repeated(name, earlier || []),
    )
    .option("--no-group", "in none of your groups")
    .option("--ttl <duration>", "how long it works (default: 30d)", nonEmpty)
    .option("--description <text>", "what it is for")
    .addOption(outputOption())
    .addHelpText(
      "after",
      examples(
        "muster token create --user ada --role admin --ttl 90d",
        "muster token create --user bob --group vision",
      ),
    )
    .action(create);
  token
    .command("list")
    .description("List your tokens, or as an admin everyone's")
    .option("--user <name>", "only this user's", nonEmpty)
    .addOption(outputOption())
    .addHelpText("after", examples("muster token list --user bob"))
    .action(list);
  token
    .command("revoke")
    .summary("End tokens at once")
    .description("End tokens at once, with those that were made with them, and their sessions and open streams.")
    .argument("[id...]", "as token list shows them")
    .option("--user <name>", "all of this user's", nonEmpty)
    .addOption(outputOption())
    .addHelpText("after", examples("muster token revoke 3f9c01d27b4e", "muster token revoke --user bob"))
    .action(revoke);
}

async function create({ output, group, ...request }: CreateOptions): Promise<void> {
  const { client } = await connect();
  const made = await client.createToken({ ...request, groups: group === false ? [] : group });
  if (output) return printData(output, made);
  print([printable(made.secret)]);
  note(`token ${made.id} is for ${made.user}, as ${made.role}, until ${made.expiresAt}; it is not shown again`);
}

async function list({ output, user }: UserOptions): Promise<void> {
  const items = await tokensOf((await connect()).client, user);
  if (output) return printData(output, { items });
  if (items.length === 0) return note("there are no tokens");
  const rows = items.map((each) => {
    const { id, user, role, groups, expiresAt, parent, description } = each;
    return [id, user, role, groups.join(","), expiresAt, parent, description];
  });
  print(new TextTable().lines([["ID", "USER", "ROLE", "GROUPS", "EXPIRES", "MADE-WITH", "DESCRIPTION"], ...rows]));
}

async function revoke(ids: string[], { output, user }: UserOptions): Promise<void> {
  if (ids.length > 0 === (user !== undefined)) throw new UsageError("give either the ids of tokens, or --user");
  if (ids.some((id) => id.startsWith("muster_"))) {
    throw new UsageError('that is a token itself; "muster token list" shows its id');
  }
  const { client } = await connect();
  const chosen = user === undefined ? ids : (await tokensOf(client, user)).map(({ id }) => id);
  const own = ancestry((await client.server()).token, await tokensOf(client));
  const ended = new Map<string, Token>();
  // Revocations that end the caller's own token go last, or the rest would be refused.
  for (const id of chosen.toSorted((a, b) => own.indexOf(a) - own.indexOf(b))) {
    const tokens = ended.has(id) ? [] : await client.revokeToken(id);
    for (const token of tokens) ended.set(token.id, token);
    if (!output) print(tokens.map((token) => printable(`token ${token.id} of ${token.user} revoked`)));
  }
  if (output) return printData(output, { items: [...ended.values()] });
  if (ended.size === 0) note(`${user} has no tokens`);
}

/** Returns the ids of a token's ancestors, eldest first, and then its own. */
function ancestry(id: string | undefined, all: readonly Token[]): string[] {
  return id === undefined ? [] : [...ancestry(all.find((token) => token.id === id)?.parent, all), id];
}

async function tokensOf(client: MusterClient, user?: string): Promise<Token[]> {
  return (await readPages((page) => client.tokens({ user, ...page }))).items;
}
