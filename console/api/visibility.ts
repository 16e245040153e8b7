/**
 * Runs `listen` while the tab is shown, and from its start again each time that the tab comes back. A browser has six
 * connections to a server for all of its tabs, so a few hidden ones with a stream each would stall the rest.
 */
export async function whileVisible<Result>(
  signal: AbortSignal,
  listen: (signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  for (;;) {
    await untilShown();
    const hidden = new AbortController();
    const hangUp = (): void => hidden.abort();
    document.addEventListener("visibilitychange", hangUp);
    try {
      return await listen(AbortSignal.any([signal, hidden.signal]));
    } catch (error) {
      if (signal.aborted || !hidden.signal.aborted) throw error;
    } finally {
      document.removeEventListener("visibilitychange", hangUp);
    }
  }
}

export async function untilShown(): Promise<void> {
  while (document.hidden) {
    await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
  }
}
