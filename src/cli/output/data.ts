import type { Format } from "../options.ts";
import { unicodeEscape, write } from "./terminal.ts";

/** Prints what the API answered, for programs. */
export async function printData(format: Format, value: unknown): Promise<void> {
  await write(process.stdout, format === "json" ? toJson(value, 2) : await toYaml(value));
}

/** Prints one of a stream of values: a line of JSON, or a document of YAML. */
export async function printStreamed(format: Format, value: unknown): Promise<void> {
  await write(process.stdout, format === "json" ? toJson(value, 0) : `---\n${await toYaml(value)}`);
}

function toJson(value: unknown, indent: number): string {
  return `${escapeControls(JSON.stringify(value, null, indent))}\n`;
}

async function toYaml(value: unknown): Promise<string> {
  const { stringify } = await import("yaml");
  // Words such as `no` are quoted for the sake of YAML 1.1 readers.
  return escapeControls(stringify(value, { compat: "yaml-1.1", aliasDuplicateObjects: false, lineWidth: 0 }));
}

/** Escapes DEL and the C1 controls. The JSON and YAML writers quote them, but leave them raw for a terminal to obey. */
function escapeControls(text: string): string {
  return text.replace(/[\x7f-\x9f]/g, unicodeEscape);
}
