import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { yaml } from "@codemirror/lang-yaml";
import { HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import { type Diagnostic, lintGutter, setDiagnostics } from "@codemirror/lint";
import { EditorState, type Text } from "@codemirror/state";
import { EditorView, highlightActiveLine, keymap, lineNumbers } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import { type ReactNode, type Ref, useEffect, useEffectEvent, useImperativeHandle, useRef } from "react";
import type { Remark } from "../../src/model/schemas/insights.ts";
import { STYLE_NONCE } from "./nonce.ts";

export interface EditorHandle {
  goTo(fault: Remark): void;
  /** Replaces the whole text. That can be undone, like any other edit. */
  replace(text: string): void;
}

interface EditorProps {
  label: string;
  initial: string;
  /** Without this handler, the editor is read-only. */
  onChange?: (text: string) => void;
  faults?: readonly Remark[];
  ref?: Ref<EditorHandle>;
}

const COLOURS = HighlightStyle.define([
  { tag: tags.propertyName, color: "var(--accent)" },
  { tag: tags.string, color: "var(--borrowed-text)" },
  { tag: [tags.comment, tags.punctuation, tags.meta], color: "var(--muted)" },
]);

/** Tab is left to the page, so the keyboard is never trapped here. */
export function Editor({ label, initial, onChange, faults, ref }: EditorProps): ReactNode {
  const box = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView>(null);
  const tell = useEffectEvent((text: string) => onChange?.(text));
  const create = useEffectEvent((parent: HTMLElement) => {
    const editing = [history(), keymap.of([...defaultKeymap, ...historyKeymap]), lintGutter(), highlightActiveLine()];
    const extensions = [
      lineNumbers(),
      yaml(),
      syntaxHighlighting(COLOURS),
      onChange ? editing : EditorState.readOnly.of(true),
      EditorView.cspNonce.of(STYLE_NONCE),
      EditorView.contentAttributes.of({ "aria-label": label, tabindex: "0" }),
      EditorView.updateListener.of(({ docChanged, state }) => docChanged && tell(state.doc.toString())),
    ];
    return new EditorView({ parent, doc: initial, extensions });
  });

  useEffect(() => {
    view.current = box.current && create(box.current);
    return () => view.current?.destroy();
  }, []);

  useEffect(() => {
    if (!view.current || !faults) return;
    const { state } = view.current;
    const placed = faults.filter(({ line }) => line !== undefined).map((fault) => diagnosticOf(state.doc, fault));
    view.current.dispatch(setDiagnostics(state, placed));
  }, [faults]);

  useImperativeHandle(ref, () => ({
    goTo(fault) {
      const anchor = view.current && diagnosticOf(view.current.state.doc, fault).from;
      view.current?.dispatch({ selection: { anchor: anchor ?? 0 }, scrollIntoView: true });
      view.current?.focus();
    },
    replace: (insert) => view.current?.dispatch({ changes: { from: 0, to: view.current.state.doc.length, insert } }),
  }));

  return <div ref={box} className="editor" />;
}

function diagnosticOf(text: Text, { line = 1, column = 1, message }: Remark): Diagnostic {
  const found = text.line(Math.min(line, text.lines));
  const from = Math.min(found.from + column - 1, found.to);
  const [word = ""] = /^[^\s:,}\]]*/.exec(found.text.slice(from - found.from)) ?? [];
  return { from, to: from + word.length, severity: "error", message };
}
