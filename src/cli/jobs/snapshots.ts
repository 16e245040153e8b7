// A job names a folder, and is submitted with the id of that folder's snapshot.
import type { MusterClient } from "../../client/client.ts";
import type { JobManifest } from "../../model/schemas/job.ts";
import type { CommandSession } from "../connection/session.ts";
import { note } from "../output/terminal.ts";
import type { Snapshot } from "../snapshots/upload.ts";

/** Uploads each folder that the manifests name, once. */
export async function withSnapshots<Manifest extends object>(
  client: MusterClient,
  manifests: readonly Manifest[],
): Promise<Manifest[]> {
  const ids = new Map<string | undefined, string>();
  for (const folder of new Set(manifests.flatMap((manifest) => folderOf(manifest) ?? []))) {
    ids.set(folder, (await upload(client, folder)).id);
  }
  return manifests.map((manifest) => withSnapshot(manifest, ids.get(folderOf(manifest))));
}

/** Does the same for the job of `run`, and warns of the files in its command that its tasks will not have. */
export async function withFilesToRun(session: CommandSession, manifest: JobManifest): Promise<JobManifest> {
  const folder = folderOf(manifest);
  const snapshot = folder === undefined ? undefined : await upload(session.client, folder);
  const { groups, outputs = [], inputs = [] } = manifest.spec;
  if (!runsInCallersFolder(session, manifest)) {
    const { whyFilesAreAbsent } = await import("../snapshots/absent-files.ts");
    const ownPaths = [...outputs, ...inputs.map(({ path = "", to = path }) => to)].map(String);
    const command = [groups[0]?.command ?? []].flat().map(String);
    for (const warning of whyFilesAreAbsent(command, { snapshot: snapshot?.scan, ownPaths }))
      note(`warning: ${warning}`, "yellow");
  }
  return withSnapshot(manifest, snapshot?.id);
}

function runsInCallersFolder({ caller }: CommandSession, { spec }: JobManifest): boolean {
  const isProcess = spec.groups[0]?.image === undefined || spec.clusters?.join() === "local";
  const hasOwnFolder = spec.files !== undefined || spec.inputs !== undefined || (spec.outputs && spec.gang === "none");
  return isProcess && !hasOwnFolder && caller() !== undefined;
}

async function upload(client: MusterClient, folder: string): Promise<Snapshot> {
  return (await import("../snapshots/upload.ts")).uploadSnapshot(client, folder);
}

function folderOf(manifest: object): string | undefined {
  const { kind = "Job", spec } = Object(manifest);
  return kind === "Job" && typeof spec?.files === "string" && spec.files !== "" ? spec.files : undefined;
}

function withSnapshot<Manifest extends object>(manifest: Manifest, snapshot: string | undefined): Manifest {
  return snapshot === undefined ? manifest : { ...manifest, spec: { ...Object(manifest).spec, files: { snapshot } } };
}
