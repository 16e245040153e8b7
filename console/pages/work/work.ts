/** A job or a swarm, as far as its logs and terminal need to know it. */
export interface Work {
  readonly id: string;
  /** The names of the tasks, or only the first ones if there are very many. */
  readonly tasks: readonly string[];
  readonly cluster: string | undefined;
  readonly isRunning: boolean;
}
