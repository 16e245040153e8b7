// Snapshots and outputs: how they are stored, sent to tasks, saved from them, read and collected.

export type { FileDeps } from "./chunk-store.ts";
export { Files } from "./files.ts";
