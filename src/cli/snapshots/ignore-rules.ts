import { existsSync, readFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import ignore, { type Ignore } from "ignore";
import { textOf } from "../../formats/text.ts";
import { foldersAbove } from "../../model/files.ts";

/** In one folder a later file has the last word, so .musterignore can bring back what git leaves out. */
const RULE_FILES = [".gitignore", ".musterignore"];
const REPOSITORY_RULES = ".git/info/exclude";

/** The rules of one folder, and the way from there to the folder that is being looked at. */
interface RuleSet {
  readonly rules: Ignore;
  readonly prefix: string;
}

/** The ignore rules that apply in one folder: its own and those above it, with git's meaning. */
export class IgnoreRules {
  /** The sets are nearest first. */
  private constructor(private readonly sets: readonly RuleSet[]) {}

  /** A folder in a git repository has the rules of the repository too, though they may not leave the folder itself out. */
  static at(folder: string): IgnoreRules {
    let top = folder;
    while (!existsSync(join(top, ".git")) && dirname(top) !== top) top = dirname(top);
    if (!existsSync(join(top, ".git"))) top = folder;
    const path = relative(top, folder);
    let rules = new IgnoreRules([]).#with(top, [REPOSITORY_RULES, ...RULE_FILES]);
    for (const step of path === "" ? [] : [...foldersAbove(path), path]) {
      rules = rules.within(join(top, step), step.slice(step.lastIndexOf("/") + 1));
    }
    return rules;
  }

  ignores(name: string, isFolder: boolean): boolean {
    for (const { rules, prefix } of this.sets) {
      const { ignored, unignored } = rules.test(`${prefix}${name}${isFolder ? "/" : ""}`);
      if (ignored || unignored) return ignored;
    }
    return false;
  }

  /** Returns the rules for a folder that is in this one, and is taken whatever a set further up says of it. */
  within(folder: string, name: string): IgnoreRules {
    const sets = this.sets.map(({ rules, prefix }) => {
      const path = `${prefix}${name}/`;
      const exception = `!/${path.replace(/[*?[\]\\]/g, "\\$&")}`;
      return { rules: rules.ignores(path) ? newRules().add(rules).add(exception) : rules, prefix: path };
    });
    return new IgnoreRules(sets).#with(folder, RULE_FILES);
  }

  #with(folder: string, names: readonly string[]): IgnoreRules {
    const files = names.map((name) => join(folder, name)).filter((path) => existsSync(path));
    if (files.length === 0) return this;
    const rules = newRules();
    for (const path of files) rules.add(textOf(readFileSync(path)));
    return new IgnoreRules([{ rules, prefix: "" }, ...this.sets]);
  }
}

function newRules(): Ignore {
  return ignore({ ignorecase: false, allowRelativePaths: true });
}
