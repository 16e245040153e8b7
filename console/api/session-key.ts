const KEY = "muster.session-key";

const stored = (): string | undefined => localStorage.getItem(KEY) ?? undefined;

let held = stored();

/**
 * The half of the session that the page keeps. The other half is a cookie that it cannot read. All tabs share the stored
 * key, but a page holds on to its own, so that it never acts as another user than the one whom it shows.
 */
export const sessionKey = {
  get: (): string | undefined => held,
  stored,
  set(key: string): void {
    held = key;
    localStorage.setItem(KEY, key);
  },
  clear: (): void => localStorage.removeItem(KEY),
};
