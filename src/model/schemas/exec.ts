import { z } from "zod";
import * as field from "./fields.ts";
import { queryText } from "./page-query.ts";

const cells = z.int().min(1).max(65_535);
const size = { columns: cells, rows: cells };
const term = field.patterned(/^[\w.+-]+$/, 64, 'name a kind of terminal, such as "xterm-256color"');

export const execQuery = z.strictObject({
  task: queryText().optional().describe("GROUP-INDEX; default: the first that runs"),
  container: queryText().optional().describe("Of a pod; default: the main one"),
  attach: z.stringbool().optional().describe("Runs an interactive job's own command, with which the job ends"),
});

export type ExecQuery = z.output<typeof execQuery>;

export const portQuery = z.strictObject({
  port: z.coerce.number<number>().int().min(1).max(65_535),
  task: execQuery.shape.task,
});

export type PortQuery = z.output<typeof portQuery>;

export const startMessage = z.strictObject({
  type: z.literal("start"),
  command: z
    .array(field.argument)
    .min(1)
    .refine(([program]) => program !== "", { error: "the program's name is empty" })
    .optional(),
  terminal: z.strictObject({ ...size, term: term.optional() }).optional(),
});

export const laterMessage = z.discriminatedUnion("type", [
  z.strictObject({ type: z.literal("resize"), ...size }),
  z.strictObject({ type: z.literal("end") }),
]);
