import { Argument, type Command } from "commander";
import { FILES, suggestWords } from "../completion.ts";
import { examples } from "../options.ts";
import { print, printable } from "../output/terminal.ts";

/** Each script only asks the command, so it stays right when Muster is upgraded. */
const SCRIPTS = {
  bash: `_muster() {
  local IFS=$'\\n' words
  words=$("\${1/#\\~/$HOME}" __complete -- "\${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
  COMPREPLY=()
  if [[ $words == ${FILES} ]]; then
    compopt -o default 2>/dev/null
  else
    COMPREPLY=($(compgen -W "$words" -- "$2"))
  fi
}
complete -F _muster muster`,
  zsh: `#compdef muster
_muster() {
  local -a found
  found=(\${(f)"$(\${~words[1]} __complete -- "\${(@)words[2,CURRENT]}" 2>/dev/null)"})
  if [[ $found[1] == ${FILES} ]]; then _files; else compadd -a found; fi
}
if [[ $funcstack[1] == _muster ]]; then _muster; else compdef _muster muster; fi`,
  fish: `function __muster_complete
  set -l words (commandline -opc)
  set -l current (commandline -ct)
  set -l found ($words[1] __complete -- $words[2..] "$current" 2>/dev/null)
  if test "$found" = ${FILES}
    __fish_complete_path "$current"
  else
    string join \\n -- $found
  end
end
complete -c muster -f -a '(__muster_complete)'`,
};

export function addCompletion(program: Command): void {
  program
    .command("completion")
    .description("Print a shell's completion script")
    .addArgument(new Argument("<shell>", "which shell").choices(Object.keys(SCRIPTS)))
    .addHelpText(
      "after",
      examples(
        'eval "$(muster completion bash)"    # in ~/.bashrc',
        'eval "$(muster completion zsh)"     # in ~/.zshrc, after compinit',
        "muster completion fish > ~/.config/fish/completions/muster.fish",
      ),
    )
    .action((shell: keyof typeof SCRIPTS) => print([SCRIPTS[shell]]));
  program
    .command("__complete", { hidden: true })
    .argument("[words...]")
    .action(async (words: string[]) => print((await suggestWords(program, words)).map(printable)));
}
