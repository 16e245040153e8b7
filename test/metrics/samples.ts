/** Muster's own samples in a scrape, by their name without the prefix, and their labels. */
export function samplesIn(text: string): Record<string, number> {
  const samples = [...text.matchAll(/^muster_(.*) (\S+)$/gm)];
  return Object.fromEntries(samples.map(([, series, value]) => [series.replaceAll('"', ""), Number(value)]));
}

export async function scrape(url: string, token?: string) {
  const answer = await fetch(`${url}/metrics`, { headers: token ? { authorization: `Bearer ${token}` } : {} });
  if (!answer.ok) throw new Error(`status ${answer.status}`);
  return samplesIn(await answer.text());
}
