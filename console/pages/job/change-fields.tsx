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
  // A field that can no longer change stays, so that the server refuses what was typed in it, and says why.
  const [fields] = useState(changeable);
  const has = (field: ChangeableField): boolean => fields.includes(field);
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
  const [, models, gpus] = /^(.+):(.*)$/.exec(altered.get(RESOURCE + GPU) ?? "") ?? [];
  if (gpus !== undefined) altered.set(RESOURCE + GPU, gpus);
  const resources = [...altered].flatMap(([name, value]) =>
    name.startsWith(RESOURCE) ? [[name.slice(RESOURCE.length), value]] : [],
  );
  return {
    queue: altered.get("queue"),
    gpuModels: models?.split(","),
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

/** A change has the resources of one group, so no other can be chosen once those have been altered. */
function ResourceFields({ groups }: { groups: readonly Group[] }): ReactNode {
  const [at, setAt] = useState(0);
  const [isAltered, setAltered] = useState(false);
  const { name: group, resources = {}, gpuModels } = groups[at] ?? {};
  const gpu = Object.keys(resources).find(isGpu) ?? GPU;
  const initial = { ...resources, ...(gpuModels && { [gpu]: `${gpuModels.join()}:${resources[gpu]}` }) };
  return (
    <fieldset>
      <legend>Each task asks for</legend>
      <input type="hidden" name="group" value={group} />
      {groups.length > 1 && (
        <label className="field">
          Group{isAltered && "; save this one before you change another"}
          <select disabled={isAltered} onChange={({ target }) => setAt(target.selectedIndex)}>
            {groups.map(({ name }) => (
              <option key={name}>{name}</option>
            ))}
          </select>
        </label>
      )}
      {[...new Set([gpu, "cpu", "memory", ...Object.keys(resources)])].map((name) => (
        <Field
          key={`${group} ${name}`}
          label={resourceName(name)}
          name={RESOURCE + name}
          initial={initial[name]}
          placeholder={name === GPU ? "2, or h100:8" : undefined}
          onInput={() => setAltered(true)}
        />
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
