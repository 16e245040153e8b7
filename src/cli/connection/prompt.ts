import { createInterface } from "node:readline";
import { exitCodeFor } from "../exit.ts";

/** A line of standard input. No flag takes a secret, since a command line is shown to other users and kept in history. */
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
