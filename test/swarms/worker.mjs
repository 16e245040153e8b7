// Writes what it holds to a shared log many times a second. It is slow to let go, so an early grant would show.
import { appendFileSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { followAssignments } from "muster-scheduler";

const { LOG, MUSTER_ASSIGNMENT, MUSTER_INDEX, MUSTER_ATTEMPT, MUSTER_MEMBER_TOKEN } = process.env;
let { version, items } = JSON.parse(readFileSync(MUSTER_ASSIGNMENT, "utf8"));
setInterval(() => appendFileSync(LOG, `${MUSTER_INDEX}#${MUSTER_ATTEMPT} ${version} ${items}\n`), 25);
process.on("SIGTERM", () => setTimeout(() => process.exit(), 400));
if (MUSTER_MEMBER_TOKEN) {
  await followAssignments(async (next) => {
    if (items.some((item) => !next.items.includes(item))) await sleep(400);
    ({ version, items } = next);
  });
}
