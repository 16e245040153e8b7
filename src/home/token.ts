import { randomBytes } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { type Home, writePrivateFile } from "./home.ts";

/** The installation's token, which is made on first use and stays the same across restarts. */
export function ownerToken(home: Home): string {
  const kept = existsSync(home.token) ? readFileSync(home.token, "utf8").trim() : "";
  if (/^\S{16,}$/.test(kept)) return kept;
  const token = `muster_${randomBytes(32).toString("base64url")}`;
  writePrivateFile(home.token, `${token}\n`);
  return token;
}
