/** What an executor may declare that it can do, and how a message says so. */
export const CAPABILITIES = {
  processes: "run a command without an image",
  images: "run container images",
  logs: "show logs",
} as const;

export type Capability = keyof typeof CAPABILITIES;
