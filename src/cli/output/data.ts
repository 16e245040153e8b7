import { hasHidden } from "../../model/hidden-characters.ts";
import type { Format } from "../options.ts";
import { write } from "./terminal.ts";

/** Prints what the API answered, for programs. */
export async function printData(format: Format, value: unknown): Promise<void> {
  await write(process.stdout, format === "json" ? toJson(value, 2) : await toYaml(value));
}

/** Prints one of a stream of values: a line of JSON, or a document of YAML. */
export async function printStreamed(format: Format, value: unknown): Promise<void> {
  await write(process.stdout, format === "json" ? toJson(value, 0) : `---\n${await toYaml(value)}`);
}

function toJson(value: unknown, indent: number): string {
  return `${escapeHidden(JSON.stringify(value, null, indent))}\n`;
}

/** The YAML library is loaded only by the commands that use it. */
export async function toYaml(value: unknown): Promise<string> {
  return (await import("../../model/to-yaml.ts")).toYaml(value);
}

/** JSON's writer leaves most hidden characters raw, for a terminal to obey. Its escapes are of UTF-16 code units. */
function escapeHidden(json: string): string {
  const escaped = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return json.replace(/[^\n -~]/gu, (each) => (hasHidden(each) ? each.split("").map(escaped).join("") : each));
}
