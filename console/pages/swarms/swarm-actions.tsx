import type { ReactNode } from "react";
import { useLocation } from "wouter";
import { unlessNotFound } from "../../../src/model/errors.ts";
import type { Allowed } from "../../../src/model/schemas/allowed.ts";
import type { DeletionQuery } from "../../../src/model/schemas/requests.ts";
import type { Swarm } from "../../../src/model/schemas/swarm.ts";
import { client } from "../../api/client.ts";
import { Action } from "../../ui/action.tsx";
import { lastAddressOf } from "../../ui/place.ts";
import { Refusal } from "../federation/refusal.tsx";
import { Scale } from "../work/scale.tsx";

/** Shows a button for each thing that the server says this person can do to the whole swarm now. */
export function SwarmActions({ swarm, allowed }: { swarm: Swarm; allowed: Allowed }): ReactNode {
  const [, navigate] = useLocation();
  const { id, name } = swarm.metadata;
  const { actions, scalable } = allowed;
  const [sizes] = scalable;
  const host = swarm.status.copyOf?.host;
  // A repeat names the same id, so it cannot reach a newer swarm of this name.
  const remove = async (query?: DeletionQuery): Promise<void> => {
    await client.delete("swarms", id, query).catch(unlessNotFound);
    navigate(lastAddressOf("/swarms"), { replace: true });
  };
  return (
    <>
      {sizes && (
        <Scale
          title={name}
          noun="Members"
          replicas={swarm.spec.replicas}
          least={sizes.least}
          most={sizes.most}
          scale={(size) => client.scale("swarms", id, size)}
        />
      )}
      {actions.includes("stop") && (
        <Refusal verb="Stop" of={name} tells={host} run={remove}>
          <p>Its members here are stopped, and their logs go. It runs again only if an admin approves a new version.</p>
        </Refusal>
      )}
      {actions.includes("delete") && (
        <Action
          name="Delete"
          kind="danger"
          question={{ title: `Delete ${name}?`, yes: "Delete the swarm" }}
          run={() => remove()}
        >
          <p>Its members are stopped, and the swarm goes for good, with its logs.</p>
        </Action>
      )}
      {actions.includes("forceDelete") && (
        <Action
          name="Delete by force"
          kind="danger"
          question={{ title: `Delete ${name} by force?`, yes: "Give up on it" }}
          run={() => remove({ force: true })}
        >
          <p>The swarm goes without waiting for members that cannot be reached. They may still be working.</p>
        </Action>
      )}
    </>
  );
}
