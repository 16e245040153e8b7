import { type ReactNode, useEffectEvent, useLayoutEffect } from "react";
import { useLocation } from "wouter";
import { Dialog } from "../ui/dialog.tsx";
import { useSections } from "./sections.ts";

const TYPING = "input:not([type=radio], [type=checkbox]), textarea, select, [contenteditable], dialog";

export function useShortcuts(showHelp: () => void): void {
  const [, navigate] = useLocation();
  const sections = useSections();
  const sectionFor = useEffectEvent((key: string) => sections.find((each) => each.key === key));
  useLayoutEffect(() => {
    let previous = "";
    const onKey = (event: KeyboardEvent): void => {
      const { key, target, ctrlKey, metaKey, altKey } = event;
      if (ctrlKey || metaKey || altKey || (target instanceof Element && target.closest(TYPING))) return;
      const section = previous === "g" ? sectionFor(key) : undefined;
      previous = key;
      if (section) navigate(section.address);
      else if (key === "/") document.querySelector<HTMLElement>("main input[type=search]")?.focus();
      else if (key === "j" || key === "k") moveAmongRows(key === "j" ? 1 : -1);
      else if (key === "?") showHelp();
      else return;
      event.preventDefault();
    };
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, [navigate, showHelp]);
}

function moveAmongRows(step: number): void {
  const rows = [...document.querySelectorAll("main tbody:has(a)")];
  const at = rows.findIndex((row) => row.contains(document.activeElement));
  rows[at < 0 ? 0 : at + step]?.querySelector("a")?.focus();
}

export function KeysDialog({ onClose }: { onClose: () => void }): ReactNode {
  const keys: [string, string][] = [
    ...useSections().map(({ key, name }): [string, string] => [`g ${key}`, `Go to ${name}`]),
    ["/", "Search this page"],
    ["j k", "Next and previous row"],
    ["← →", "Move along a chart"],
    ["Ctrl ]", "Leave the terminal"],
    ["?", "Show these keys"],
  ];
  return (
    <Dialog title="Keys" onClose={onClose}>
      <dl className="keys">
        {keys.map(([pressed, meaning]) => (
          <div key={pressed}>
            <dt>{meaning}</dt>
            <dd>
              {pressed.split(" ").map((key) => (
                <kbd key={key}>{key}</kbd>
              ))}
            </dd>
          </div>
        ))}
      </dl>
    </Dialog>
  );
}
