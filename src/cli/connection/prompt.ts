import { createInterface } from "node:readline";
import { exitCodeFor } from "../exit.ts";

/** Reads a secret from standard input. No flag takes one, since other users and the history can see a command line. */
export async function askForSecret(label: string): Promise<string> {
  const terminal = process.stdin.isTTY === true;
  // With no output stream, what is typed is not echoed.
  const lines = createInterface({ input: process.stdin, terminal });
  lines.on("SIGINT", () => process.exit(exitCodeFor("SIGINT")));
  if (terminal) process.stderr.write(`${label}: `);
  const { value = "" } = await lines[Symbol.asyncIterator]().next();
  lines.close();
  if (terminal) process.stderr.write("\n");
  return value;
}
