import { rmSync } from "node:fs";
import { type Command, Option } from "commander";
import { HttpConnection } from "../../client/connection.ts";
import { transportTrusting } from "../../client/node-transport.ts";
import { createHome, findHome, type Home, writePrivateFile } from "../../home/home.ts";
import { MusterError, messageOf } from "../../model/errors.ts";
import { isLoopback } from "../../model/loopback.ts";
import type { SignInMethods } from "../../model/schemas/sign-in.ts";
import { askForSecret } from "../connection/prompt.ts";
import { checkToken, checkUrl, clientOf, type Remote, readAuthority, readLogin } from "../connection/remote.ts";
import { examples, nonEmpty } from "../options.ts";
import { note } from "../output/terminal.ts";

interface LoginOptions {
  readonly browser?: boolean;
  readonly withToken?: boolean;
  readonly caFile?: string;
}

const REVOKE_WITHIN_MS = 5000;

export function addLogin(program: Command): void {
  program
    .command("login")
    .summary("Use another server from now on")
    .description(
      "Use another server until logout. On a terminal it signs in through the server's identity provider, if there is one. " +
        "Otherwise the token is MUSTER_TOKEN, or is read from standard input.",
    )
    .argument("<url>", "the server's")
    .option("--browser", "sign in through the provider, in a browser here")
    .option("--no-browser", "the same, in a browser on any machine")
    .addOption(new Option("--with-token", "ask for a token, though there is a provider").conflicts("browser"))
    .option("--ca-file <file>", "trust this authority, in PEM (default: MUSTER_CA_FILE)", nonEmpty)
    .addHelpText("after", examples("muster login https://muster.example.com", "muster login $URL < token.txt"))
    .action(login);
  program.command("logout").description("Go back to the server on this machine").action(logout);
}

async function login(address: string, options: LoginOptions): Promise<void> {
  const url = checkUrl(address);
  if (url.startsWith("http:") && !isLoopback(new URL(url).hostname)) {
    note("this is plain HTTP, so anyone on the network can read the token", "yellow");
  }
  const ca = readAuthority(options.caFile);
  const remote = { url, ...(await obtainToken(new HttpConnection(url, "", transportTrusting(ca)), options)), ca };
  const { user, role, expiresAt } = await clientOf(remote).server();
  const home = findHome();
  createHome(home);
  writePrivateFile(home.login, `${JSON.stringify(remote, null, 2)}\n`);
  note(`logged in to ${url} as ${user}${expiresAt ? `, with the role ${role}, until ${expiresAt}` : ""}`);
  warnOfOverride();
}

async function obtainToken(
  connection: HttpConnection,
  { browser, withToken }: LoginOptions,
): Promise<Pick<Remote, "token" | "signIn">> {
  const given = process.env.MUSTER_TOKEN;
  if (browser !== undefined || (!withToken && !given && process.stdin.isTTY)) {
    const { oidcUrl } = await connection.json<SignInMethods>({ method: "GET", path: ["sign-in"] });
    if (oidcUrl !== undefined) {
      const { signInWithOidc } = await import("../connection/oidc.ts");
      const { id, secret } = await signInWithOidc(connection, oidcUrl, browser ?? true);
      return { token: secret, signIn: id };
    }
    if (browser !== undefined) {
      throw new MusterError("Unsupported", `${connection.url} has no identity provider; log in with a token`);
    }
  }
  return { token: checkToken(given || (await askForSecret("Token"))) };
}

async function logout(): Promise<void> {
  const home = findHome();
  await revokeSignIn(home).catch((error: unknown) => {
    if (Object(error).code !== "Unauthorized") note(`the token was not revoked: ${messageOf(error)}`, "yellow");
  });
  rmSync(home.login, { force: true });
  note("logged out");
  warnOfOverride();
}

/** Revokes a token that came from the identity provider. One that was given to `login` may be in use elsewhere. */
async function revokeSignIn(home: Home): Promise<void> {
  const remote = readLogin(home);
  if (!remote?.signIn) return;
  await clientOf(remote).revokeToken(remote.signIn, { signal: AbortSignal.timeout(REVOKE_WITHIN_MS) });
}

function warnOfOverride(): void {
  if (process.env.MUSTER_URL) note("MUSTER_URL is set, and commands use it for as long as it is", "yellow");
}
