import { type EventOf, Lifecycle } from "./lifecycle.ts";

const WATCHED = ["New", "Registering", "Registered", "Recovering", "Running"] as const;

export const CLUSTER_STATES = [...WATCHED, "Draining", "Stopped"] as const;
export type ClusterState = (typeof CLUSTER_STATES)[number];

/** The states of the server's connection to one cluster. Work is placed only while it is Running. */
export const clusterLifecycle = new Lifecycle(
  CLUSTER_STATES,
  ["Stopped"],
  [
    { event: "Register", from: ["New"], to: "Registering" },
    { event: "Registered", from: ["Registering"], to: "Registered" },
    { event: "Recover", from: ["Registered", "Running"], to: "Recovering" },
    { event: "Recovered", from: ["Recovering"], to: "Running" },
    { event: "Drain", from: WATCHED, to: "Draining" },
    { event: "Stop", from: ["Draining"], to: "Stopped" },
  ],
);

export type ClusterEvent = EventOf<typeof clusterLifecycle>;
