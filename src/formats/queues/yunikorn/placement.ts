// A rule of YuniKorn's has a chain of parent rules, each of which gives a part of the queue's name.
import { GROUP } from "../../../model/people.ts";
import type { PlacementRule } from "../../../model/schemas/placement-rule.ts";
import { list, quote } from "../../../model/wording.ts";
import { withoutRoot } from "../../dialects/queues.ts";
import type { ManifestField } from "../../foreign/field.ts";
import { unlessEmpty } from "../../foreign/metadata.ts";
import { namesIn } from "./limits.ts";

const RULES = ["provided", "user", "tag", "fixed"];
/** The tags that YuniKorn gives the applications of Kubernetes, and that can name a queue. */
const TAGS = new Map([
  ["namespace", "$namespace"],
  ["namespace.parentqueue", "$parent"],
]);
/** A list of one name with any of these in it is a regular expression. */
const SPECIAL = /[\^$*+?()[{}|]/;

/** Returns undefined for a rule that can never apply. */
export function ruleOf(rule: ManifestField): PlacementRule | undefined {
  const chain = [rule];
  for (let parent = rule.at("parent"); parent.isSet; parent = parent.at("parent")) chain.push(parent);
  const [queue, ...above] = chain.map(partOf);
  const [create, ...parentsCreate] = chain.map((each) => each.at("create").flag());
  const filters = chain.map((each) => filterOf(each.at("filter")));
  const [only, ...others] = filters.flatMap((filter) => (filter.only ? [filter.only] : []));
  if (others.some((other) => `${other}` !== `${only}`)) {
    throw rule.at("parent").fault("has another filter of the type allow than its rule; join the two into one");
  }
  if (queue === undefined || above.includes(undefined) || filters.some(({ deniesAll }) => deniesAll)) return undefined;
  const under = above.reverse().filter(Boolean).join(".") || undefined;
  if (queue === "") throw rule.at("value").fault("must name a queue under root");
  return {
    queue,
    under,
    create: create || undefined,
    createUnder: (create && under !== undefined && parentsCreate.every(Boolean)) || undefined,
    only,
    except: unlessEmpty(filters.flatMap(({ except = [] }) => except)),
  };
}

/** Returns no text for root, and undefined for a tag that no application has. */
function partOf(rule: ManifestField): string | undefined {
  const [name, value] = [rule.at("name"), rule.at("value")];
  const kind = name.requiredText().toLowerCase();
  if (!RULES.includes(kind)) throw name.fault(`unknown rule ${quote(kind)}; write ${list(RULES, "or")}`);
  if (kind === "provided") return "$named";
  if (kind === "user") return "$user";
  const text = value.requiredText().toLowerCase();
  if (kind === "tag") {
    if (!TAGS.has(text))
      value.note(`no pod has this tag, so the rule is left out; there are ${list([...TAGS.keys()])}`);
    return TAGS.get(text);
  }
  const isWhole = /^root(\.|$)/.test(text);
  if (isWhole) rule.at("parent").forbid("cannot go with a value that starts at root");
  if (text.includes("$")) throw value.fault(`${quote(text)} cannot name a queue`);
  return text === "root" ? "" : withoutRoot(text);
}

function filterOf(filter: ManifestField): Pick<PlacementRule, "only" | "except"> & { readonly deniesAll?: boolean } {
  const type = filter.at("type");
  const kind = type.text()?.toLowerCase() ?? "allow";
  if (kind !== "allow" && kind !== "deny") throw type.fault("must be allow or deny");
  const entriesIn = (key: string, plain: string, pattern: string): string[] => {
    const names = namesIn(filter.at(key));
    if (names.length === 1 && SPECIAL.test(`${names}`)) return [pattern + names];
    return names.map((name) => plain + name);
  };
  const entries = [...entriesIn("users", "", "matching:"), ...entriesIn("groups", GROUP, "group-matching:")];
  if (entries.length === 0) return { deniesAll: kind === "deny" };
  return kind === "deny" ? { except: entries } : { only: entries };
}
