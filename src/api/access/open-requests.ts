import type { FastifyReply } from "fastify";
import { systemClock } from "../../runtime/clock.ts";
import type { Identity } from "./authentication.ts";

/** A watch, a log or a terminal is checked once, when it begins. So it is cut off when its token or session ends. */
export class OpenRequests {
  readonly #cutters = new Map<() => void, Identity>();

  add(identity: Identity, { raw, request }: FastifyReply): void {
    const ends = [identity.token, identity.session].flatMap((each) => each?.expiresAtMs ?? []);
    if (ends.length === 0 || raw.destroyed) return;
    const cut = (): void => void request.socket.destroy();
    const cancel = systemClock.after(Math.min(...ends) - systemClock.now(), cut);
    this.#cutters.set(cut, identity);
    raw.once("close", () => {
      cancel();
      this.#cutters.delete(cut);
    });
  }

  /** Takes the id of a token or of a session. */
  end(id: string): void {
    for (const [cut, { token, session }] of this.#cutters) if (token?.id === id || session?.id === id) cut();
  }
}
