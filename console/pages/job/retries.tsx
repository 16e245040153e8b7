import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Job } from "../../../src/model/schemas/job.ts";
import { hasCode } from "../../api/cache.ts";
import { client } from "../../api/client.ts";
import { jobAddress } from "../../ui/address.ts";
import { State } from "../../ui/state.tsx";

/** Links a job to the one that it retries, and to its own retry. */
export function Retries({ job: { metadata, status } }: { job: Job }): ReactNode {
  if (!metadata.retryOf && !status.retriedBy) return null;
  return (
    <nav className="retries" aria-label="Retries">
      {metadata.retryOf && <Relation title="A retry of" id={metadata.retryOf} />}
      {status.retriedBy && <Relation title="Retried as" id={status.retriedBy} />}
    </nav>
  );
}

function Relation({ title, id }: { title: string; id: string }): ReactNode {
  const { data, error } = useQuery({ queryKey: ["related job", id], queryFn: () => client.get("jobs", id) });
  if (hasCode(error, "NotFound"))
    return (
      <p className="muted">
        {title} {id}, which has been deleted
      </p>
    );
  return (
    <p>
      <span className="muted">{title}</span>
      <Link href={jobAddress(id)}>{data ? `${data.metadata.name}, number ${data.metadata.number}` : id}</Link>
      {data && <State state={data.status.state} />}
    </p>
  );
}
