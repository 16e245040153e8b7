import type { Submission } from "../../control/index.ts";
import { takeManifests } from "../../formats/intake.ts";
import type { JobKinds } from "../../formats/kinds/index.ts";
import { type Located, withPlaces } from "../../formats/source.ts";
import { MusterError, messageOf } from "../../model/errors.ts";
import type { CheckResult, Remark } from "../../model/schemas/insights.ts";
import type { Forecast } from "../../model/schemas/requests.ts";
import { readJobs } from "../bodies.ts";

const NAME = "text";
const PLACED = new RegExp(`^(?:${NAME}(?::(\\d+):(\\d+))?: )?(.*)$`, "s");

/** Reads text as `muster submit --dry-run` reads a file. Faults in the text are returned, not thrown. */
export async function checkText(
  text: string,
  kinds: JobKinds,
  forecast: (submission: Submission) => Promise<Forecast[]>,
): Promise<CheckResult> {
  let found: Located<object>[] = [];
  try {
    const converted = takeManifests([{ name: NAME, bytes: Buffer.from(text) }], { onlyJobs: true, kinds });
    found = converted.manifests;
    const manifests = found.map(({ value }) => value);
    const { items, blame } = readJobs({ items: manifests }, kinds);
    const forecasts = await forecast({ items }).catch(blame);
    return { faults: [], warnings: converted.warnings.map(toRemark), manifests, forecasts };
  } catch (error) {
    if (!(error instanceof MusterError) || error.code === "Unavailable") throw error;
    const placed = withPlaces(error, ([, at, ...path]) => found[Number(at)]?.locate(path));
    return { faults: messageOf(placed).split("\n").map(toRemark), warnings: [], manifests: [], forecasts: [] };
  }
}

function toRemark(written: string): Remark {
  const [, line, column, message = written] = PLACED.exec(written) ?? [];
  if (line !== undefined) return { line: Number(line), column: Number(column), message };
  // A message that starts with a verb was written to follow a file's name.
  return { message: /^(has|is) /.test(message) ? `the text ${message}` : message };
}
