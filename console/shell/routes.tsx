import { lazy, type ReactNode } from "react";
import { Link, Route, Switch } from "wouter";
import { DatasetsPage } from "../pages/federation/datasets-page.tsx";
import { JobPage } from "../pages/job/job-page.tsx";
import { JobsPage } from "../pages/jobs/jobs-page.tsx";
import { NodesPage } from "../pages/nodes/nodes-page.tsx";
import { OverviewPage } from "../pages/overview/overview-page.tsx";
import { QueuesPage } from "../pages/queues/queues-page.tsx";
import { SwarmPage } from "../pages/swarms/swarm-page.tsx";
import { SwarmsPage } from "../pages/swarms/swarms-page.tsx";
import { Page } from "../ui/layout.tsx";
import { Empty } from "../ui/loaded.tsx";

const ApprovalsPage = lazy(() => import("../pages/federation/approvals-page.tsx"));
const SubmitPage = lazy(() => import("../pages/submit/submit-page.tsx"));

export function Routes(): ReactNode {
  return (
    <Switch>
      <Route path="/" component={OverviewPage} />
      <Route path="/jobs" component={JobsPage} />
      <Route path="/jobs/:id">{({ id }) => <JobPage reference={id} />}</Route>
      <Route path="/queues" component={QueuesPage} />
      <Route path="/nodes" component={NodesPage} />
      <Route path="/swarms" component={SwarmsPage} />
      <Route path="/swarms/:name">{({ name }) => <SwarmPage name={name} />}</Route>
      <Route path="/datasets" component={DatasetsPage} />
      <Route path="/approvals">
        <ApprovalsPage />
      </Route>
      <Route path="/submit">
        <SubmitPage />
      </Route>
      <Route>
        <Page title="Not found">
          <Empty title="There is no such page">
            <Link href="/">Go to the overview</Link>
          </Empty>
        </Page>
      </Route>
    </Switch>
  );
}
