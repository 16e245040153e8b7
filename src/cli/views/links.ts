import type { ApprovalRule } from "../../model/schemas/link.ts";
import type { PartyStatus } from "../../model/schemas/party.ts";
import type { SwarmPartyStatus } from "../../model/schemas/swarm.ts";
import { toYaml } from "../output/data.ts";
import { TextTable } from "../output/table.ts";
import * as cell from "./cells.ts";
import { type DetailView, rows, type TextColumn } from "./view.ts";

const RULE_COLUMNS: TextColumn<ApprovalRule>[] = [
  { title: "IMAGE", cell: ({ image }) => image },
  { title: "COMMAND", cell: ({ command }) => cell.commandLine(command) },
  { title: "MAX", cell: ({ max }) => cell.resources(max) },
];

const PARTY_COLUMNS: TextColumn<PartyStatus>[] = [
  { title: "PARTY", cell: ({ party }) => party },
  { title: "LINK", cell: ({ link }) => cell.state(link) },
  { title: "STATE", cell: ({ state }) => cell.state(state) },
  { title: "TASKS", cell: ({ tasks }) => cell.taskCounts(tasks) },
  { title: "EXIT", cell: ({ exitCode }) => exitCode },
  { title: "REASON", cell: (status) => cell.reason(status) },
];

const SWARM_PARTY_COLUMNS: TextColumn<SwarmPartyStatus>[] = [
  { title: "PARTY", cell: ({ party }) => party },
  { title: "LINK", cell: ({ link }) => cell.state(link) },
  { title: "STATE", cell: ({ state }) => cell.state(state) },
  { title: "READY", cell: ({ readyReplicas }) => readyReplicas },
  { title: "UP TO DATE", cell: ({ updatedReplicas }) => updatedReplicas },
  { title: "REASON", cell: (status) => cell.reason(status) },
];

export function swarmPartyLines(parties: readonly SwarmPartyStatus[] = []): string[] {
  return new TextTable().lines(rows(SWARM_PARTY_COLUMNS, parties));
}

export function partyLines(parties: readonly PartyStatus[] = []): string[] {
  return new TextTable().lines(rows(PARTY_COLUMNS, parties));
}

export const links: DetailView<"links"> = {
  filters: ["label"],
  columns: [
    { title: "PARTY", cell: ({ metadata }) => metadata.name },
    { title: "ROLE", cell: ({ status }) => status.roles.join() },
    { title: "STATE", cell: ({ status }) => cell.state(status.state) },
    { title: "QUEUE", cell: ({ spec, status }) => (status.roles.includes("host") ? spec.queue : undefined) },
    { title: "WORKERS", cell: ({ spec }) => spec.workers },
    { title: "KEY", cell: ({ status }) => status.fingerprint, wide: true },
    { title: "URL", cell: ({ status }) => status.url, wide: true },
    { title: "LABELS", cell: ({ metadata }) => cell.pairs(metadata.labels), wide: true },
    { title: "REASON", cell: ({ status }) => cell.reason(status) },
  ],
  key: ({ metadata }) => metadata.name,
  events: ({ metadata }) => ({ kind: "Link", name: metadata.name }),
  facts: ({ metadata, spec, status }) => [
    ["Party", metadata.name],
    ["Labels", cell.pairs(metadata.labels)],
    ["Role", status.roles.join(", ")],
    ["State", cell.state(status.state)],
    ["Reason", cell.reason(status)],
    ["Its key", status.fingerprint],
    ["URL", status.url],
    ["Invited until", status.invitationExpiresAt],
    ["Workers", spec.workers],
    ...(status.roles.includes("host")
      ? ([
          ["Queue", spec.queue],
          ["Approvals last", spec.approvalTtl],
          ["Longest hold", spec.maxHold],
          ["Local processes", spec.allowLocal ? "allowed" : "not allowed"],
          ["Logs", spec.shareLogs ? "shared" : "kept here"],
        ] as const)
      : []),
    ["Created", cell.moment(metadata.createdAt)],
  ],
  async sections({ spec }, client) {
    const { name, fingerprint } = await client.party();
    return {
      "Approved by rule": new TextTable().lines(rows(RULE_COLUMNS, spec.autoApprove ?? [])),
      "This party": [`${name}, whose key is ${fingerprint}`],
    };
  },
};

export const approvals: DetailView<"approvals"> = {
  filters: ["state", "decided"],
  columns: [
    { title: "ID", cell: ({ metadata }) => metadata.id },
    { title: "KIND", cell: ({ metadata }) => metadata.of },
    { title: "NAME", cell: ({ metadata }) => metadata.name },
    { title: "PARTY", cell: ({ metadata }) => metadata.party },
    { title: "STATE", cell: ({ status }) => cell.state(status.state) },
    { title: "TASKS", cell: ({ spec }) => spec.groups.reduce((sum, { replicas }) => sum + replicas, 0) },
    { title: "AGE", cell: ({ metadata }) => cell.age(metadata.createdAt) },
    { title: "BY", cell: ({ status }) => status.decidedBy, optional: true },
    { title: "DECIDED", cell: ({ status }) => status.decidedAt && cell.age(status.decidedAt), optional: true },
    { title: "NOTE", cell: ({ status }) => status.message },
  ],
  key: ({ metadata }) => metadata.id,
  events: ({ metadata }) =>
    metadata.of === "Job" ? { kind: "Job", job: metadata.id } : { kind: "Link", name: metadata.party },
  facts: ({ metadata, status }) => [
    ["Name", metadata.name],
    ["Id", metadata.id],
    ["Kind", metadata.of],
    ["Asked by", metadata.party],
    ["State", cell.state(status.state)],
    ["Note", status.message],
    ["Decided by", status.decidedBy],
    ["Decided", status.decidedAt && cell.moment(status.decidedAt)],
    ["Runs as swarm", status.swarm],
    ["Expires", status.expiresAt],
    ["Runs", status.runsLocally ? "as processes of the server's user; any image is ignored" : "in containers"],
    ["Created", cell.moment(metadata.createdAt)],
  ],
  async sections({ spec }) {
    return { "All that would run": (await toYaml(spec)).trimEnd().split("\n") };
  },
};
