// Every change that can be asked for.

export { Commands } from "./commands.ts";
export { Confirmations } from "./confirmations.ts";
export type { Exec } from "./exec.ts";
export type { PortForward } from "./port-forward.ts";
export { type PartyServices, SharedWork } from "./shared-work.ts";
export type { Submission } from "./submit.ts";
