import { type Channel, Mailbox } from "../../src/federation/wire/channel.ts";
import type { VirtualClock } from "../control/virtual-clock.ts";

export interface Letter {
  from: string;
  to: string;
  /** As it was parsed. It may be changed. */
  message: ReturnType<typeof JSON.parse>;
}

interface Wire {
  ends: [string, string];
  close(): void;
}

/** Connections between simulated parties. Unlike real ones, they can lose, repeat and reorder messages. */
export class SimulatedNetwork {
  readonly listeners = new Map<string, (channel: Channel) => void>();
  /** Every message that was sent. */
  readonly log: Letter[] = [];
  /** After how long each copy of a message arrives. */
  fate: (letter: Letter) => number[] = () => [0];
  readonly #wires = new Set<Wire>();
  readonly #away = new Set<string>();

  constructor(private readonly clock: VirtualClock) {}

  /** Nothing reaches the party, or comes from it. Unless that is `silent`, its connections are closed at once. */
  cutOff(party: string, { silent = false } = {}) {
    this.#away.add(party);
    if (!silent) this.hangUp(party);
  }

  restore(party: string) {
    this.#away.delete(party);
  }

  hangUp(party: string) {
    for (const wire of this.#wires) if (wire.ends.includes(party)) wire.close();
  }

  async dial(from: string, url: string): Promise<Channel> {
    const to = new URL(url).hostname;
    const listener = this.listeners.get(to);
    if (!listener || this.#away.has(from) || this.#away.has(to)) throw new Error("no route");
    const boxes = [new Mailbox(), new Mailbox()];
    const wire: Wire = {
      ends: [from, to],
      close: () => {
        this.#wires.delete(wire);
        for (const box of boxes) box.close("the connection was closed");
      },
    };
    this.#wires.add(wire);
    const isCut = () => this.#away.has(from) || this.#away.has(to);
    const endAt = (here: number): Channel => ({
      send: (text) => {
        if (!this.#wires.has(wire) || isCut()) return;
        const letter = { from: wire.ends[here], to: wire.ends[1 - here], message: JSON.parse(text) };
        this.log.push(letter);
        for (const delayMs of this.fate(letter)) {
          this.clock.after(delayMs, () => isCut() || boxes[1 - here].put(JSON.stringify(letter.message)));
        }
      },
      receive: () => boxes[here].take(),
      close: (cause) => {
        boxes[here].close(cause);
        if (!isCut()) this.clock.after(0, wire.close);
      },
    });
    listener(endAt(1));
    return endAt(0);
  }
}

/** The steps of the protocol, each as the message that takes it. */
export const STEPS = ["wait", "hold", "held", "start", "started", "go", "done"] as const;

export function stepOf(message): string | undefined {
  const { order, phase } = message.question?.value ?? {};
  return order?.step ?? phase;
}
