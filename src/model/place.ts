/** What one step of a waiting job has been promised on a cluster. The step is told by its first group. */
export interface Place {
  readonly job: string;
  readonly group: number;
  readonly cluster: string;
  /** The nodes that are reserved for it, and whether tasks have been evicted there for its sake. */
  readonly nodes?: readonly string[];
  readonly preempts?: boolean;
  /** It gets the cluster's next reservation. */
  readonly isNext?: boolean;
  /** The limits, of queues or of a user or group in them, under which it is owed the quota. */
  readonly quotas?: readonly { readonly queue: string; readonly holder?: string }[];
}
