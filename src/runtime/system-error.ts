import { getSystemErrorMap } from "node:util";

/** Returns a system error's code, such as `ENOENT`. */
export function codeOf(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | undefined)?.code;
}

/** Rethrows any error but ENOENT, for a `catch` in which a missing file is an answer and not a fault. */
export function ignoreMissing(error: unknown): undefined {
  if (codeOf(error) !== "ENOENT") throw error;
  return undefined;
}

/** Returns a system error's own words, such as "permission denied", without the call and the path that Node adds. */
export function causeOf(error: unknown): string {
  const { errno, message = String(error) } = Object(error);
  return getSystemErrorMap().get(errno)?.[1] ?? message;
}
