import { useSearchParams } from "wouter";

export type Changes = Readonly<Record<string, string | undefined>>;

/** The address's query, which is where every filter, tab and page is kept. An empty value removes its key. */
export function useAddress(): [URLSearchParams, (changes: Changes, options?: { replace: boolean }) => void] {
  const [params, setParams] = useSearchParams();
  return [params, (changes, options) => setParams(changed(new URLSearchParams(location.search), changes), options)];
}

/** One of some choices, kept in the address. The first is the default. */
export function useChoice<Choice extends string>(
  key: string,
  choices: readonly [Choice, ...Choice[]],
): [Choice, (choice: Choice) => void] {
  const [params, change] = useAddress();
  const chosen = choices.find((choice) => choice === params.get(key)) ?? choices[0];
  return [chosen, (choice) => change({ [key]: choice === choices[0] ? undefined : choice })];
}

export function addressOf(path: string, query: Changes = {}): string {
  const search = `${changed(new URLSearchParams(), query)}`;
  return search ? `${path}?${search}` : path;
}

export function jobAddress(id: string, query?: Changes): string {
  return addressOf(`/jobs/${encodeURIComponent(id)}`, query);
}

function changed(params: URLSearchParams, changes: Changes): URLSearchParams {
  for (const [key, value] of Object.entries(changes)) {
    if (value) params.set(key, value);
    else params.delete(key);
  }
  return params;
}
