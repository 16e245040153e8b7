import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Installation } from "./muster.ts";

export function databaseFiles({ home }: Installation) {
  return readdirSync(home.dir).flatMap((name) => (name.startsWith("muster.db") ? join(home.dir, name) : []));
}

/** The server dies and its database is lost, while its tasks go on. Answers with what `restore` says. */
export async function loseAndRestore(muster: Installation, backup: string) {
  await muster.kill();
  for (const file of databaseFiles(muster)) rmSync(file);
  const { code, stderr } = await muster.run(["restore", backup]);
  if (code !== 0) throw new Error(stderr);
  await muster.start();
  return stderr;
}
