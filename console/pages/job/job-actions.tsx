import type { ReactNode } from "react";
import { useLocation } from "wouter";
import { unlessNotFound } from "../../../src/model/errors.ts";
import type { Action as ActionName, Allowed } from "../../../src/model/schemas/allowed.ts";
import type { Job } from "../../../src/model/schemas/job.ts";
import type { JobChange } from "../../../src/model/schemas/job-change.ts";
import { client } from "../../api/client.ts";
import { Action } from "../../ui/action.tsx";
import { jobAddress } from "../../ui/address.ts";
import { lastAddressOf } from "../../ui/place.ts";
import { Scale } from "../work/scale.tsx";
import { ChangeFields, changeIn } from "./change-fields.tsx";

/** Shows a button for each thing that the server says this person can do to the whole job now. */
export function JobActions({ job, allowed }: { job: Job; allowed: Allowed }): ReactNode {
  const [, navigate] = useLocation();
  const { id, name } = job.metadata;
  const can = (action: ActionName): boolean => allowed.actions.includes(action);
  const ask = (verb: string, yes = `${verb} the job`) => ({ title: `${verb} ${name}?`, yes });
  const retry = async (options: { change?: JobChange; fromScratch?: boolean } = {}): Promise<void> => {
    const [again] = await client.retry(id, options);
    if (again) navigate(jobAddress(again.metadata.id));
  };
  const remove = async (): Promise<void> => {
    await client.delete("jobs", id).catch(unlessNotFound);
    navigate(lastAddressOf("/jobs"), { replace: true });
  };
  const fields = <ChangeFields job={job} changeable={allowed.changeable} />;
  return (
    <>
      {can("resume") && <Action name="Resume" kind="primary" run={() => client.resume(id)} />}
      {can("release") && <Action name="Release" kind="primary" run={() => client.release(id)} />}
      {can("retry") && <Action name="Retry" kind="primary" run={() => retry()} />}
      {can("retryWithChange") && (
        <Action
          name="Edit and retry"
          question={{ title: `Retry ${name}`, yes: "Retry the job" }}
          run={(form) => retry({ change: changeIn(form), fromScratch: form.has("fromScratch") })}
        >
          {fields}
          <label className="check">
            <input type="checkbox" name="fromScratch" /> Run every task again, on new volumes
          </label>
        </Action>
      )}
      {can("update") && (
        <Action
          name="Edit"
          question={{ title: `Edit ${name}`, yes: "Save" }}
          run={(form) => client.update(id, changeIn(form))}
        >
          {fields}
          {job.status.tasks.Bound && (
            <p className="muted">Tasks that run keep their resources, and lose none of their time.</p>
          )}
        </Action>
      )}
      {allowed.scalable.map(({ group, least, most }) => (
        <Scale
          key={group}
          name={allowed.scalable.length > 1 ? `Scale ${group}` : undefined}
          title={name}
          noun={`Tasks of ${group}`}
          replicas={job.spec.groups.find((each) => each.name === group)?.replicas ?? least}
          least={least}
          most={most}
          scale={(size) => client.scale("jobs", id, size, { group })}
        />
      ))}
      {can("hold") && (
        <Action name="Hold" question={ask("Hold")} run={() => client.hold(id)}>
          <p>No more of its tasks start until it is released. Those that run go on.</p>
        </Action>
      )}
      {can("suspend") && (
        <Action name="Suspend" question={ask("Suspend")} run={() => client.suspend(id)}>
          <p>It leaves its queue. Tasks that run are stopped, and start from the beginning when it is resumed.</p>
        </Action>
      )}
      {can("cancel") && (
        <Action name="Cancel" kind="danger" question={ask("Cancel")} run={() => client.cancel(id)}>
          <p>Its tasks are stopped, and jobs that need it to succeed are skipped. Its logs stay.</p>
        </Action>
      )}
      {can("forceCancel") && (
        <Action
          name="Cancel by force"
          kind="danger"
          question={{ title: `Cancel ${name} by force?`, yes: "Give up on it" }}
          run={() => client.cancel(id, { force: true })}
        >
          <p>
            It no longer waits for what cannot be reached. Such tasks may run on, and outputs that are not saved are
            lost.
          </p>
        </Action>
      )}
      {can("delete") && (
        <Action name="Delete" kind="danger" question={ask("Delete")} run={remove}>
          <p>The job goes for good, with its logs, events and outputs.</p>
        </Action>
      )}
    </>
  );
}
