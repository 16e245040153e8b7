import type { ReactNode } from "react";
import { Action } from "../../ui/action.tsx";

interface ScaleProps {
  /** The label of the button. Default: "Scale". */
  name?: string;
  title: string;
  noun: string;
  replicas: number;
  least: number;
  most: number;
  scale: (replicas: number) => Promise<unknown>;
}

export function Scale({ name = "Scale", title, noun, replicas, least, most, scale }: ScaleProps): ReactNode {
  return (
    <Action
      name={name}
      question={{ title: `Scale ${title}`, yes: "Set the size" }}
      run={(fields) => scale(Number(fields.get("replicas")))}
    >
      <label className="field">
        {noun}
        <input name="replicas" type="number" min={least} max={most} step={1} defaultValue={replicas} required />
      </label>
      <p className="muted">
        At least {least}. New ones start as room comes free, and those that are left over are stopped.
      </p>
    </Action>
  );
}
