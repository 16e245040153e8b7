// Reads the text of `POST /v1/check` as `muster submit --dry-run` reads a file. Faults in it are returned, not thrown.
import type { Converts } from "../../formats/foreign/convert.ts";
import { takeManifests } from "../../formats/intake.ts";
import type { JobKinds } from "../../formats/kinds/index.ts";
import { withPlaces } from "../../formats/source.ts";
import { type Fault, MusterError, messageOf } from "../../model/errors.ts";
import { type CheckResult, checkRequest, type Remark } from "../../model/schemas/insights.ts";
import { validate } from "../../model/schemas/validate.ts";
import { type JobsRead, readJobs, traceJobFaults } from "./manifests.ts";

const NAME = "text";
const PLACED = new RegExp(`^(?:${NAME}(?::(\\d+):(\\d+))?: )?(.*)$`, "s");

/** The answer but for its forecasts, and the jobs to make those of. */
export type TextRead = Omit<CheckResult, "forecasts"> & Pick<JobsRead, "items">;

export function readText(body: unknown, kinds: JobKinds): TextRead {
  const { text } = validate(checkRequest, body);
  let converted: Converts | undefined;
  try {
    converted = convert(text, kinds);
    const batch = asBatch(converted);
    const { items } = readJobs(batch, kinds);
    return { faults: [], warnings: converted.warnings.map(toRemark), manifests: batch.items, items };
  } catch (error) {
    if (!(error instanceof MusterError)) throw error;
    return { faults: remarksOn(error, converted), warnings: [], manifests: [], items: [] };
  }
}

/** Finds the lines of the faults that control has found in the jobs of a text. */
export function placeTextFaults(body: unknown, kinds: JobKinds, fault: Fault): Pick<CheckResult, "faults"> {
  const converted = convert(validate(checkRequest, body).text, kinds);
  const { issues } = traceJobFaults(asBatch(converted), kinds, fault);
  return { faults: remarksOn(new MusterError(fault.code, fault.message, issues), converted) };
}

function convert(text: string, kinds: JobKinds): Converts {
  return takeManifests([{ name: NAME, bytes: Buffer.from(text) }], { onlyJobs: true, kinds });
}

function asBatch({ manifests }: Converts): { items: object[] } {
  return { items: manifests.map(({ value }) => value) };
}

function remarksOn(error: MusterError, converted: Converts | undefined): Remark[] {
  const placed = withPlaces(error, ([, at, ...path]) => converted?.manifests[Number(at)]?.locate(path));
  return messageOf(placed).split("\n").map(toRemark);
}

function toRemark(written: string): Remark {
  const [, line, column, message = written] = PLACED.exec(written) ?? [];
  if (line !== undefined) return { line: Number(line), column: Number(column), message };
  // A message that starts with a verb was written to follow a file's name.
  return { message: /^(has|is) /.test(message) ? `the text ${message}` : message };
}
