// Snapshots and outputs: how they are stored, sent to tasks, saved from them, read and collected.

export { Files } from "./files.ts";
export { type InputJob, withInputs } from "./inputs.ts";
export { outputSourceOf } from "./outputs.ts";
