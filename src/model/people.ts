/** Whoever some work is for. */
export interface Person {
  readonly user: string;
  readonly groups?: readonly string[];
}

export const EVERYONE = "*";
export const GROUP = "group:";

const PATTERN = /^(group-)?matching:(.*)$/;

/** Whether a list of users and `group:NAME` has the person. */
export function isAmong({ user, groups = [] }: Person, entries: readonly string[] = []): boolean {
  return entries.some((entry) =>
    entry.startsWith(GROUP) ? groups.includes(entry.slice(GROUP.length)) : entry === user,
  );
}

/** Works like `isAmong`, for a list that may also have `matching:REGEX` and `group-matching:REGEX`. */
export function isInFilter(person: Person, entries: readonly string[]): boolean {
  return entries.some((entry) => {
    const pattern = patternIn(entry);
    if (!pattern) return isAmong(person, [entry]);
    return (pattern.isOfGroups ? (person.groups ?? []) : [person.user]).some((name) => pattern.regex.test(name));
  });
}

/** Throws if the entry has a regular expression that is malformed. */
export function patternIn(entry: string): { readonly regex: RegExp; readonly isOfGroups: boolean } | undefined {
  const [, group, source] = PATTERN.exec(entry) ?? [];
  return source === undefined ? undefined : { regex: new RegExp(source), isOfGroups: group !== undefined };
}
