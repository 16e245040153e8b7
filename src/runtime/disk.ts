const CODES = new Set(["ENOSPC", "EDQUOT", "SQLITE_FULL"]);

/** Whether the error says that the disk, or the user's quota on it, has no space left. */
export function isDiskFull(error: unknown): boolean {
  return CODES.has(Object(error).code);
}
