import { readFileSync } from "node:fs";
import type { Home } from "./home.ts";
import { writeRunFile } from "./run-file.ts";

/** What a running server tells the commands of its own user. After a crash the file is stale. */
export interface ServerFile {
  readonly url: string;
  readonly token: string;
  readonly pid: number;
  readonly version: string;
  /** Whether a command started the server because it needed one. A command may then restart it too. */
  readonly background: boolean;
  /** Whether the server is on PostgreSQL, so that another process may answer its API. */
  readonly replica?: boolean;
}

export function writeServerFile(home: Home, file: ServerFile): void {
  writeRunFile(home.serverFile, `${JSON.stringify(file, null, 2)}\n`);
}

/** Returns undefined if the file is missing or unusable. The next server writes it anew. */
export function readServerFile(home: Home): ServerFile | undefined {
  try {
    const file: ServerFile = JSON.parse(readFileSync(home.serverFile, "utf8"));
    return URL.canParse(file.url) && typeof file.token === "string" && file.pid > 0 ? file : undefined;
  } catch {
    return undefined;
  }
}
