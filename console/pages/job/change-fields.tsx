// The form for a change to a job. Only what the person has altered is sent, so it undoes nobody else's change.
import { type ComponentProps, type ReactNode, useState } from "react";
import { GPU, isGpu } from "../../../src/model/gpus.ts";
import type { ChangeableField } from "../../../src/model/schemas/allowed.ts";
import type { Dependency, Group, Job } from "../../../src/model/schemas/job.ts";
import type { JobChange } from "../../../src/model/schemas/job-change.ts";
import { useAll } from "../../api/queries.ts";
import { resourceName } from "../../ui/amounts.ts";

const RESOURCE = "resources.";

export function ChangeFields({ job: { spec }, changeable }: { job: Job; changeable: ChangeableField[] }): ReactNode {
  const has = (field: ChangeableField): boolean => changeable.includes(field);
  return (
    <div className="fields">
      {has("queue") && <QueueField queue={spec.queue} />}
      {has("priority") && <Field label="Priority" name="priority" initial={spec.priority} type="number" />}
      {has("timeLimit") && (
        <Field label="Time limit" name="timeLimit" initial={spec.timeLimit} placeholder="None, or 2h30m" />
      )}
      {has("parallelism") && (
        <Field
          label="Tasks at once"
          name="parallelism"
          initial={spec.parallelism}
          type="number"
          min={1}
          placeholder="All"
        />
      )}
      {has("resources") && <ResourceFields groups={spec.groups} />}
      {has("after") && (
        <Field
          label="Waits for"
          name="after"
          initial={spec.after?.map(showDependency).join(", ")}
          required={false}
          placeholder="prepare, train:finished"
        />
      )}
    </div>
  );
}

/** Reads the change from the form that `ChangeFields` is in. */
export function changeIn(form: FormData): JobChange {
  const altered = new Map<string, string>();
  for (const [name, value] of form) {
    const [was, is] = [form.get(`was:${name}`), `${value}`.trim()];
    if (was !== null && was !== is) altered.set(name, is);
  }
  const number = (name: string): number | undefined => (altered.has(name) ? Number(altered.get(name)) : undefined);
  const resources = [...altered].flatMap(([name, value]) =>
    name.startsWith(RESOURCE) ? [[name.slice(RESOURCE.length), value]] : [],
  );
  return {
    queue: altered.get("queue"),
    priority: number("priority"),
    timeLimit: altered.get("timeLimit"),
    parallelism: number("parallelism"),
    after: altered
      .get("after")
      ?.split(/[\s,]+/)
      .filter(Boolean)
      .map(parseDependency),
    ...(resources.length > 0 && { resources: Object.fromEntries(resources), group: form.get("group")?.toString() }),
  };
}

type FieldProps = ComponentProps<"input"> & { label: string; name: string; initial: string | number | undefined };

/** A change cannot take a value away, so a field that has one must keep one. */
function Field({ label, initial, ...input }: FieldProps): ReactNode {
  // The job may change while the form is open, and that must not pass for an alteration.
  const [was] = useState(initial);
  return (
    <label className="field">
      {label}
      <input defaultValue={was} required={was !== undefined} spellCheck={false} autoComplete="off" {...input} />
      <input type="hidden" name={`was:${input.name}`} value={was ?? ""} />
    </label>
  );
}

function QueueField({ queue }: { queue: string }): ReactNode {
  const names = useAll("queues").data?.flatMap(({ metadata, status }) =>
    status.state === "Open" ? metadata.name : [],
  );
  return (
    <>
      <Field label="Queue" name="queue" initial={queue} list="queues" />
      <datalist id="queues">
        {names?.map((name) => (
          <option key={name} value={name} />
        ))}
      </datalist>
    </>
  );
}

function ResourceFields({ groups }: { groups: readonly Group[] }): ReactNode {
  const [at, setAt] = useState(0);
  const { name: group, resources = {} } = groups[at] ?? {};
  const gpu = Object.keys(resources).find(isGpu) ?? GPU;
  return (
    <fieldset>
      <legend>Each task asks for</legend>
      {groups.length > 1 && (
        <label className="field">
          Group
          <select name="group" onChange={({ target }) => setAt(target.selectedIndex)}>
            {groups.map(({ name }) => (
              <option key={name}>{name}</option>
            ))}
          </select>
        </label>
      )}
      {[...new Set([gpu, "cpu", "memory", ...Object.keys(resources)])].map((name) => (
        <Field key={`${group} ${name}`} label={resourceName(name)} name={RESOURCE + name} initial={resources[name]} />
      ))}
    </fieldset>
  );
}

function showDependency({ job, condition }: Dependency): string {
  return condition === "succeeded" ? job : `${job}:${condition}`;
}

/** The server checks the condition, and names the choices. */
function parseDependency(text: string): Pick<Dependency, "job"> & Partial<Dependency> {
  const [job = "", condition] = text.split(":");
  return { job, condition: condition as Dependency["condition"] | undefined };
}
