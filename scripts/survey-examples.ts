// Converts the job and queue examples under some folders, and counts those that are accepted.
//   npx tsx scripts/survey-examples.ts [--show] FOLDER...
// With --show it also prints what each becomes, to be read beside its project's source.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { takeManifests } from "../src/formats/intake.ts";
import { checkJob } from "../src/formats/jobs/convert.ts";
import { JOB_KINDS } from "../src/formats/kinds/index.ts";
import { QUEUE_KINDS } from "../src/formats/queues/convert.ts";
import { textAt, withValue } from "../src/formats/tree.ts";
import { messageOf } from "../src/model/errors.ts";

const KINDS = [...JOB_KINDS.map(({ kind }) => kind), ...QUEUE_KINDS];
/** The text is searched and not parsed, so that a file which cannot be parsed counts as refused. */
const IS_EXAMPLE = new RegExp(`^kind: *["']?(${KINDS.join("|")})["']? *(#.*)?$|^ *partitions:`, "m");

const { values, positionals } = parseArgs({ allowPositionals: true, options: { show: { type: "boolean" } } });

function isAccepted(name: string, bytes: Buffer): boolean {
  try {
    const { manifests, warnings } = takeManifests([{ name, bytes }]);
    const made = manifests.map(({ value }) => (textAt(value, ["kind"]) === "Job" ? checkJob(value).manifest : value));
    const brief = made.map((each) => JSON.stringify(withValue(each, ["spec", "object"], undefined)));
    if (values.show) console.log([`accepted ${name}`, ...brief, ...warnings].join("\n  "));
    return true;
  } catch (error) {
    console.log(`refused ${messageOf(error).replaceAll("\n", "\n  ")}`);
    return false;
  }
}

for (const folder of positionals) {
  const verdicts = readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && /\.ya?ml$/.test(entry.name))
    .map((entry) => join(entry.parentPath, entry.name))
    .sort()
    .map((name) => ({ name, bytes: readFileSync(name) }))
    .filter(({ bytes }) => IS_EXAMPLE.test(bytes.toString()))
    .map(({ name, bytes }) => isAccepted(name, bytes));
  console.log(`${folder}: ${verdicts.filter(Boolean).length} of ${verdicts.length} accepted`);
}
