/** Text that is safe to put in a page as it is. */
export class Markup {
  constructor(readonly text: string) {}
}

type Part = Markup | string | number | false | readonly Part[];

/** A template in which every value is escaped, unless it is markup already. */
export function html(pieces: TemplateStringsArray, ...values: Part[]): Markup {
  return new Markup(pieces.map((piece, at) => piece + render(values[at] ?? false)).join(""));
}

function render(part: Part): string {
  if (part instanceof Markup) return part.text;
  if (typeof part === "string") return part.replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
  if (typeof part === "number") return `${Math.round(part * 10) / 10}`;
  return part ? part.map(render).join("") : "";
}
