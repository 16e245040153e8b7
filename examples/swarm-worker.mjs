// A member of a swarm with `handover: live`. It works on each item that it holds, and is never restarted to change them.
import { setTimeout as sleep } from "node:timers/promises";
import { followAssignments } from "muster-scheduler";

const held = new Map();

/**
 * Whatever this writes elsewhere should carry the version, so that the other side can refuse an earlier owner.
 * @param {string} item
 * @param {number} version
 * @param {AbortSignal} signal
 */
async function work(item, version, signal) {
  console.log(`took ${item} at version ${version}`);
  while (!signal.aborted) await sleep(1000, undefined, { signal }).catch(() => {});
  console.log(`gave up ${item}`);
}

await followAssignments(async ({ version, items }) => {
  const wanted = new Set(items);
  const leaving = [...held].filter(([item]) => !wanted.has(item));
  for (const [item, { stop }] of leaving) {
    stop.abort();
    held.delete(item);
  }
  // Returning says that the work on them is over, and lets other members take them.
  await Promise.all(leaving.map(([, { done }]) => done));

  for (const item of items.filter((each) => !held.has(each))) {
    const stop = new AbortController();
    held.set(item, { stop, done: work(item, version, stop.signal) });
  }
});
