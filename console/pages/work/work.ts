/** A job or a swarm, as far as its logs and terminal need to know it. */
export interface Work {
  readonly id: string;
  /** The names of its tasks; of very many, only the first. */
  readonly tasks: readonly string[];
  readonly cluster: string | undefined;
  readonly isRunning: boolean;
}
