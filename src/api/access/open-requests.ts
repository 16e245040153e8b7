import type { FastifyReply } from "fastify";
import { systemClock } from "../../runtime/clock.ts";
import type { Identity } from "./authentication.ts";

/** Cuts off a watch, a log or a terminal when its token or session ends, since each is checked only as it begins. */
export class OpenRequests {
  readonly #disconnects = new Map<() => void, Identity>();

  add(identity: Identity, { raw, request }: FastifyReply): void {
    const ends = [identity.token, identity.session].flatMap((each) => each?.expiresAtMs ?? []);
    if (ends.length === 0 || raw.destroyed) return;
    const cut = (): void => void request.socket.destroy();
    const cancel = systemClock.after(Math.min(...ends) - systemClock.now(), cut);
    this.#disconnects.set(cut, identity);
    raw.once("close", () => {
      cancel();
      this.#disconnects.delete(cut);
    });
  }

  /** Cuts off the requests of the token or session that has this id. */
  end(id: string): void {
    for (const [cut, { token, session }] of this.#disconnects) if (token?.id === id || session?.id === id) cut();
  }
}
