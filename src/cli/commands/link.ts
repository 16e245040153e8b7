import type { Command } from "commander";
import { connect } from "../connection/session.ts";
import { readSource } from "../files.ts";
import { durationMs, examples, nonEmpty, type OutputOptions, outputOption } from "../options.ts";
import { printData } from "../output/data.ts";
import { note, print, printable } from "../output/terminal.ts";

interface JoinOptions extends OutputOptions {
  readonly queue?: string;
  readonly allowLocal?: boolean;
  readonly shareLogs?: boolean;
}

export function addLink(program: Command): void {
  const link = program.command("link").description("Link this installation with another party's");
  link
    .command("invite")
    .summary("Invite a party to be a member of this host")
    .description("Print an invitation for one party. It works once, so send it in a way that only they can read.")
    .argument("<party>", "that party's name", nonEmpty)
    .option("--ttl <duration>", "how long it works (default: 24h)", durationMs)
    .option("--url <url>", "where that party reaches this server (default: serve --advertise)", nonEmpty)
    .addOption(outputOption())
    .addHelpText("after", examples("muster link invite hospital-b"))
    .action(invite);
  link
    .command("join")
    .summary("Take up a host's invitation")
    .description("Become a member of a host. Its work runs here only once it is approved.")
    .argument("<invitation>", "what link invite printed; - is standard input", nonEmpty)
    .option("--queue <queue>", "where the host's work runs (default: default)", nonEmpty)
    .option("--allow-local", "let the host's work run as processes of this server's user")
    .option("--share-logs", "let the host read the logs and messages of its work")
    .addOption(outputOption())
    .addHelpText("after", examples("muster link join --queue partners - < invitation.txt"))
    .action(join);
  link
    .command("leave")
    .summary("Remove a link")
    .description("Remove a link, as its host or as its member. The credential is revoked, and the shared work ends.")
    .argument("<party>", "the other party", nonEmpty)
    .addOption(outputOption())
    .addHelpText("after", examples("muster link leave hospital-a"))
    .action(leave);
}

async function invite(
  party: string,
  { ttl, url, output }: OutputOptions & { ttl?: number; url?: string },
): Promise<void> {
  const { client } = await connect();
  const made = await client.invite(party, { url, ttl: ttl === undefined ? undefined : `${ttl}ms` });
  if (output) return printData(output, made);
  print([made.invitation]);
  note(
    `It works once, until ${made.expiresAt}, and leads to ${made.url}. At ${party}, run: muster link join INVITATION`,
  );
}

async function join(given: string, { output, ...terms }: JoinOptions): Promise<void> {
  const { decodeText } = await import("../../formats/text.ts");
  const invitation = given === "-" ? decodeText(await readSource(given)) : given;
  const { client } = await connect();
  const link = await client.join(invitation, terms);
  if (output) return printData(output, link);
  const { metadata, spec, status } = link;
  print([
    printable(`joined ${metadata.name}, whose key is ${status.fingerprint}; its work runs in queue ${spec.queue}`),
  ]);
}

async function leave(party: string, { output }: OutputOptions): Promise<void> {
  const { client } = await connect();
  const deletion = await client.delete("links", party);
  if (output) return printData(output, deletion);
  print([printable(`link ${party} removed`)]);
}
