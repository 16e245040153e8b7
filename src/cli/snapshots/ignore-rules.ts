import { existsSync, readFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import ignore, { type Ignore } from "ignore";
import { textOf } from "../../formats/text.ts";
import { foldersAbove, lastPart } from "../../model/files.ts";

const GIT_FILE = ".gitignore";
const OWN_FILE = ".musterignore";
const REPOSITORY_FILE = ".git/info/exclude";

/** "wanted" is what a line with ! in .musterignore names, and what is in it that no rule ignores. */
export type Verdict = "ignored" | "taken" | "wanted";

/** What is left out of one folder. `.musterignore` has the last word, and where it is silent git's rules count. */
export class IgnoreRules {
  private constructor(
    private readonly git: RuleChain,
    private readonly own: RuleChain,
    private readonly ofFolder: Verdict,
  ) {}

  /** A folder in a git repository has the rules of the repository too, though they may not leave the folder itself out. */
  static at(folder: string): IgnoreRules {
    let top = folder;
    while (!existsSync(join(top, ".git")) && dirname(top) !== top) top = dirname(top);
    if (!existsSync(join(top, ".git"))) top = folder;
    const path = relative(top, folder);
    const git = new RuleChain().with(join(top, REPOSITORY_FILE), join(top, GIT_FILE));
    let rules = new IgnoreRules(git, new RuleChain().with(join(top, OWN_FILE)), "taken");
    for (const step of path === "" ? [] : [...foldersAbove(path), path]) {
      const verdict = rules.verdictOn(lastPart(step), true);
      rules = rules.within(join(top, step), verdict === "ignored" ? "taken" : verdict);
    }
    return rules;
  }

  verdictOn(name: string, isFolder: boolean): Verdict {
    const path = isFolder ? `${name}/` : name;
    const isIgnored = this.own.ignores(path);
    if (isIgnored !== undefined) return isIgnored ? "ignored" : "wanted";
    return this.git.ignores(path) ? "ignored" : this.ofFolder;
  }

  /** Whether a line with ! spells out a path in this folder. Git would not look there if the folder is ignored. */
  wantsPartOf(name: string): boolean {
    return this.own.hasExceptionUnder(`${name}/`);
  }

  /** Returns the rules for a folder that is in this one. */
  within(folder: string, verdict: Verdict): IgnoreRules {
    const name = lastPart(folder);
    const git = this.git.down(name).with(join(folder, GIT_FILE));
    return new IgnoreRules(git, this.own.down(name).with(join(folder, OWN_FILE)), verdict);
  }
}

/** The rules of one folder, and the way from there to the folder that is being looked at. */
interface RuleSet {
  readonly rules: Ignore;
  readonly exceptions: readonly string[];
  readonly prefix: string;
}

/** The rule files of one name, in a folder and those above it. As in git, the nearest that matches decides. */
class RuleChain {
  constructor(private readonly sets: readonly RuleSet[] = []) {}

  /** Returns undefined if no line matches. */
  ignores(path: string): boolean | undefined {
    for (const { rules, prefix } of this.sets) {
      const { ignored, unignored } = rules.test(prefix + path);
      if (ignored || unignored) return ignored;
    }
    return undefined;
  }

  hasExceptionUnder(folder: string): boolean {
    return this.sets.some(({ exceptions, prefix }) => exceptions.some((path) => path.startsWith(prefix + folder)));
  }

  /** The library ignores all that is under an ignored folder, so one that is entered all the same gets an exception. */
  down(name: string): RuleChain {
    return new RuleChain(
      this.sets.map(({ rules, exceptions, prefix: above }) => {
        const prefix = `${above}${name}/`;
        const exception = `!/${prefix.replace(/[*?[\]\\]/g, "\\$&")}`;
        return { rules: rules.ignores(prefix) ? newRules().add(rules).add(exception) : rules, exceptions, prefix };
      }),
    );
  }

  with(...files: readonly string[]): RuleChain {
    const texts = files.filter((path) => existsSync(path)).map((path) => textOf(readFileSync(path)));
    if (texts.length === 0) return this;
    const exceptions = texts.flatMap((text) => text.match(/(?<=^!\/?)[^/\n].*/gm) ?? []);
    return new RuleChain([{ rules: newRules().add(texts.join("\n")), exceptions, prefix: "" }, ...this.sets]);
  }
}

function newRules(): Ignore {
  return ignore({ ignorecase: false, allowRelativePaths: true });
}
