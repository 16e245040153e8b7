import { type UseQueryResult, useQuery } from "@tanstack/react-query";
import { lazy, type ReactNode, Suspense } from "react";
import { Link } from "wouter";
import type { Cluster } from "../../../src/model/schemas/cluster.ts";
import type { Summary } from "../../../src/model/schemas/insights.ts";
import type { Job } from "../../../src/model/schemas/job.ts";
import { insights } from "../../api/client.ts";
import { useAll, usePage } from "../../api/queries.ts";
import {
  amountOf,
  count,
  counted,
  MAIN_RESOURCES,
  type MainResource,
  resourceName,
  showAmount,
  sum,
  withUnit,
} from "../../ui/amounts.ts";
import { Page, Panel } from "../../ui/layout.tsx";
import { Empty, Loaded, Loading } from "../../ui/loaded.tsx";
import { Meter } from "../../ui/meter.tsx";
import { type Column, Table } from "../../ui/table.tsx";
import { Elapsed, Relative } from "../../ui/time.tsx";
import { NAME, REQUEST, Why } from "../jobs/job-columns.tsx";
import { FirstSteps } from "./first-steps.tsx";
import { BadNodesNotice, Health } from "./health.tsx";

const UsageCharts = lazy(() => import("./usage-charts.tsx"));

const WAITING: readonly Column<Job>[] = [
  NAME,
  { ...REQUEST, needs: "wide" },
  { name: "Why", kind: "fill wrap clamp", needs: "wide", cell: (job) => <Why job={job} /> },
  { name: "Waited", kind: "number", cell: ({ metadata }) => <Elapsed from={metadata.createdAt} /> },
  {
    name: "Starts",
    kind: "number",
    cell: ({ status: { likelyStartAt, estimatedStartAt } }) => {
      const at = likelyStartAt ?? estimatedStartAt;
      if (!at) return <span className="muted">not known</span>;
      return (
        <>
          <span className="muted">{likelyStartAt ? "likely" : "by limits"}</span> <Relative at={at} due />
        </>
      );
    },
  },
];

function useSummaryWithRequests(): UseQueryResult<Summary> {
  return useQuery({ queryKey: ["summary", "requests"], queryFn: () => insights.summary({ requests: true }) });
}

export function OverviewPage(): ReactNode {
  const clusters = useAll("clusters");
  const isNew = usePage("jobs", { allUsers: true, brief: true, limit: 1 }).data?.items.length === 0;
  return (
    <Page title="Overview">
      <Loaded query={clusters}>
        {(all) => {
          const [first = "cpu", ...others] = MAIN_RESOURCES.filter((name) => total(all, "capacity", name) > 0);
          return (
            <>
              {isNew && <FirstSteps clusters={all} />}
              <BadNodesNotice clusters={all} />
              <Figures clusters={all} resources={[first, ...others]} />
              <Suspense fallback={<Loading />}>{!isNew && <UsageCharts resources={[first, ...others]} />}</Suspense>
              <div className="columns">
                <LongestWaiting />
                <Health clusters={all} />
              </div>
            </>
          );
        }}
      </Loaded>
    </Page>
  );
}

function total(clusters: readonly Cluster[], what: "capacity" | "used", resource: string): number {
  return sum(clusters, ({ status }) => amountOf(status[what], resource));
}

function Figures({
  clusters,
  resources,
}: {
  clusters: Cluster[];
  resources: [MainResource, ...MainResource[]];
}): ReactNode {
  const summary = useSummaryWithRequests().data;
  const wanted = resources.find((resource) => amountOf(summary?.waitingFor, resource) > 0);
  const users = new Set(summary?.users.flatMap(({ user, runningJobs }) => (runningJobs > 0 ? [user] : []))).size;
  return (
    <div className="panel figures">
      {resources.map((resource) => {
        const [used, capacity] = [total(clusters, "used", resource), total(clusters, "capacity", resource)];
        return (
          <div key={resource}>
            <span className="muted">{resourceName(resource)} in use</span>
            <p>
              <b>{showAmount(resource, used)}</b> of {showAmount(resource, capacity)}
            </p>
            <Meter parts={{ active: used }} whole={capacity} />
          </div>
        );
      })}
      <Link href="/jobs?state=active">
        <span className="muted">Running jobs</span>
        <p>
          <b>{summary ? count(summary.runningJobs) : "–"}</b> {users > 0 && `by ${counted(users, "user")}`}
        </p>
      </Link>
      <Link href="/jobs?state=queued">
        <span className="muted">Waiting jobs</span>
        <p>
          <b>{summary ? count(summary.waitingJobs) : "–"}</b>{" "}
          {wanted && `for ${withUnit(wanted, amountOf(summary?.waitingFor, wanted))}`}
        </p>
      </Link>
    </div>
  );
}

function LongestWaiting(): ReactNode {
  const summary = useSummaryWithRequests();
  return (
    <Panel title="Waiting longest for room" actions={<Link href="/jobs?state=queued">All waiting jobs</Link>}>
      <Loaded query={summary}>
        {({ longestWaiting, waitingJobs, jobs }) => {
          const others = waitingJobs - longestWaiting.length;
          const wait = others === 1 ? "waits" : "wait";
          const elsewhere = `${wait} for something else, such as another job, an approval or a release.`;
          if (longestWaiting.length === 0) {
            return (
              <Empty title="No job waits for room">
                {others > 0 && <p>{`${counted(others, "job")} ${elsewhere}`}</p>}
              </Empty>
            );
          }
          return (
            <>
              <Table
                label="Waiting jobs"
                columns={WAITING}
                rows={longestWaiting}
                keyOf={({ metadata }) => metadata.id}
              />
              {others > 0 && (
                <p className="pager muted">
                  {counted(others, "more job")} {jobs.Accepted === longestWaiting.length ? elsewhere : `${wait}.`}
                </p>
              )}
            </>
          );
        }}
      </Loaded>
    </Panel>
  );
}
