import { includesRole } from "../../src/model/roles.ts";
import { useServer } from "./queries.ts";

/** What the user's role opens at all. What they can do to one object is for the server to say. */
export interface UserRights {
  readonly user: string | undefined;
  readonly submit: boolean;
  readonly administer: boolean;
}

export function useRights(): UserRights {
  const { user, role = "viewer" } = useServer().data ?? {};
  return { user, submit: includesRole(role, "user"), administer: includesRole(role, "admin") };
}
