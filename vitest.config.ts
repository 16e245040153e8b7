import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

// Tests wait for conditions, so the limits are generous: they only end a test that would hang.
export default defineConfig({
  test: {
    include: ["src/**/*.test.ts", "test/**/*.test.ts"],
    // Most of a test's time is spent waiting for other processes, so even two cores keep four files going.
    maxWorkers: Math.max(availableParallelism() - 1, 4),
    // Each is hundreds of files, which every test file would load anew.
    deps: { optimizer: { ssr: { enabled: true, include: ["kysely", "zod"] } } },
    // Kubernetes' programs live for seconds here, and spend less of them collecting garbage.
    env: { GOGC: "400" },
    testTimeout: 300_000,
    hookTimeout: 120_000,
    expect: { poll: { timeout: 60_000, interval: 75 } },
  },
});
