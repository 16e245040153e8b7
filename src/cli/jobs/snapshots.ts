// A job names a folder, and is submitted with the id of that folder's snapshot.
import { existsSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import type { MusterClient } from "../../client/client.ts";
import { entryPath, leadsUp } from "../../model/files.ts";
import type { JobManifest } from "../../model/schemas/job.ts";
import type { CommandSession } from "../connection/session.ts";
import { note } from "../output/terminal.ts";
import type { Snapshot } from "../snapshots/upload.ts";

/** A file that is absent for later tasks of a sweep is nearly always absent for the first too. */
const TASKS_CHECKED = 100;

/** Uploads each folder that the manifests name. Jobs that leave the same things out of it share a snapshot. */
export async function withSnapshots<Manifest extends object>(
  client: MusterClient,
  manifests: readonly Manifest[],
): Promise<Manifest[]> {
  const taken = new Map<string, Snapshot>();
  const ready: Manifest[] = [];
  for (const manifest of manifests) ready.push(withSnapshot(manifest, await snapshotFor(client, manifest, taken)));
  return ready;
}

/** Does the same for the job of `run`, and warns of what in its command its tasks will not have. */
export async function withFilesToRun(session: CommandSession, manifest: JobManifest): Promise<JobManifest> {
  const snapshot = await snapshotFor(session.client, manifest);
  const { spec } = manifest;
  const outputs = (spec.outputs ?? []).map(String);
  let command = [spec.groups[0]?.command ?? []].flat().map(String);
  const warnings: string[] = [];
  if (hasBraces(command)) {
    const { fillingsOf, sweepIn, whyPlaceholdersStay } = await import("./sweep-values.ts");
    const sweep = sweepIn(spec);
    warnings.push(...whyPlaceholdersStay(sweep, command));
    command = fillingsOf(sweep, command, TASKS_CHECKED);
  }
  if (!runsInCallersFolder(session, manifest)) {
    const { whyFilesAreAbsent } = await import("../snapshots/absent-files.ts");
    const inputs = (spec.inputs ?? []).map(({ path = "", to = path }) => String(to));
    warnings.push(...whyFilesAreAbsent(command, { snapshot: snapshot?.scan, inputs, outputs }));
  }
  for (const warning of warnings) note(`warning: ${warning}`, "yellow");
  return withSnapshot(manifest, snapshot);
}

function runsInCallersFolder({ caller }: CommandSession, { spec }: JobManifest): boolean {
  const isProcess = spec.groups[0]?.image === undefined || spec.clusters?.join() === "local";
  const hasOwnFolder = spec.files !== undefined || spec.inputs !== undefined || (spec.outputs && spec.gang === "none");
  return isProcess && !hasOwnFolder && caller() !== undefined;
}

async function snapshotFor(
  client: MusterClient,
  manifest: object,
  taken = new Map<string, Snapshot>(),
): Promise<Snapshot | undefined> {
  const { kind = "Job", spec } = Object(manifest);
  if (kind !== "Job") return undefined;
  const outputs = await relativeOutputsOf(Object(spec));
  const folder: unknown = spec?.files;
  if (typeof folder !== "string" || folder === "") return undefined;
  const oldOutputs = outputs.filter((path) => existsSync(join(folder, path)));
  const key = JSON.stringify([folder, oldOutputs]);
  const { uploadSnapshot } = await import("../snapshots/upload.ts");
  const snapshot = taken.get(key) ?? (await uploadSnapshot(client, folder, oldOutputs));
  taken.set(key, snapshot);
  return snapshot;
}

/** Gives the paths for all of a sweep's tasks. It throws if a value makes one that could not be saved. */
async function relativeOutputsOf(spec: { outputs?: unknown }): Promise<string[]> {
  const written = Array.isArray(spec.outputs) ? spec.outputs.map(String) : [];
  // The server refuses such a path with its place in the manifest.
  let paths = written.filter((path) => !leadsUp(path));
  if (hasBraces(paths)) {
    const { fillingsOf, sweepIn } = await import("./sweep-values.ts");
    paths = fillingsOf(sweepIn(spec), paths);
  }
  return paths.flatMap((path) => (entryPath(path) === "" || isAbsolute(path) ? [] : entryPath(path)));
}

/** Working out a sweep needs the schemas, which most commands are quicker without. */
function hasBraces(texts: readonly string[]): boolean {
  return texts.some((text) => text.includes("{"));
}

function withSnapshot<Manifest extends object>(manifest: Manifest, snapshot: Snapshot | undefined): Manifest {
  if (!snapshot) return manifest;
  return { ...manifest, spec: { ...Object(manifest).spec, files: { snapshot: snapshot.id } } };
}
