export interface Transition<State, Event> {
  readonly event: Event;
  readonly from: readonly State[];
  /** `same` leaves the state as it is. */
  readonly to: State | "same";
}

/** A state machine as a table. The diagrams in docs/lifecycles.md are drawn from these. */
export class Lifecycle<State extends string, Event extends string> {
  constructor(
    readonly states: readonly State[],
    readonly final: readonly NoInfer<State>[],
    readonly transitions: readonly Transition<NoInfer<State>, Event>[],
  ) {}

  /**
   * Where `event` leads from `state`, or undefined if the state does not accept it.
   * Where the table has several rows for the two, `wanted` chooses; otherwise the first one counts.
   */
  next(state: State, event: Event, wanted?: State): State | undefined {
    for (const row of this.transitions) {
      if (row.event !== event || !row.from.includes(state)) continue;
      const to = row.to === "same" ? state : row.to;
      if (wanted === undefined || wanted === to) return to;
    }
    return undefined;
  }

  isFinal(state: State): boolean {
    return this.final.includes(state);
  }
}

export type EventOf<L> = L extends Lifecycle<infer _State, infer Event> ? Event : never;
