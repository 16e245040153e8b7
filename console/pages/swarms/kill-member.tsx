import type { ReactNode } from "react";
import type { Allowed } from "../../../src/model/schemas/allowed.ts";
import { client } from "../../api/client.ts";
import { Action } from "../../ui/action.tsx";

type Killable = NonNullable<Allowed["killable"]>[number];

/** The dialog goes with the attempt that it was opened for, so a repeat never kills the member's next one. */
export function KillMember({ swarm, target }: { swarm: string; target: Killable }): ReactNode {
  const { task, attempt, force } = target;
  const verb = force ? "Give up" : "Kill";
  return (
    <Action
      key={`${attempt} ${verb}`}
      name={verb}
      kind="danger"
      question={{ title: `${verb} ${task}?`, yes: `${verb} the member` }}
      run={() => client.kill(swarm, task, { attempt, force })}
    >
      <p>
        {force
          ? "It cannot be reached. It is taken to have ended, and its items go to others, so do this only if you know that it is down."
          : "It is stopped, and starts again as if it had failed."}
      </p>
    </Action>
  );
}
