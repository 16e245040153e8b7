import { defineConfig } from "vitest/config";

// Tests wait for conditions, so the limits are generous: they only end a test that would hang.
export default defineConfig({
  test: {
    include: ["src/**/*.test.ts", "test/**/*.test.ts"],
    testTimeout: 120_000,
    hookTimeout: 120_000,
    expect: { poll: { timeout: 60_000, interval: 20 } },
  },
});
