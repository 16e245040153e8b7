import { formatPath, type Issue, MusterError } from "../model/errors.ts";
import { UsageError } from "./exit.ts";

/**
 * Turns the server's faults in a manifest into faults in the flags that it was made from.
 * `flagsByField` says which flag fills which field, and the first match counts. `depth` is how far into the body those
 * fields start.
 */
export function pointAtFlags(error: unknown, flagsByField: Readonly<Record<string, string>>, depth = 2): unknown {
  if (!(error instanceof MusterError) || error.issues.length === 0) return error;
  const reword = ({ path, message }: Issue): string => {
    const where = formatPath(path.slice(depth));
    const [, flag] = Object.entries(flagsByField).find(([field]) => where.startsWith(field)) ?? [];
    if (flag === undefined) return message;
    // The message may start with the field's path, or with the end of it.
    const [prefix = ""] = /^\S+: /.exec(message) ?? [];
    return `${flag}: ${`${where}: `.endsWith(prefix) ? message.slice(prefix.length) : message}`;
  };
  const message = error.issues.map(reword).join("\n");
  return error.code === "Invalid" ? new UsageError(message) : new MusterError(error.code, message);
}
