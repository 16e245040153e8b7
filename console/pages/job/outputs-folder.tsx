import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { revealed } from "../../../src/model/hidden-characters.ts";
import type { OutputEntry } from "../../../src/model/schemas/files.ts";
import type { Job } from "../../../src/model/schemas/job.ts";
import { hasCode } from "../../api/cache.ts";
import { client } from "../../api/client.ts";
import { useAddress } from "../../ui/address.ts";
import { count, showAmount } from "../../ui/amounts.ts";
import { keepFocusNear } from "../../ui/focus.ts";
import { Icon } from "../../ui/icon.tsx";
import { Empty, Loaded } from "../../ui/loaded.tsx";
import { Pager } from "../../ui/pager.tsx";
import { type Column, Table } from "../../ui/table.tsx";
import { type OutputsPlace, outputsAddress, SaveArchive, SaveFile } from "./outputs-place.tsx";

const PAGE = 100;

interface OutputsFolderProps {
  job: Job;
  place: OutputsPlace;
  heading: ReactNode;
  /** Controls for the header. */
  children: ReactNode;
}

export function OutputsFolder({ job, place, heading, children }: OutputsFolderProps): ReactNode {
  const { metadata, status } = job;
  const [params] = useAddress();
  const query = { ...place, limit: PAGE, count: true, cursor: params.get("cursor") ?? undefined };
  const listing = useQuery({
    // What has been saved never changes, and a listing may be dear. So it is asked for again only as the job moves on.
    queryKey: ["outputs", metadata.id, place, query.cursor, status.state, status.attempt],
    queryFn: () => client.files.listOutputs(metadata.id, query),
    // The page before stays, and with it the pager's focus, but never under another folder's name.
    placeholderData: (before, asked) =>
      JSON.stringify(asked?.queryKey[2]) === JSON.stringify(place) ? before : undefined,
    meta: { still: true },
  });
  const isTooEarly = hasCode(listing.error, "NotFound") && !place.path && !place.attempt && !status.finishedAt;
  return (
    <>
      <header>
        {heading}
        <div className="row push">
          {children}
          {listing.data && <SaveArchive job={job} place={place} label="Download all" />}
        </div>
      </header>
      {isTooEarly ? (
        <Empty title="No outputs yet">
          <p>A task's outputs are saved when it ends.</p>
        </Empty>
      ) : (
        <Loaded query={listing}>
          {(page) => (
            <>
              {page.items.length > 0 ? (
                <Table label="Files" columns={columnsFor(job, place)} rows={page.items} keyOf={({ name }) => name} />
              ) : (
                <Empty title="Nothing is here" />
              )}
              <Pager page={page} noun="item" />
            </>
          )}
        </Loaded>
      )}
    </>
  );
}

function columnsFor(job: Job, folder: OutputsPlace): Column<OutputEntry>[] {
  const placeOf = ({ path, task = folder.task }: OutputEntry): OutputsPlace => ({ ...folder, path, task });
  const name = (entry: OutputEntry): ReactNode => (
    <span className="entry">
      <Icon name={entry.type} />
      <span>
        {entry.type === "file" ? (
          revealed(entry.name)
        ) : (
          <Link ref={keepFocusNear} href={outputsAddress(job, placeOf(entry))}>
            {revealed(entry.name)}
          </Link>
        )}
        {entry.target && <span className="muted"> → {revealed(entry.target)}</span>}
      </span>
    </span>
  );
  const save = (entry: OutputEntry): ReactNode => {
    if (entry.type === "folder") return <SaveArchive job={job} place={placeOf(entry)} />;
    return entry.type === "file" && <SaveFile job={job} place={placeOf(entry)} name={entry.name} />;
  };
  return [
    { name: "Name", kind: "fill wrap", cell: name },
    { name: "Files", kind: "number", needs: "wide", cell: ({ files }) => files !== undefined && count(files) },
    { name: "Size", kind: "number", cell: ({ type, bytes }) => type !== "link" && showAmount("memory", bytes) },
    { name: "Save", kind: "number", cell: save },
  ];
}
