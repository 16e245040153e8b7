import type { NodeInfo } from "../nodes/node.ts";
import { quotaFor } from "../queues/counting.ts";
import { alternativesFor, whyNotIn } from "../requests/node-groups.ts";
import { matches } from "../rules/node-rules.ts";
import type { NodeGroup, Shape } from "../types.ts";
import type { RunningJob } from "./run.ts";

/**
 * Returns the node groups that a task on a node is charged to. They are not stored, so where `chosen` does not say, it
 * is the first group that has the node and quota for the task, or else the first that has the node.
 */
export function nodeGroupsOn(
  node: NodeInfo | undefined,
  shape: Shape,
  { queue, account }: Pick<RunningJob, "queue" | "account">,
  chosen: readonly NodeGroup[] = [],
): NodeGroup[] | undefined {
  const { nodeGroups } = queue.policy;
  if (!nodeGroups) return undefined;
  const isChosen = ({ name }: NodeGroup): boolean => chosen.some((each) => each.name === name);
  const hasQuota = (group: NodeGroup): boolean => {
    const inGroup = quotaFor(shape, [group], queue.countsPods).minus(quotaFor(shape, undefined, queue.countsPods));
    return !whyNotIn(group, shape) && !account.blocker(inGroup, undefined, false);
  };
  return alternativesFor(shape, nodeGroups).flatMap((set) => {
    if (!node?.spec) return set.find(isChosen) ?? [];
    const here = set.filter(({ labels }) => matches(node, { labels }));
    return here.find(isChosen) ?? here.find(hasQuota) ?? here[0] ?? [];
  });
}
