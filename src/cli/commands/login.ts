import { rmSync } from "node:fs";
import { createInterface } from "node:readline";
import type { Command } from "commander";
import { MusterClient } from "../../client/client.ts";
import { createHome, findHome, writePrivateFile } from "../../home/home.ts";
import { checkToken, checkUrl, type Remote } from "../connection/remote.ts";
import { nodeTransport } from "../connection/transport.ts";
import { exitCodeFor } from "../exit.ts";
import { examples } from "../options.ts";
import { note } from "../output/terminal.ts";

export function addLogin(program: Command): void {
  program
    .command("login")
    .summary("Use another server from now on")
    .description("Use another server until logout. The token is MUSTER_TOKEN, or else is read from standard input.")
    .argument("<url>", "the server's")
    .addHelpText("after", examples("muster login https://muster.example.com", "muster login $URL < token.txt"))
    .action(login);
  program.command("logout").description("Go back to the server on this machine").action(logout);
}

async function login(address: string): Promise<void> {
  const url = checkUrl(address);
  if (!/^(https:|http:\/\/(localhost|127(\.\d+){3}|\[::1\])([:/]|$))/.test(url)) {
    note("this is plain HTTP, so anyone on the network can read the token", "yellow");
  }
  const remote: Remote = { url, token: checkToken(process.env.MUSTER_TOKEN || (await askForToken())) };
  const { user } = await new MusterClient({ ...remote, transport: nodeTransport }).server();
  const home = findHome();
  createHome(home);
  writePrivateFile(home.login, `${JSON.stringify(remote, null, 2)}\n`);
  note(`logged in to ${url} as ${user}`);
  warnOfOverride();
}

function logout(): void {
  rmSync(findHome().login, { force: true });
  note("logged out");
  warnOfOverride();
}

function warnOfOverride(): void {
  if (process.env.MUSTER_URL) note("MUSTER_URL is set, and commands use it for as long as it is", "yellow");
}

/** There is no flag for it, since a command line is shown to other users and kept in history. */
async function askForToken(): Promise<string> {
  const terminal = process.stdin.isTTY === true;
  // With no output stream, what is typed is not echoed.
  const lines = createInterface({ input: process.stdin, terminal });
  lines.on("SIGINT", () => process.exit(exitCodeFor("SIGINT")));
  if (terminal) process.stderr.write("Token: ");
  const { value = "" } = await lines[Symbol.asyncIterator]().next();
  lines.close();
  if (terminal) process.stderr.write("\n");
  return value;
}
