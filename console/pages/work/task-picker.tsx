import type { ReactNode } from "react";
import { sizeOf } from "../../../src/model/indexes.ts";
import { Select, useSettled } from "../../ui/controls.tsx";
import type { Work } from "./work.ts";

/** With more tasks than this, an index is typed in place of a name being chosen. */
export const MOST_LISTED = 100;

interface TaskPickerProps {
  work: Work;
  /** GROUP-INDEX, or empty for no task in particular. */
  value: string;
  /** What it is called to choose no task in particular. */
  anyTask: string;
  onChange: (task: string) => void;
}

export function taskCount({ groups }: Work): number {
  return sizeOf(groups.flatMap(({ indexes }) => indexes));
}

export function TaskPicker(props: TaskPickerProps): ReactNode {
  const { work, value, anyTask, onChange } = props;
  if (taskCount(work) < 2) return null;
  if (taskCount(work) > MOST_LISTED) return <IndexField {...props} />;
  const names = work.groups.flatMap(({ name, indexes }) =>
    indexes.flatMap(([first, last]) => Array.from({ length: last - first + 1 }, (_, at) => `${name}-${first + at}`)),
  );
  return (
    <Select
      label="Task"
      choices={["", ...names]}
      value={value}
      nameOf={(name) => name || anyTask}
      onChange={onChange}
    />
  );
}

function IndexField({ work: { groups }, value, anyTask, onChange }: TaskPickerProps): ReactNode {
  const [, name, index = ""] = /^(.*)-(\d+)$/.exec(value) ?? [];
  const group = groups.find((each) => each.name === name) ?? groups[0];
  const field = useSettled(index, (typed) => onChange(typed && `${group?.name}-${Number(typed)}`));
  const chooseGroup = (chosen: string): void =>
    onChange(`${chosen}-${groups.find((each) => each.name === chosen)?.indexes[0]?.[0]}`);
  const [least, most] = [group?.indexes[0]?.[0], group?.indexes.at(-1)?.[1]];
  return (
    <span className="row task-index">
      {groups.length > 1 && (
        <Select
          label="Group"
          choices={groups.map((each) => each.name)}
          value={group?.name ?? ""}
          onChange={chooseGroup}
        />
      )}
      <label className="check">
        Task
        <input type="number" min={least} max={most} placeholder={anyTask} {...field} />
      </label>
      <span className="muted">
        of {least}–{most}
      </span>
    </span>
  );
}
