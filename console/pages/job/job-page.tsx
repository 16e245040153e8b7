import { useQuery } from "@tanstack/react-query";
import { type ReactNode, Suspense } from "react";
import { Redirect } from "wouter";
import { findJobOrTask } from "../../../src/client/job-or-task.ts";
import { allIndexes } from "../../../src/model/indexes.ts";
import type { Allowed } from "../../../src/model/schemas/allowed.ts";
import type { Job } from "../../../src/model/schemas/job.ts";
import { SWARM_JOB_PREFIX } from "../../../src/model/swarm-names.ts";
import { isSweep } from "../../../src/model/sweep/sweep.ts";
import { client } from "../../api/client.ts";
import { jobAddress, useChoice } from "../../ui/address.ts";
import { Page } from "../../ui/layout.tsx";
import { Loaded, Loading } from "../../ui/loaded.tsx";
import { State } from "../../ui/state.tsx";
import { Tabs } from "../../ui/tabs.tsx";
import { Events } from "../work/events.tsx";
import { Logs } from "../work/logs.tsx";
import { Manifest, Terminal } from "../work/on-demand.ts";
import { Origin } from "../work/origin.tsx";
import { openTabs, type Work } from "../work/work.ts";
import { Dependencies } from "./dependencies.tsx";
import { Details } from "./details.tsx";
import { FirstFailure } from "./first-failure.tsx";
import { JobActions } from "./job-actions.tsx";
import { Outputs } from "./outputs.tsx";
import { Parties } from "./parties.tsx";
import { Retries } from "./retries.tsx";
import { StateTimeline } from "./state-timeline.tsx";
import { Sweep } from "./sweep.tsx";
import { Tasks } from "./tasks.tsx";
import { Usage } from "./usage.tsx";
import { Verdict } from "./verdict.tsx";

const JOBS = { name: "Jobs", address: "/jobs" };
const TABS = ["summary", "sweep", "logs", "outputs", "terminal", "events", "manifest"] as const;

interface Shown {
  readonly job: Job;
  readonly allowed: Allowed;
}

export function JobPage({ reference }: { reference: string }): ReactNode {
  const found = useQuery({ queryKey: ["job", reference], queryFn: () => find(reference) });
  const frame = (content: ReactNode): ReactNode => (
    <Page title={reference} parent={JOBS}>
      {content}
    </Page>
  );
  return (
    <Loaded query={found} frame={frame}>
      {(data) =>
        typeof data === "string" ? <Redirect replace to={data} /> : <Found key={data.job.metadata.id} {...data} />
      }
    </Loaded>
  );
}

/** Returns the job, or the address of the task or the swarm that the reference means. */
async function find(reference: string): Promise<Shown | string> {
  const { job, task } = await findJobOrTask(client, reference);
  const { id, name } = job.metadata;
  if (name.startsWith(SWARM_JOB_PREFIX)) return `/swarms/${name.slice(SWARM_JOB_PREFIX.length)}`;
  if (task) return jobAddress(id, { tab: "logs", task: task.metadata.name });
  return { job, allowed: await client.allowed("jobs", id) };
}

function Found({ job, allowed }: Shown): ReactNode {
  const { metadata, spec, status } = job;
  const [tab] = useChoice("tab", TABS);
  const tabs = openTabs(TABS, allowed, tab).filter((each) => each !== "sweep" || isSweep(spec));
  const work: Work = {
    id: metadata.id,
    name: metadata.name,
    groups: spec.groups.map(({ name }, at) => ({ name, indexes: allIndexes(spec, at) })),
    gangAttempts: spec.gang === "none" ? undefined : status.attempt,
    allowed,
  };
  return (
    <Page
      title={metadata.name}
      parent={JOBS}
      badge={<State state={status.state} />}
      summary={<Origin work={job} />}
      actions={<JobActions job={job} allowed={allowed} />}
    >
      <Verdict job={job} />
      <Retries job={job} />
      <Tabs tabs={tabs} current={tab} />
      <Suspense fallback={<Loading />}>
        {tab === "summary" && <Summary job={job} allowed={allowed} />}
        {tab === "sweep" && <Sweep job={job} allowed={allowed} />}
        {tab === "logs" && <Logs work={work} />}
        {tab === "outputs" && <Outputs job={job} />}
        {tab === "terminal" && <Terminal work={work} />}
        {tab === "events" && <Events filter={{ job: metadata.id }} />}
        {tab === "manifest" && <Manifest object={job} />}
      </Suspense>
    </Page>
  );
}

function Summary({ job, allowed }: Shown): ReactNode {
  const { metadata, status } = job;
  return (
    <>
      <div className="columns">
        <div className="stack">
          {status.failedTask && (
            <FirstFailure job={metadata.id} task={status.failedTask} mayReadLogs={allowed.actions.includes("logs")} />
          )}
          <StateTimeline job={job} />
          {status.parties && <Parties parties={status.parties} />}
          <Dependencies id={metadata.id} />
          {status.startedAt && <Usage job={job} />}
        </div>
        <Details job={job} />
      </div>
      <Tasks job={job} allowed={allowed} />
    </>
  );
}
