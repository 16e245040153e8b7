import { FitAddon } from "@xterm/addon-fit";
import { Terminal } from "@xterm/xterm";
import type { TerminalSize } from "../../../src/model/exec.ts";
import { client, piecesOf } from "../../api/client.ts";
import { STYLE_NONCE } from "../../ui/nonce.ts";

const FONT = '"JetBrains Mono", ui-monospace, monospace';

interface ShellOptions {
  readonly job: string;
  readonly task: string | undefined;
  /** Aborting this signal ends the shell, and takes its terminal off the page. */
  readonly signal: AbortSignal;
  /** The terminal takes Tab for itself, so another key must lead out of it. */
  onLeave(): void;
}

/** Runs a shell in a terminal inside `box`, and returns its exit code. */
export async function openShell(box: HTMLElement, { job, task, signal, onLeave }: ShellOptions): Promise<number> {
  // The terminal measures its font only once, so the font must be loaded first.
  await document.fonts.load(`13px ${FONT}`);
  signal.throwIfAborted();
  keepStylesWithinPolicy(signal);
  const terminal = new Terminal({
    fontFamily: FONT,
    fontSize: 13,
    lineHeight: 1.2,
    scrollback: 5000,
    screenReaderMode: true,
    theme: { background: "#11171b", foreground: "#dde4e8" },
  });
  const fit = new FitAddon();
  terminal.loadAddon(fit);
  terminal.open(box);
  fit.fit();
  terminal.attachCustomKeyEventHandler(({ ctrlKey, key }) => {
    if (ctrlKey && key === "]") onLeave();
    return !(ctrlKey && key === "]");
  });
  const sizes = new ResizeObserver(() => fit.fit());
  sizes.observe(box);
  signal.addEventListener("abort", () => {
    sizes.disconnect();
    terminal.dispose();
  });
  terminal.focus();
  return client.exec(job, {
    task,
    signal,
    terminal: { columns: terminal.cols, rows: terminal.rows, term: "xterm-256color" },
    input: inputOf(terminal),
    output: (_, data) => new Promise((resolve) => (signal.aborted ? resolve() : terminal.write(data, resolve))),
  });
}

function inputOf(terminal: Terminal): AsyncIterable<Uint8Array | TerminalSize> {
  const typed = new ReadableStream<Uint8Array | TerminalSize>({
    start(input) {
      terminal.onData((text) => input.enqueue(new TextEncoder().encode(text)));
      terminal.onBinary((text) => input.enqueue(Uint8Array.from(text, (character) => character.charCodeAt(0))));
      terminal.onResize(({ cols, rows }) => input.enqueue({ columns: cols, rows }));
    },
  });
  return piecesOf(typed);
}

/**
 * xterm makes style sheets and style attributes, which the page's policy forbids, and it has no setting for a nonce.
 * So while it is on the page, what a script makes is made in the ways that the policy allows.
 */
function keepStylesWithinPolicy(signal: AbortSignal): void {
  const createElement = (tag: string): Element => {
    const element = Document.prototype.createElement.call(document, tag);
    if (tag === "style") element.nonce = STYLE_NONCE;
    element.setAttribute = (name, value) => {
      if (name === "style") element.style.cssText = value;
      else Element.prototype.setAttribute.call(element, name, value);
    };
    return element;
  };
  Object.assign(document, { createElement });
  signal.addEventListener("abort", () => Reflect.deleteProperty(document, "createElement"));
}
