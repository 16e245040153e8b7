import { z } from "zod";
import { messageOf } from "../errors.ts";
import { LIMITS } from "../limits.ts";
import { patternIn } from "../people.ts";
import { ROLES } from "../roles.ts";
import * as field from "./fields.ts";

/** With no ":", a user cannot pass for `group:NAME`, nor for the owners `namespace:NAME` and `party:NAME`. */
const USER = "\\w[\\w.@+|'=-]*";
/** Providers have names such as "/eng/vision" and "Domain Users". */
const GROUP = "\\P{Cc}+";

export const role = z.enum(ROLES);

export const userName = field.patterned(
  new RegExp(`^${USER}$`),
  254,
  "use letters, digits and . _ - @ + | ' =, and start with a letter or digit",
);

export const groupName = field.patterned(new RegExp(`^${GROUP}$`, "u"), 256, "write a group's name, on one line");

/** Users and groups, as a queue's `access` lists them. */
export const people = z.array(
  field.patterned(new RegExp(`^(${USER}|group:${GROUP})$`, "u"), 262, 'write a user\'s name, or "group:NAME"'),
);

export const peopleOrEveryone = z.array(
  field.patterned(
    new RegExp(`^(\\*|${USER}|group:${GROUP})$`, "u"),
    262,
    'write a user\'s name, "group:NAME", or "*" for everyone',
  ),
);

/** Limits and filters grant nothing, so they may also name a namespace, a party or a Kubernetes service account. */
const anyone = field.patterned(new RegExp(`^${GROUP}$`, "u"), 300, 'write a user\'s name, or "group:NAME"');

export const limitedPeople = z
  .array(anyone.refine((entry) => entry !== "*", "for every user, write perUser"))
  .min(1)
  .max(LIMITS.queueList);

export const filterEntries = z
  .array(
    anyone.superRefine((entry, context) => {
      try {
        patternIn(entry);
      } catch (error) {
        context.addIssue({ code: "custom", message: messageOf(error) });
      }
    }),
  )
  .max(LIMITS.queueList);
