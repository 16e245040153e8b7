import { useSearchParams } from "wouter";

export type QueryChanges = Readonly<Record<string, string | undefined>>;

/** Reads and changes the address's query, which holds every filter, tab and page. An empty value removes its key. */
export function useAddress(): [URLSearchParams, (changes: QueryChanges, options?: { replace: boolean }) => void] {
  const [params, setParams] = useSearchParams();
  return [params, (changes, options) => setParams(changed(new URLSearchParams(location.search), changes), options)];
}

/** Keeps one of some choices in the address. The first choice is the default. */
export function useChoice<Choice extends string>(
  key: string,
  choices: readonly [Choice, ...Choice[]],
): [Choice, (choice: Choice) => void] {
  const [params, change] = useAddress();
  const chosen = choices.find((choice) => choice === params.get(key)) ?? choices[0];
  return [chosen, (choice) => change({ [key]: choice === choices[0] ? undefined : choice })];
}

export function addressOf(path: string, query: QueryChanges = {}): string {
  const search = `${changed(new URLSearchParams(), query)}`;
  return search ? `${path}?${search}` : path;
}

export function jobAddress(id: string, query?: QueryChanges): string {
  return addressOf(`/jobs/${encodeURIComponent(id)}`, query);
}

function changed(params: URLSearchParams, changes: QueryChanges): URLSearchParams {
  for (const [key, value] of Object.entries(changes)) {
    if (value) params.set(key, value);
    else params.delete(key);
  }
  return params;
}
