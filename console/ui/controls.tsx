import { type ComponentProps, type ReactNode, useEffect, useEffectEvent, useId, useState } from "react";
import { Icon } from "./icon.tsx";

const TYPING_PAUSE_MS = 200;

interface ChoiceProps<Choice extends string> {
  label: string;
  choices: readonly Choice[];
  value: string;
  onChange: (choice: Choice) => void;
  nameOf?: (choice: Choice) => ReactNode;
}

/** Radio buttons that look like one control, so the arrow keys work as they do anywhere. */
export function Segments<Choice extends string>(props: ChoiceProps<Choice>): ReactNode {
  const { label, choices, value, onChange, nameOf = String } = props;
  const name = useId();
  return (
    <fieldset className="segments" aria-label={label}>
      {choices.map((choice) => (
        <label key={choice}>
          <input type="radio" name={name} checked={choice === value} onChange={() => onChange(choice)} />
          {nameOf(choice)}
        </label>
      ))}
    </fieldset>
  );
}

/** A drop-down list. It also offers the current value, which may have come from the address and be no choice. */
export function Select({ label, choices, value, onChange, nameOf = String }: ChoiceProps<string>): ReactNode {
  return (
    <select aria-label={label} value={value} onChange={({ target }) => onChange(target.value)}>
      {[...new Set([...choices, value])].map((choice) => (
        <option key={choice} value={choice}>
          {nameOf(choice)}
        </option>
      ))}
    </select>
  );
}

interface SearchProps {
  label: string;
  value: string;
  onChange: (text: string) => void;
  placeholder?: string;
}

export function Search({ label, value, onChange, placeholder = label }: SearchProps): ReactNode {
  return (
    <span className="search">
      <Icon name="search" />
      <input
        type="search"
        aria-label={label}
        placeholder={placeholder}
        spellCheck={false}
        {...useSettled(value, onChange)}
      />
    </span>
  );
}

/** Returns the props of a field that reports a change once typing has paused. */
export function useSettled(value: string, onChange: (text: string) => void): ComponentProps<"input"> {
  const [typed, setTyped] = useState<string>();
  const tell = useEffectEvent((text: string) => {
    onChange(text);
    setTyped(undefined);
  });
  useEffect(() => {
    const timer = typed === undefined ? undefined : setTimeout(() => tell(typed), TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [typed]);
  return { value: typed ?? value, onChange: ({ target }) => setTyped(target.value) };
}
