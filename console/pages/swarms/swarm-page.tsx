import { useQuery } from "@tanstack/react-query";
import { type ReactNode, Suspense } from "react";
import { merged } from "../../../src/model/indexes.ts";
import type { Allowed } from "../../../src/model/schemas/allowed.ts";
import type { Swarm } from "../../../src/model/schemas/swarm.ts";
import { MEMBER_GROUP } from "../../../src/model/swarm-names.ts";
import { client } from "../../api/client.ts";
import { useChoice } from "../../ui/address.ts";
import { count } from "../../ui/amounts.ts";
import { Facts, Page, Panel } from "../../ui/layout.tsx";
import { Loaded, Loading } from "../../ui/loaded.tsx";
import { State, toneOf } from "../../ui/state.tsx";
import { Tabs } from "../../ui/tabs.tsx";
import { Callout } from "../job/verdict.tsx";
import { Events } from "../work/events.tsx";
import { Logs } from "../work/logs.tsx";
import { Manifest, Terminal } from "../work/on-demand.ts";
import { Origin } from "../work/origin.tsx";
import { programFacts } from "../work/program.tsx";
import { Scale } from "../work/scale.tsx";
import { openTabs } from "../work/work.ts";
import { Members } from "./members.tsx";
import { Parties } from "./parties.tsx";

const SWARMS = { name: "Swarms", address: "/swarms" };
const TABS = ["members", "logs", "terminal", "events", "manifest"] as const;

export function SwarmPage({ name }: { name: string }): ReactNode {
  const swarm = useQuery({
    queryKey: ["swarm", name],
    async queryFn() {
      return { swarm: await client.get("swarms", name), allowed: await client.allowed("swarms", name) };
    },
  });
  const frame = (content: ReactNode): ReactNode => (
    <Page title={name} parent={SWARMS}>
      {content}
    </Page>
  );
  return (
    <Loaded query={swarm} frame={frame}>
      {(data) => <Found {...data} />}
    </Loaded>
  );
}

function Found({ swarm, allowed }: { swarm: Swarm; allowed: Allowed }): ReactNode {
  const { metadata, spec, status } = swarm;
  const { name, id } = metadata;
  const [tab] = useChoice("tab", TABS);
  const indexes = merged(status.members.map(({ index }) => [index, index]));
  const work = { id, name, groups: [{ name: MEMBER_GROUP, indexes }], allowed };
  // Only the host may resize a swarm that runs here for another party.
  const isCopy = metadata.owner.startsWith("party:");
  const scale = (
    <Scale
      title={name}
      noun="Members"
      replicas={spec.replicas}
      least={0}
      most={5000}
      scale={(size) => client.scale("swarms", name, size)}
    />
  );
  const facts = {
    Ready: `${count(status.readyReplicas)} of ${count(spec.replicas)}`,
    "Up to date": `${count(status.updatedReplicas)} of ${count(spec.replicas)}`,
    "Items held": status.itemCount > 0 && `${count(status.heldItemCount)} of ${count(status.itemCount)}`,
    Assignment: status.version > 0 && `Version ${status.version}`,
    Handover: spec.handover,
    Cluster: status.cluster,
    Service: status.service && <code>{status.service}</code>,
    Ports: spec.template.ports?.map(({ port }) => port).join(", "),
    ...programFacts(spec.template),
  };
  return (
    <Page
      title={name}
      parent={SWARMS}
      badge={<State state={status.state} />}
      summary={<Origin work={swarm} />}
      actions={allowed.actions.includes("scale") && !isCopy && scale}
    >
      {status.state !== "Ready" && <Callout title="What is happening" tone={toneOf(status.state)} {...status} />}
      <Tabs tabs={openTabs(TABS, allowed, tab)} current={tab} />
      <Suspense fallback={<Loading />}>
        {tab === "members" && (
          <div className="columns">
            <div className="stack">
              <Members swarm={swarm} />
              <Parties swarm={swarm} />
            </div>
            <Panel title="Details">
              <Facts facts={facts} />
            </Panel>
          </div>
        )}
        {tab === "logs" && <Logs work={work} />}
        {tab === "terminal" && <Terminal work={work} />}
        {tab === "events" && <Events filter={{ kind: "Swarm", name }} />}
        {tab === "manifest" && <Manifest object={swarm} />}
      </Suspense>
    </Page>
  );
}
