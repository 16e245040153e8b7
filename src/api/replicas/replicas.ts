import type { FastifyInstance } from "fastify";

/** What a leader knows of the other servers on its database. */
export interface Replicas {
  /** Throws unless it is sure that this server still leads. */
  readonly confirmLead: () => Promise<void>;
  /** Says whether `digest` is the SHA-256, in hex, of a running replica's own token. */
  readonly isOwnersToken: (digest: string) => Promise<boolean>;
}

/** A leader that was frozen or cut off may have been replaced, and what it remembers is then out of date. */
export function answerOnlyAsLeader(app: FastifyInstance, { confirmLead }: Replicas): void {
  app.addHook("onRequest", async ({ routeOptions }) => {
    if (routeOptions.url !== "/healthz" && routeOptions.url !== "/metrics") await confirmLead();
  });
}
