import type { ReactNode } from "react";
import { useLocation } from "wouter";
import { type JobEvent, jobLifecycle } from "../../../src/model/lifecycles/job.ts";
import type { Job } from "../../../src/model/schemas/job.ts";
import { client } from "../../api/client.ts";
import { Action } from "../../ui/action.tsx";
import { jobAddress } from "../../ui/address.ts";
import { Scale } from "../work/scale.tsx";

/** Shows the actions that the job's state allows. */
export function JobActions({ job }: { job: Job }): ReactNode {
  const [, navigate] = useLocation();
  const { id, name, source, joint } = job.metadata;
  const { state, tasks } = job.status;
  const accepts = (event: JobEvent): boolean => jobLifecycle.next(state, event) !== undefined;
  const isOurs = source === undefined;
  const { groups, gang, object } = job.spec;
  const isSizable = isOurs && !object && !joint && (accepts("Suspend") || state === "Suspended");
  const sizable = isSizable ? groups.filter(({ minReplicas }) => gang === "none" || minReplicas !== undefined) : [];
  const retry = async (): Promise<void> => {
    const [again] = await client.retry(id);
    if (again) navigate(jobAddress(again.metadata.id));
  };
  return (
    <>
      {sizable.map(({ name: group, replicas, minReplicas = 1 }) => (
        <Scale
          key={group}
          name={sizable.length > 1 ? `Scale ${group}` : undefined}
          title={name}
          noun={`Tasks of ${group}`}
          replicas={replicas}
          least={minReplicas}
          scale={(size) => client.scale("jobs", id, size, { group })}
        />
      ))}
      {(state === "Suspended" || job.status.reason === "Restored") && (
        <Action name="Resume" kind="primary" run={() => client.resume(id)} />
      )}
      {isOurs && accepts("Suspend") && (
        <Action
          name="Suspend"
          question={tasks.Bound ? { title: `Suspend ${name}?`, yes: "Suspend the job" } : undefined}
          run={() => client.suspend(id)}
        >
          {tasks.Bound && <p>Its running tasks are stopped, and start from the beginning when it is resumed.</p>}
        </Action>
      )}
      {isOurs && !joint && jobLifecycle.isFinal(state) && state !== "Completed" && !job.status.retriedBy && (
        <Action name="Retry" kind="primary" run={retry} />
      )}
      {accepts("Kill") && (
        <Action
          name="Cancel"
          kind="danger"
          question={{ title: `Cancel ${name}?`, yes: "Cancel the job" }}
          run={(fields) => client.cancel(id, { force: fields.has("force") })}
        >
          <p>Its tasks are stopped, and jobs that need it to succeed are skipped. Its logs stay.</p>
          {(state === "Killing" || state === "Recovering") && (
            <label className="check">
              <input type="checkbox" name="force" /> Give up on tasks that cannot be reached
            </label>
          )}
        </Action>
      )}
    </>
  );
}
