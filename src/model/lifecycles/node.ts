import { type EventOf, Lifecycle } from "./lifecycle.ts";

export const NODE_STATES = ["New", "Recovering", "Accepted", "Healthy", "Draining", "Rejected"] as const;
export type NodeState = (typeof NODE_STATES)[number];

export const nodeLifecycle = new Lifecycle(
  NODE_STATES,
  [],
  [
    { event: "Recover", from: ["New", "Rejected"], to: "Recovering" },
    { event: "Accept", from: ["Recovering"], to: "Accepted" },
    { event: "Reject", from: ["Recovering", "Accepted", "Healthy", "Draining"], to: "Rejected" },
    { event: "Ready", from: ["Accepted"], to: "Healthy" },
    { event: "Drain", from: ["Accepted", "Healthy"], to: "Draining" },
    { event: "Restore", from: ["Draining"], to: "Healthy" },
  ],
);

export type NodeEvent = EventOf<typeof nodeLifecycle>;
