/** Bounds on input, far above real use. docs/manifests.md states them. */
export const LIMITS = {
  bodyBytes: 16 * 1024 * 1024,
  /** The texts, numbers, lists and mappings in one body. */
  bodyValues: 3_000_000,
  itemsPerCall: 10_000,
  /** The footprint of one manifest. Linux starts no program with more in its arguments and variables. */
  manifestBytes: 2 * 1024 * 1024,
  /** What a value adds to a footprint, besides its characters. It is about what V8 needs for one. */
  valueBytes: 32,
  yamlDepth: 64,
  yamlAliases: 10_000,
  /** The values that all the aliases of a file stand for. */
  yamlAliasValues: 1_000_000,
  yamlTokens: 2_000_000,
  nameLength: 128,
  groupNameLength: 32,
  groups: 64,
  arrayTasks: 1_000_000,
  gangTasks: 10_000,
  parameters: 64,
  /** The characters in all of one task's parameters. */
  parameterLength: 16_384,
  /** The values and ranges that are listed for one parameter of a matrix. */
  matrixEntries: 1_000,
  indexRanges: 10_000,
  retries: 1_000,
  dependencies: 10_000,
  gpuModels: 16,
  labels: 64,
  annotations: 64,
  annotationLength: 16_384,
  /** The characters in all of a job's annotations, which every listing of the job carries. */
  annotationsLength: 65_536,
  /** The job numbers in one query. */
  numbers: 1_000,
  selectorTerms: 32,
  /** The characters in a query parameter that has no limit of its own, or in a part of a path. */
  queryLength: 1_024,
  volumes: 32,
  resources: 32,
  queueDepth: 16,
  nodeGroups: 64,
  placementRules: 64,
  /** The users of a queue's limit or filter, its limits, and the values of a selector. */
  queueList: 1_000,
  /** Placement rules make no more queues once there are this many. */
  queuesForRules: 5_000,
  queuesForUser: 200,
  swarmNameLength: 63,
  members: 5_000,
  items: 250_000,
  itemLength: 1_024,
  ports: 16,
  /** Of a person's reason for a rejection or a revocation. */
  reasonLength: 512,
  /** Linux refuses to start a program with a longer argument or variable. */
  argumentLength: 128 * 1024 - 1,
  /** An answer names this many faults at most. */
  faults: 200,
  tailBytes: 1024 * 1024,
  pageSize: 5_000,
  /** A page of a list ends with the item that takes it past this size. */
  pageBytes: 8 * 1024 * 1024,
  /** A count of stored items stops this far past its page. */
  countedItems: 10_000,
  readSeconds: 30,
  /** The usage report reads every task of its range, which may be a year. */
  reportSeconds: 300,
} as const;
