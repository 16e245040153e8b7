import { createHome, type Home } from "../home/home.ts";
import { readServerFile } from "../home/server-file.ts";
import { MusterError } from "../model/errors.ts";
import { tryLock } from "../store/sqlite.ts";
import { withErrorContext } from "./error-context.ts";

/** Locks the home, and returns a function that unlocks it. */
export function lockHome(home: Home): Promise<() => void> {
  return withErrorContext(`cannot use ${home.dir}`, () => {
    createHome(home);
    const unlock = tryLock(home.lock);
    if (unlock) return unlock;
    const other = readServerFile(home);
    const which = other ? ` (pid ${other.pid}, at ${other.url})` : "";
    throw new MusterError(
      "Conflict",
      `another server${which} is using it; end it with "muster stop", or set MUSTER_HOME`,
    );
  });
}
