// Finds out what really runs after the database was restored from a backup.

export { Restore } from "./restore.ts";
export { discard, RESTORED, renew } from "./unknown-ends.ts";
export { isUnknown } from "./unknown-jobs.ts";
