import { useServer } from "./queries.ts";

interface Owned {
  readonly metadata: { readonly owner: string };
  readonly spec: { readonly queue: string };
}

/** Says which actions the console offers to this user. The server decides what is allowed. */
export interface UserRights {
  readonly user: string | undefined;
  readonly submit: boolean;
  readonly administer: boolean;
  change(work: Owned): boolean;
  /** Returns the tabs of a job or a swarm that the server would refuse to this user. */
  closedTabs(work: Owned): string[];
}

export function useRights(): UserRights {
  const { user, role = "viewer", manages = [] } = useServer().data ?? {};
  const owns = ({ metadata }: Owned): boolean => role === "admin" || metadata.owner === user;
  const oversees = (work: Owned): boolean => owns(work) || manages.includes(work.spec.queue);
  const submit = role !== "viewer";
  return {
    user,
    submit,
    administer: role === "admin",
    change: (work) => submit && oversees(work),
    closedTabs: (work) => [...(oversees(work) ? [] : ["logs"]), ...(submit && owns(work) ? [] : ["terminal"])],
  };
}
