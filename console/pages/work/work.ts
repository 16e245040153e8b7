import { type IndexRange, merged } from "../../../src/model/indexes.ts";
import type { Action, Allowed } from "../../../src/model/schemas/allowed.ts";
import type { Task } from "../../../src/model/schemas/task.ts";

/** A job or a swarm, as far as its logs and terminal need to know it. */
export interface Work {
  readonly id: string;
  readonly name: string;
  readonly groups: readonly { readonly name: string; readonly indexes: readonly IndexRange[] }[];
  /** How often a gang has started. The tasks of an array and the members of a swarm each count their own attempts. */
  readonly gangAttempts?: number;
  readonly allowed: Allowed;
}

/** Adds tasks that the work has had. Once it has shrunk, its spec no longer has them all. */
export function withTasks(work: Work, tasks: readonly Task[]): Work {
  const groups = work.groups.map(({ name, indexes }) => {
    const had = tasks.flatMap(({ metadata: { group, index } }): IndexRange[] =>
      group === name ? [[index, index]] : [],
    );
    return { name, indexes: merged([...indexes, ...had]) };
  });
  return { ...work, groups };
}

const NEEDS: Readonly<Record<string, Action>> = { logs: "logs", outputs: "outputs", terminal: "exec" };

/** Leaves out the tabs that the server would refuse. The current one stays, and says why. */
export function openTabs(tabs: readonly string[], { actions }: Allowed, current: string): string[] {
  return tabs.filter((tab) => tab === current || NEEDS[tab] === undefined || actions.includes(NEEDS[tab]));
}
