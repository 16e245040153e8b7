/** Characters that cannot be seen, that pass for a space, or that reorder their neighbours. Tabs and newlines are not. */
const HIDDEN = /[^\P{Cc}\t\n]|[^\P{Z} ]|[\p{Cf}\p{Cs}\p{Default_Ignorable_Code_Point}]/gu;

export function hasHidden(text: string): boolean {
  return text.search(HIDDEN) >= 0;
}

/** Writes hidden characters as escapes, in the form that YAML's double quotes and a shell's `$'…'` both read. */
export function revealed(text: string): string {
  return text.replace(HIDDEN, (character) => {
    const digits = (character.codePointAt(0) ?? 0).toString(16);
    return digits.length > 4 ? `\\U${digits.padStart(8, "0")}` : `\\u${digits.padStart(4, "0")}`;
  });
}
