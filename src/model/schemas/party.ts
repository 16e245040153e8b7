import { z } from "zod";
import { JOB_STATES } from "../lifecycles/job.ts";
import { TASK_STATES } from "../lifecycles/task.ts";
import * as field from "./fields.ts";

export const LINK_STATES = ["Connecting", "Syncing", "Synced", "Unreachable"] as const;
export type LinkState = (typeof LINK_STATES)[number];

export const partyName = field.dnsLabel();

/** A dataset's name becomes part of a variable's name. */
export const datasetName = field.dnsLabel();

/** The variable in which a task finds the location of one of its inputs. */
export function inputVariable(dataset: string): string {
  return `MUSTER_INPUT_${dataset.toUpperCase().replaceAll("-", "_")}`;
}

/** Where one party's groups of a joint job stand, as far as the host has heard. */
export const partyStatus = z.object({
  party: z.string(),
  link: z.enum(LINK_STATES).optional().describe("Absent for the host itself, and once the job has ended"),
  state: z.enum(JOB_STATES).optional().describe("Absent until the party has answered"),
  ...field.statusText,
  exitCode: z.int().optional(),
  tasks: z.partialRecord(z.enum(TASK_STATES), z.int()),
});

export type PartyStatus = z.output<typeof partyStatus>;
