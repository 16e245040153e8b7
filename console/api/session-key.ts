const KEY = "muster.session-key";

/** The half of the session that the page keeps. The other half is a cookie that it cannot read. */
export const sessionKey = {
  get: (): string | undefined => localStorage.getItem(KEY) ?? undefined,
  set: (key: string): void => localStorage.setItem(KEY, key),
  clear: (): void => localStorage.removeItem(KEY),
};
