import type { Swarm, SwarmMember, SwarmTemplate } from "../../model/schemas/swarm.ts";
import { list } from "../../model/wording.ts";
import { TextTable } from "../output/table.ts";
import * as cell from "./cells.ts";
import { swarmPartyLines } from "./links.ts";
import { type DetailView, rows, type TextColumn } from "./view.ts";

const MOST_MEMBERS = 50;
const MOST_ITEMS = 4;

const MEMBER_COLUMNS: readonly TextColumn<SwarmMember>[] = [
  { title: "TASK", cell: ({ task }) => task },
  { title: "STATE", cell: ({ state }) => cell.state(state) },
  { title: "READY", cell: ({ ready }) => (ready ? "yes" : "no") },
  { title: "TEMPLATE", cell: ({ upToDate }) => (upToDate ? "newest" : "old") },
  { title: "RESTARTS", cell: ({ restarts }) => restarts },
  { title: "NODE", cell: ({ node }) => node },
  { title: "ADDRESS", cell: ({ address }) => address },
  { title: "ITEMS", cell: itemsOf },
  { title: "REASON", cell: cell.reason },
];

export const swarms: DetailView<"swarms"> = {
  filters: ["label", "queue"],
  columns: [
    { title: "NAME", cell: ({ metadata }) => metadata.name },
    { title: "QUEUE", cell: ({ spec }) => spec.queue },
    { title: "STATE", cell: ({ status }) => cell.state(status.state) },
    { title: "READY", cell: ({ spec, status }) => `${status.readyReplicas}/${spec.replicas}` },
    { title: "ITEMS", cell: heldItems },
    { title: "AGE", cell: ({ metadata }) => cell.age(metadata.createdAt) },
    { title: "OWNER", cell: ({ metadata }) => metadata.owner, wide: true },
    { title: "CLUSTER", cell: ({ status }) => status.cluster, wide: true },
    { title: "SERVICE", cell: service, wide: true },
    { title: "LABELS", cell: ({ metadata }) => cell.pairs(metadata.labels), wide: true },
    { title: "REASON", cell: ({ status }) => cell.reason(status) },
  ],
  key: ({ metadata }) => metadata.name,
  events: ({ metadata }) => ({ kind: "Swarm", name: metadata.name }),
  facts(swarm) {
    const { metadata, spec, status } = swarm;
    return [
      ["Name", metadata.name],
      ["Id", metadata.id],
      ["Owner", metadata.owner],
      ["Runs for", status.copyOf?.host],
      ["Approval", status.copyOf?.approval],
      ["Labels", cell.pairs(metadata.labels)],
      ["State", cell.state(status.state)],
      ["Reason", cell.reason(status)],
      ["Queue", spec.queue],
      ["Priority", spec.priority],
      ["Cluster", status.cluster],
      ["Replicas", `${spec.replicas} wanted, ${status.readyReplicas} ready, ${status.updatedReplicas} up to date`],
      ["Items held", heldItems(swarm)],
      ["Handover", spec.handover],
      ["Version", status.version],
      ["Service", service(swarm)],
      ["Image", spec.template.image],
      ["Command", cell.commandLine(spec.template.command)],
      ["Resources", cell.resources(spec.template.resources)],
      ["Ready when", probe(spec.template)],
      ["After", spec.after?.map(({ job }) => job).join(", ")],
      ["Created", cell.moment(metadata.createdAt)],
    ];
  },
  async sections({ metadata, status: { members, parties } }) {
    // When there are too many members to show, those that are not ready come first.
    const order = members.length > MOST_MEMBERS ? members.toSorted((a, b) => +a.ready - +b.ready) : members;
    const more = members.length > MOST_MEMBERS ? [`For the rest: muster get swarm ${metadata.name} -o yaml`] : [];
    return {
      Parties: swarmPartyLines(parties),
      Members: [...new TextTable().lines(rows(MEMBER_COLUMNS, order.slice(0, MOST_MEMBERS))), ...more],
    };
  },
};

/** A reader who may not see the items is still told how many there are. */
function itemsOf({ items, itemCount }: SwarmMember): string {
  return items.length === 0 && itemCount > 0 ? `${itemCount} (hidden)` : list(items, "and", MOST_ITEMS);
}

function heldItems({ status: { itemCount, heldItemCount } }: Swarm): string | undefined {
  return itemCount + heldItemCount > 0 ? `${heldItemCount}/${itemCount}` : undefined;
}

function service({ spec, status: { service } }: Swarm): string | undefined {
  return service && spec.template.ports?.map(({ port }) => `${service}:${port}`).join();
}

function probe({ ready, ports }: SwarmTemplate): string | undefined {
  if (!ready) return undefined;
  if (ready.command) return `${cell.commandLine(ready.command)} exits 0`;
  const port = ready.http?.port ?? ready.tcp?.port ?? ports?.[0]?.port;
  return ready.http ? `GET ${ready.http.path} on port ${port} succeeds` : `port ${port} takes connections`;
}
