import { get } from "node:http";
import { connect } from "node:net";
import { backoffMs } from "../../../runtime/backoff.ts";
import { sleep, systemClock } from "../../../runtime/clock.ts";
import type { Probe } from "../../contract.ts";
import type { TaskEnvironment } from "../exec/protocol.ts";
import { signal as sendSignal } from "../supervisor/processes/family.ts";

export const LOOPBACK = "127.0.0.1";
const FIRST_PAUSE_MS = 25;

/** Probes until the signal aborts, and tells of each verdict that differs from the last. */
export async function keepProbing(
  probe: Probe,
  environment: TaskEnvironment,
  signal: AbortSignal,
  tell: (isReady: boolean) => void,
): Promise<void> {
  const { periodMs, timeoutMs } = probe;
  let told: boolean | undefined;
  let [failures, failingSinceMs] = [0, 0];
  for (let tries = 1; !signal.aborted; tries++) {
    const attempt = new AbortController();
    const giveUp = (): void => attempt.abort();
    const timer = setTimeout(giveUp, timeoutMs);
    signal.addEventListener("abort", giveUp);
    const passed = await check(probe, environment, attempt.signal).catch(() => false);
    clearTimeout(timer);
    signal.removeEventListener("abort", giveUp);
    if (signal.aborted) return;
    if (failures === 0) failingSinceMs = performance.now();
    failures = passed ? 0 : failures + 1;
    // The first tries come quickly, so their number alone must not fail a member that an earlier server found ready.
    const hasFailed =
      failures >= probe.failures && performance.now() - failingSinceMs >= (probe.failures - 1) * periodMs;
    if ((passed || hasFailed) && passed !== told) {
      told = passed;
      tell(passed);
    }
    const pauseMs = told === undefined ? backoffMs({ firstMs: FIRST_PAUSE_MS, longestMs: periodMs }, tries) : periodMs;
    await sleep(systemClock, pauseMs, signal);
  }
}

function check({ check }: Probe, environment: TaskEnvironment, signal: AbortSignal): Promise<boolean> {
  if (check.type === "command") return succeeds(check.command, environment, signal);
  return new Promise((resolve, reject) => {
    if (check.type === "http") {
      get({ host: LOOPBACK, port: check.port, path: check.path, agent: false, signal }, (response) => {
        const { statusCode = 0 } = response;
        response.destroy();
        resolve(statusCode >= 200 && statusCode < 400);
      }).on("error", reject);
    } else {
      const socket = connect({ host: LOOPBACK, port: check.port, signal }, () => {
        socket.destroy();
        resolve(true);
      }).on("error", reject);
    }
  });
}

async function succeeds(
  command: readonly string[],
  environment: TaskEnvironment,
  signal: AbortSignal,
): Promise<boolean> {
  // Most servers never run such a probe, and need not load native code for it.
  const { startChild } = await import("../children/start.ts");
  signal.throwIfAborted();
  const { pid, exit } = startChild(command, environment, ["null", "null", "null"]);
  // A shell that hangs has children that hang too.
  const kill = (): void => void sendSignal(-pid, "SIGKILL");
  signal.addEventListener("abort", kill);
  return (await exit.finally(() => signal.removeEventListener("abort", kill))).code === 0;
}
