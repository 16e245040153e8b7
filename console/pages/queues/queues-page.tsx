import type { ReactNode } from "react";
import { splitResource } from "../../../src/model/quota-resources.ts";
import { useAll } from "../../api/queries.ts";
import { useAddress, useChoice } from "../../ui/address.ts";
import { amountOf, MAIN_RESOURCES, resourceName, sum } from "../../ui/amounts.ts";
import { Segments, Select } from "../../ui/controls.tsx";
import { Page } from "../../ui/layout.tsx";
import { Loaded } from "../../ui/loaded.tsx";
import { Budgets } from "./budgets.tsx";
import { IdleGpus } from "./idle-gpus.tsx";
import { Policy } from "./policy.tsx";
import { limitedResources } from "./quota.tsx";
import { Tree } from "./tree.tsx";
import { UsageByUser } from "./usage-by-user.tsx";

/** More resources than these are chosen from a list. */
const MOST_TABS = 7;

export function QueuesPage(): ReactNode {
  const [queues, clusters] = [useAll("queues"), useAll("clusters")];
  const [params] = useAddress();
  const capacityOf = (resource: string): number =>
    sum(clusters.data ?? [], ({ status }) => amountOf(status.capacity, resource));
  const withQuotas = queues.data?.flatMap(limitedResources).sort() ?? [];
  const [first = "cpu", ...others] = new Set([...MAIN_RESOURCES.filter(capacityOf), ...withQuotas]);
  const [limited, setLimited] = useChoice("resource", [first, ...others]);
  const Choice = others.length < MOST_TABS ? Segments : Select;
  return (
    <Page
      title="Queues"
      summary="A queue is guaranteed its min. While others are idle it borrows, up to its max."
      actions={
        <Choice label="Resource" choices={[first, ...others]} value={limited} onChange={setLimited} nameOf={nameOf} />
      }
    >
      <Loaded query={queues}>
        {(all) => {
          const chosen = all.find(({ metadata }) => metadata.name === params.get("queue"));
          const queue = chosen?.metadata.name;
          return (
            <>
              <div className={chosen && "columns chosen-queue"}>
                <Tree queues={all} chosen={chosen} limited={limited} capacity={capacityOf(limited)} />
                {chosen && <Policy queue={chosen} />}
              </div>
              <Budgets queues={all} chosen={queue} />
              {capacityOf("gpu") > 0 && <IdleGpus queue={queue} />}
              <UsageByUser queue={queue} resource={splitResource(limited).resource} />
            </>
          );
        }}
      </Loaded>
    </Page>
  );
}

function nameOf(limited: string): string {
  const { resource, group } = splitResource(limited);
  return group === undefined ? resourceName(resource) : `${resourceName(resource)} in ${group}`;
}
