import { useQuery } from "@tanstack/react-query";
import { Fragment, type ReactNode } from "react";
import { Link } from "wouter";
import { revealed } from "../../../src/model/hidden-characters.ts";
import { jobLifecycle } from "../../../src/model/lifecycles/job.ts";
import type { Job } from "../../../src/model/schemas/job.ts";
import type { Explanation } from "../../../src/model/schemas/requests.ts";
import { client } from "../../api/client.ts";
import { useRights } from "../../api/rights.ts";
import { jobAddress } from "../../ui/address.ts";
import { count } from "../../ui/amounts.ts";
import { Loaded } from "../../ui/loaded.tsx";
import { type Tone, toneOf } from "../../ui/state.tsx";
import { Relative, shortTime } from "../../ui/time.tsx";
import { PLAIN_REASONS } from "../jobs/job-columns.tsx";

/** Shows what a person came to the page to learn: why the job waits, or why it did not complete. */
export function Verdict({ job }: { job: Job }): ReactNode {
  const { state, reason, tasks } = job.status;
  const tone = toneOf(state);
  if (tone === "waiting" || (state === "Running" && tasks.Scheduling)) return <Waiting job={job} />;
  if (tone === "good" || (state === "Running" && PLAIN_REASONS.includes(reason ?? ""))) return null;
  return (
    <Callout title={jobLifecycle.isFinal(state) ? "Why it ended" : "What is happening"} tone={tone} {...job.status} />
  );
}

interface CalloutProps {
  title: string;
  tone: Tone;
  reason?: string;
  message?: string;
}

export function Callout({ title, tone, reason, message }: CalloutProps): ReactNode {
  if (!message) return null;
  return (
    <section className={`verdict ${tone}`} aria-label={title}>
      <div>
        <h2>
          {title} {reason && <code>{reason}</code>}
        </h2>
        <p>{revealed(message)}</p>
      </div>
    </section>
  );
}

function Waiting({ job: { metadata, status } }: { job: Job }): ReactNode {
  const explanation = useQuery({ queryKey: ["explain", metadata.id], queryFn: () => client.explain(metadata.id) });
  const { reason, message } = status;
  const mayApprove = useRights().administer && metadata.joint && reason === "AwaitingApproval";
  const title = status.state === "Running" ? "Why some tasks wait" : "Why it waits";
  return (
    <section className="verdict waiting" aria-label={title}>
      <div>
        <h2>
          {title} {reason && <code>{reason}</code>}
        </h2>
        <p>{message ?? `it is ${status.state}`}</p>
        {mayApprove && (
          <p className="aside">
            <Link href="/approvals">Approve or reject it</Link>
          </p>
        )}
        {explanation.data && <Prospects {...explanation.data} />}
      </div>
      <div className="estimate">
        <h2>Estimated start</h2>
        <Loaded query={explanation}>{(data) => <Start {...data} />}</Loaded>
      </div>
    </section>
  );
}

function Start({ likelyStartAt, estimatedStartAt, estimate }: Explanation): ReactNode {
  const when = (at: string, kind: string): ReactNode => (
    <p>
      <b>
        <Relative at={at} due />
      </b>{" "}
      at {shortTime(Date.parse(at))}, {kind}
    </p>
  );
  // The words begin with the times, which are shown already.
  const rest = estimate.replace(/^(likely [^;]*; )?(in [^;]*(; |$)|now$|not known:? )?/, "");
  return (
    <>
      {likelyStartAt && when(likelyStartAt, "going by past run times")}
      {estimatedStartAt && when(estimatedStartAt, "if all runs to its time limit")}
      {!likelyStartAt && !estimatedStartAt && (
        <p>
          <b>Not known</b>
        </p>
      )}
      {rest && <small>{rest}</small>}
    </>
  );
}

export function Prospects({ inTheWay, ahead, advice }: Pick<Explanation, "inTheWay" | "ahead" | "advice">): ReactNode {
  return (
    <>
      <OtherJobs title="In the way" {...inTheWay} />
      <OtherJobs title="Ahead of it" {...ahead} />
      {advice && (
        <p className="aside">
          <b>To start sooner</b> {advice}
        </p>
      )}
    </>
  );
}

function OtherJobs({ title, count: all, jobs }: Explanation["ahead"] & { title: string }): ReactNode {
  if (all === 0) return null;
  return (
    <p className="aside">
      <b>{title}</b>{" "}
      {jobs.map(({ id, name, owner }, at) => (
        <Fragment key={id}>
          {at > 0 && ", "}
          <Link href={jobAddress(id)}>{name}</Link> ({owner})
        </Fragment>
      ))}
      {all > jobs.length && ` and ${count(all - jobs.length)} more`}
    </p>
  );
}
