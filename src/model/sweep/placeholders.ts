/** The values that one task of a sweep runs with, by name. */
export type Parameters = Readonly<Record<string, string>>;

/** `${NAME}` is a shell's, and the shell finds the same value in its variable. */
const PLACEHOLDER = /(?<!\$)\{([^{}]+)\}/g;

/** Replaces each `{NAME}` that names a parameter. Other braces stay, and so do any that a value brings with it. */
export function fillIn(text: string, parameters: Parameters = {}): string {
  return text.replace(PLACEHOLDER, (written, name: string) =>
    Object.hasOwn(parameters, name) ? (parameters[name] ?? "") : written,
  );
}

export function placeholdersIn(text: string): string[] {
  return [...text.matchAll(PLACEHOLDER)].map(([, name = ""]) => name);
}

/** How long `fillIn` would make the text, given the length of each value. */
export function filledLength(text: string, lengths: ReadonlyMap<string, number>): number {
  let { length } = text;
  for (const [written, name = ""] of text.matchAll(PLACEHOLDER)) {
    length += (lengths.get(name) ?? written.length) - written.length;
  }
  return length;
}
