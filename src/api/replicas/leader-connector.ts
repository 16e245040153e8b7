import { once, setMaxListeners } from "node:events";
import { connect, type Socket } from "node:net";
import { connect as connectSecurely, TLSSocket } from "node:tls";
import { MusterError, messageOf } from "../../model/errors.ts";
import { sleep, systemClock } from "../../runtime/clock.ts";

/** How long a request waits for a leader. It is longer than it takes to replace one that has died. */
const CONNECT_TIMEOUT_MS = 15_000;
const RETRY_MS = 100;

export interface KnownLeader {
  readonly term: number;
  /** The address is absent until the leader has loaded its state. */
  readonly address?: { readonly url: string; readonly fingerprint?: string };
}

/** Opens a follower's connections to the leader. They end with the term, since a frozen leader would never end them. */
export class LeaderConnector {
  /** Why there is no leader to connect to. */
  fault: string | undefined = "no replica leads yet";
  #leader: KnownLeader | undefined;
  #term = newTermController();

  follow(leader: KnownLeader): void {
    if (leader.term !== this.#leader?.term) {
      this.#term.abort(new Error("the leader was replaced"));
      this.#term = newTermController();
    }
    this.#leader = leader;
    this.fault = leader.address ? undefined : "no replica leads just now";
  }

  /** Connects to the leader, and waits for one if need be. Nothing has been sent yet, so it is safe to try again. */
  async connect(signal: AbortSignal): Promise<Socket> {
    const deadline = AbortSignal.any([signal, AbortSignal.timeout(CONNECT_TIMEOUT_MS)]);
    for (let refusal = ""; ; await sleep(systemClock, RETRY_MS, deadline)) {
      if (deadline.aborted) throw new MusterError("Unavailable", this.fault ?? refusal);
      const address = this.#leader?.address;
      if (!address) continue;
      try {
        return await dial(address, this.#term.signal, deadline);
      } catch (error) {
        refusal = `cannot reach the leader at ${address.url}: ${messageOf(error)}`;
      }
    }
  }

  close(): void {
    this.#term.abort(new Error("this replica is stopping"));
  }
}

/** Whether anything takes a connection at the URL's port. The system does so even for a process that is busy or frozen. */
export async function isListening(url: string, timeoutMs: number): Promise<boolean> {
  const socket = connect({ ...endpointOf(url), signal: AbortSignal.timeout(timeoutMs) });
  try {
    await once(socket, "connect");
    return true;
  } catch {
    return false;
  } finally {
    socket.destroy();
  }
}

function endpointOf(url: string): { host: string; port: number } {
  const { protocol, hostname, port } = new URL(url);
  return { host: hostname.replace(/^\[|\]$/g, ""), port: Number(port || (protocol === "https:" ? 443 : 80)) };
}

function newTermController(): AbortController {
  const term = new AbortController();
  setMaxListeners(0, term.signal);
  return term;
}

/** A certificate names the service and not the replica, so the leader is known by the one that it has put on record. */
async function dial(
  address: NonNullable<KnownLeader["address"]>,
  term: AbortSignal,
  signal: AbortSignal,
): Promise<Socket> {
  const isSecure = address.url.startsWith("https:");
  const to = { ...endpointOf(address.url), noDelay: true };
  const socket = isSecure ? connectSecurely({ ...to, rejectUnauthorized: false }) : connect(to);
  const cut = (): void => void socket.destroy(term.reason);
  term.addEventListener("abort", cut);
  socket.on("error", () => {}).on("close", () => term.removeEventListener("abort", cut));
  try {
    await once(socket, isSecure ? "secureConnect" : "connect", { signal });
    if (socket instanceof TLSSocket && socket.getPeerCertificate().fingerprint256 !== address.fingerprint) {
      throw new Error("its certificate is not the leader's");
    }
    return socket;
  } catch (error) {
    socket.destroy();
    throw error;
  }
}
