import { z } from "zod";
import { LIMITS } from "../../model/limits.ts";
import type { Person } from "../../model/people.ts";
import { groupName } from "../../model/schemas/people.ts";
import type { Marked } from "./values.ts";

export const USER_INFO = "yunikorn.apache.org/user.info";

// A user may be a service account, whose name has colons, so it is checked only as a group's name is.
const userInfo = z.object({ user: groupName, groups: z.array(groupName).max(LIMITS.queueList).nullish() });

/** Reads who made a pod. Whoever makes it can write anything here, unless an admission controller sees to it. */
export function personOf({ annotations }: Marked): Person | undefined {
  const written = annotations?.[USER_INFO];
  if (!written) return undefined;
  try {
    const { user, groups } = userInfo.parse(JSON.parse(written));
    return { user, groups: groups ?? undefined };
  } catch {
    throw new Error(`annotation ${USER_INFO}: write JSON such as {"user": "ann", "groups": ["dev"]}`);
  }
}
