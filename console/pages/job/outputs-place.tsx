import type { ReactNode } from "react";
import { lastPart } from "../../../src/model/files.ts";
import type { OutputsQuery } from "../../../src/model/schemas/files.ts";
import type { Job } from "../../../src/model/schemas/job.ts";
import { download } from "../../api/download.ts";
import { Action } from "../../ui/action.tsx";
import { jobAddress } from "../../ui/address.ts";

/** A file or a folder among a job's outputs. With no path, it is all of them. */
export type OutputsPlace = Partial<OutputsQuery>;

interface SaveProps {
  job: Job;
  place: OutputsPlace;
}

export function placeIn(params: URLSearchParams): OutputsPlace {
  const read = (key: string): string | undefined => params.get(key) || undefined;
  return { path: read("path"), task: read("task"), attempt: Number(read("attempt")) || undefined };
}

export function outputsAddress({ metadata }: Job, { task, attempt, path }: OutputsPlace): string {
  return jobAddress(metadata.id, { tab: "outputs", task, attempt: attempt?.toString(), path });
}

export function SaveFile({ job, place, name }: SaveProps & { name: string }): ReactNode {
  return <Action name="Download" run={() => download(["jobs", job.metadata.id, "outputs", "file"], place, name)} />;
}

export function SaveArchive({
  job: { metadata },
  place,
  label = "Download tar",
}: SaveProps & { label?: string }): ReactNode {
  const name = [metadata.name, place.task, lastPart(place.path ?? "outputs")].filter(Boolean).join("-");
  return <Action name={label} run={() => download(["jobs", metadata.id, "outputs"], place, `${name}.tar`)} />;
}
