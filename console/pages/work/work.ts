import type { Action, Allowed } from "../../../src/model/schemas/allowed.ts";

/** A job or a swarm, as far as its logs and terminal need to know it. */
export interface Work {
  readonly id: string;
  /** The names of the tasks, or only the first ones if there are very many. */
  readonly tasks: readonly string[];
  readonly cluster: string | undefined;
  readonly isRunning: boolean;
}

const NEEDS: Readonly<Record<string, Action>> = { logs: "logs", outputs: "outputs", terminal: "exec" };

/** Leaves out the tabs that the server would refuse. The current one stays, and says why. */
export function openTabs(tabs: readonly string[], { actions }: Allowed, current: string): string[] {
  return tabs.filter((tab) => tab === current || NEEDS[tab] === undefined || actions.includes(NEEDS[tab]));
}
