import { fillIn, type Parameters } from "./placeholders.ts";

/** The parts of a group in which `{NAME}` is replaced. */
interface Program {
  readonly command?: string[];
  readonly env?: Record<string, string | object>;
  readonly podTemplate?: { readonly spec?: { readonly containers?: { readonly [field: string]: unknown }[] } };
}

/** The group as one task runs it. */
export function withParameters<Given extends Program>(group: Given, parameters: Parameters): Given {
  return mapTexts(group, (text) => fillIn(text, parameters));
}

export function textsOf(group: Program): string[] {
  const texts: string[] = [];
  mapTexts(group, (text) => {
    texts.push(text);
    return text;
  });
  return texts;
}

function mapTexts<Given extends Program>(group: Given, change: (text: string) => string): Given {
  const { command, env, podTemplate } = group;
  const ifText = (value: unknown): unknown => (typeof value === "string" ? change(value) : value);
  // A group that has `args` and no command keeps them in its template.
  const containers = podTemplate?.spec?.containers?.map((container) =>
    Array.isArray(container.args) ? { ...container, args: container.args.map(ifText) } : container,
  );
  return {
    ...group,
    command: command?.map(change),
    env: env && Object.fromEntries(Object.entries(env).map(([name, value]) => [name, ifText(value)])),
    podTemplate: containers ? { ...podTemplate, spec: { ...podTemplate?.spec, containers } } : podTemplate,
  };
}
