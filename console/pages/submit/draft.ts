const [TEXT, KEY] = ["muster.draft", "muster.draft-key"];
const MOST_CHARACTERS = 1_000_000;

/** The editor's text and the idempotency key of its submission, which both outlive a reload of the tab. */
export const draft = {
  read: (): string | undefined => sessionStorage.getItem(TEXT) ?? undefined,
  write(text: string): void {
    sessionStorage.setItem(TEXT, text.slice(0, MOST_CHARACTERS));
    sessionStorage.removeItem(KEY);
  },
  /** The key stays the same until the text changes or an answer has come, so a lost answer makes no job twice. */
  key(): string {
    const key = sessionStorage.getItem(KEY) ?? crypto.getRandomValues(new Uint32Array(4)).join("-");
    sessionStorage.setItem(KEY, key);
    return key;
  },
  sent: (): void => sessionStorage.removeItem(KEY),
};
