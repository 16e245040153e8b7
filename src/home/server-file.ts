import { readFileSync } from "node:fs";
import type { Home } from "./home.ts";
import { writeRunFile } from "./run-file.ts";

/** What a running server tells the commands of its own user. After a crash the file is stale. */
export interface ServerFile {
  readonly url: string;
  readonly token: string;
  readonly pid: number;
  readonly version: string;
  /** It was started by a command that needed it, and may be restarted by one. */
  readonly background: boolean;
  /** It is on PostgreSQL, so another process may answer its API. */
  readonly replica?: boolean;
}

export function writeServerFile(home: Home, file: ServerFile): void {
  writeRunFile(home.serverFile, `${JSON.stringify(file, null, 2)}\n`);
}

/** Undefined if there is none, or none that can be used: the next server writes it anew. */
export function readServerFile(home: Home): ServerFile | undefined {
  try {
    const file: ServerFile = JSON.parse(readFileSync(home.serverFile, "utf8"));
    return URL.canParse(file.url) && typeof file.token === "string" && file.pid > 0 ? file : undefined;
  } catch {
    return undefined;
  }
}
