/** Bounds on input, far above real use. docs/manifests.md states them. */
export const LIMITS = {
  bodyBytes: 16 * 1024 * 1024,
  itemsPerCall: 10_000,
  yamlDepth: 64,
  yamlAliases: 10_000,
  yamlTokens: 2_000_000,
  nameLength: 128,
  groupNameLength: 32,
  groups: 64,
  arrayTasks: 1_000_000,
  gangTasks: 10_000,
  retries: 1_000,
  dependencies: 10_000,
  gpuModels: 16,
  labels: 64,
  volumes: 32,
  resources: 32,
  queueDepth: 16,
  /** Linux refuses to start a program with a longer argument or variable. */
  argumentLength: 128 * 1024 - 1,
  pageSize: 5_000,
} as const;
