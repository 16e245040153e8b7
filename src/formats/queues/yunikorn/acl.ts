import { EVERYONE, GROUP } from "../../../model/people.ts";
import { quote } from "../../../model/wording.ts";
import type { ManifestField } from "../../foreign/field.ts";
import { unlessEmpty } from "../../foreign/metadata.ts";
import type { QueueFields } from "../new-queue.ts";

const USER = /^[_a-zA-Z][\w.@-]*$/;
const GROUP_NAME = /^[_a-zA-Z][\w-]*$/;

/** Who may use a queue. In YuniKorn that is whoever it or any queue above it lets in, and by default nobody. */
export interface Acl {
  readonly submit: readonly string[];
  /** The admins that the queue itself names. */
  readonly admin: readonly string[];
}

export const NOBODY: Acl = { submit: [], admin: [] };

export function aclOf(queue: ManifestField, above: Acl): Acl {
  const admin = entriesIn(queue.at("adminacl"));
  const areAllAdmins = admin.includes(EVERYONE);
  if (areAllAdmins) queue.at("adminacl").note("lets everyone submit, and makes nobody an admin of others' jobs");
  const submit = [...new Set([...above.submit, ...entriesIn(queue.at("submitacl"))])];
  return { submit: areAllAdmins || submit.includes(EVERYONE) ? [EVERYONE] : submit, admin: areAllAdmins ? [] : admin };
}

export function isOpen({ submit }: Acl): boolean {
  return submit.includes(EVERYONE);
}

/**
 * Leaves out what the queue inherits from `above`. A queue that is not open to all admits no namespace, since that
 * would let in every user who can make a pod there.
 */
export function accessOf(acl: Acl, above: Acl | undefined): QueueFields["access"] {
  const isInherited = above ? `${acl.submit}` === `${above.submit}` : isOpen(acl);
  const lists = isInherited ? {} : { submit: [...acl.submit], namespaces: isOpen(acl) ? [EVERYONE] : [] };
  return unlessEmpty({ ...lists, admin: unlessEmpty([...acl.admin]) });
}

/** An ACL is users, a space, and groups. */
function entriesIn(field: ManifestField): string[] {
  const parts = (field.text() ?? "").split(" ");
  if (parts.length > 2) throw field.fault("write users joined by commas, one space, and groups joined by commas");
  if (parts.includes(EVERYONE)) return [EVERYONE];
  const [users = "", groups = ""] = parts;
  const namesIn = (text: string, form: RegExp): string[] =>
    text.split(",").filter((name) => {
      if (name !== "" && !form.test(name))
        field.note(`${quote(name)} is not a name that an ACL can have, and is left out`);
      return form.test(name);
    });
  return [...namesIn(users, USER), ...namesIn(groups, GROUP_NAME).map((name) => GROUP + name)];
}
