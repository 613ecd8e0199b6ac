"""Completion scripts. They are static, since click's own would start Python on every Tab.

Only for a name in the store do they run `pail completions SHELL --line`. They read its lines, and never expand them.
"""

import re
from collections.abc import Iterator
from shlex import quote

from pail.cli.reference.tree import Flag, Node, Operand

_GENERATED = "# Generated from the commands by .ci/generate. Do not edit."

_BASH = """\
_pail() {
    local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD-1]}
    local command=pail option= flags= words= files= stored= i
    # bash splits --format=csv into three words.
    if [[ $word == = ]]; then word=; elif [[ $previous == = ]]; then previous=${COMP_WORDS[COMP_CWORD-2]}; fi
    for ((i = 1; i < COMP_CWORD; i++)); do
        case ${COMP_WORDS[i-1]} in %(skipped)s|=) continue ;; esac
        case "$command ${COMP_WORDS[i]}" in
            %(commands)s)
                command+=" ${COMP_WORDS[i]}" ;;
        esac
    done
    case $command in
%(cases)s
    esac
    COMPREPLY=()
    if [[ ! $option && $word == -* ]]; then
        COMPREPLY=($(compgen -W "$flags" -- "$word"))
    elif [[ $stored ]]; then
        while IFS= read -r i; do COMPREPLY+=("$i"); done < <(
            command pail completions bash --line="${COMP_LINE:0:COMP_POINT}" --word="$2" 2>/dev/null)
    elif [[ $files ]]; then
        compopt -o filenames 2>/dev/null
        while IFS= read -r i; do COMPREPLY+=("$i"); done < <(compgen -f -- "$word")
    else
        COMPREPLY=($(compgen -W "$words" -- "$word"))
    fi
}
complete -F _pail pail
"""

_ZSH_START = """\
_pail_stored() {
    local line="$typed $IPREFIX$compstate[quote]$PREFIX"
    local -a names=(${(f)"$(command pail completions zsh --line="$line" 2>/dev/null)"})
    compadd -M 'm:{a-zA-Z}={A-Za-z}' -a names
}

# The file is either autoloaded from fpath as the function _pail, or sourced.
if [[ $zsh_eval_context[-1] == loadautofunc ]]; then
    _pail "$@"
else
    compdef _pail pail
fi
"""

_FISH = """\
function __pail_in
    set -l found pail
    set -l previous
    for word in (commandline -opc)[2..-1]
        if not contains -- "$previous" %(skipped)s
            and contains -- "$found $word" %(commands)s
            set found "$found $word"
        end
        set previous $word
    end
    test "$found" = "$argv"
end
function __pail_stored
    set -l line (commandline -cp | string collect)
    command pail completions fish "--line=$line" 2>/dev/null
end
complete -c pail -f
"""


def _options_before_commands(root: Node) -> list[str]:
    """The options whose values may stand where a command's name could."""
    groups = (node for node in root.walk() if node.children)
    return sorted({name for node in groups for flag in node.flags if flag.operand for name in flag.names})


def _choices(node: Node) -> list[str]:
    return [choice for operand in node.operands for choice in operand.choices]


def _gist(flag: Flag) -> str:
    return flag.help.partition(". ")[0].removesuffix(".")


def _bash_case(node: Node) -> Iterator[str]:
    def offer(words: list[str] | tuple[str, ...], operands: list[Operand]) -> str:
        if words:
            return f" words={quote(' '.join(words))}"
        is_path, is_stored = any(one.is_path for one in operands), any(one.is_stored for one in operands)
        return " files=1" if is_path else " stored=1" if is_stored else ""

    yield f"{quote(node.name)})"
    yield f"    flags={quote(' '.join(name for flag in node.flags for name in flag.names))}"
    yield "    case $previous in"
    by_offer: dict[str, list[str]] = {}
    for flag in node.flags:
        if flag.operand:
            by_offer.setdefault(offer(flag.operand.choices, [flag.operand]), []).extend(flag.names)
    yield from (f"        {'|'.join(names)}) option=1{offered} ;;" for offered, names in by_offer.items())
    words = [child.path[-1] for child in node.children] + _choices(node)
    if offered := offer(words, node.operands):
        yield f"        *){offered} ;;"
    yield "    esac ;;"


def bash(root: Node) -> str:
    parts = {
        "skipped": "|".join(_options_before_commands(root)),
        "commands": "|\\\n            ".join(quote(node.name) for node in root.walk() if node is not root),
        "cases": "\n".join(" " * 8 + line for node in root.walk() for line in _bash_case(node)),
    }
    return f"{_GENERATED}\n" + _BASH % parts


def _zsh_action(operand: Operand) -> str:
    if operand.is_stored:
        return "{_pail_stored}"
    return f"({' '.join(operand.choices)})" if operand.choices else "_files" if operand.is_path else " "


def _zsh_function(node: Node) -> Iterator[str]:
    specs = []
    for flag in node.flags:
        gist = re.sub(r"([\[\]:\\])", r"\\\1", _gist(flag))
        for name in flag.names:
            joiner = "" if not flag.operand else "=" if name.startswith("--") else "+"
            operand = f":value:{_zsh_action(flag.operand)}" if flag.operand else ""
            specs.append(f"{'*' if flag.repeats else ''}{name}{joiner}[{gist}]{operand}")
    function = "_" + "_".join(node.path)
    yield f"{function}() {{"
    if len(node.path) == 1:
        yield '    local typed="${words[1,CURRENT-1]}"'
    if node.children:
        yield "    local curcontext=$curcontext state state_descr line"
        yield "    local -A opt_args"
        specs += ["(-): :->command", "(-)*:: :->arguments"]
    else:
        offered = [action for action in map(_zsh_action, node.operands) if action.strip()]
        # An empty action would print a message, and that keeps zsh from inserting an option.
        specs += [f"*:argument:{offered[0] if offered else '{false}'}"] if node.operands else []
    yield " \\\n        ".join([f"    _arguments {'-C' if node.children else '-S'}", *map(quote, specs)])
    if node.children:
        yield from ("    case $state in", "        command)", "            local -a subcommands=(")
        yield from (" " * 16 + quote(f"{child.path[-1]}:{child.summary}") for child in node.children)
        yield from ("            )", "            _describe command subcommands ;;")
        yield f"        arguments) (( $+functions[{function}_$words[1]] )) && {function}_$words[1] ;;"
        yield "    esac"
    yield "}\n"


def zsh(root: Node) -> str:
    functions = (line for node in root.walk() for line in _zsh_function(node))
    return "\n".join(["#compdef pail", _GENERATED, "", *functions, _ZSH_START])


def _fish_quote(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"


def _fish_lines(node: Node) -> Iterator[str]:
    start = f"complete -c pail -n '__pail_in {node.name}'"
    yield from (f"{start} -a {child.path[-1]} -d {_fish_quote(child.summary)}" for child in node.children)
    if choices := _choices(node):
        yield f"{start} -a {_fish_quote(' '.join(choices))}"
    elif any(operand.is_path for operand in node.operands):
        yield f"{start} -F"
    elif any(operand.is_stored for operand in node.operands):
        yield f"{start} -a '(__pail_stored)'"
    for flag in node.flags:
        words = [f"-l {name[2:]}" if name.startswith("--") else f"-s {name[1:]}" for name in flag.names]
        if flag.operand and flag.operand.choices:
            words.append(f"-x -a {_fish_quote(' '.join(flag.operand.choices))}")
        elif flag.operand and flag.operand.is_stored:
            words.append("-x -a '(__pail_stored)'")
        elif flag.operand:
            words.append("-r -F" if flag.operand.is_path else "-x")
        yield f"{start} {' '.join(words)} -d {_fish_quote(_gist(flag))}"


def fish(root: Node) -> str:
    parts = {
        "skipped": " ".join(_options_before_commands(root)),
        "commands": " \\\n                ".join(_fish_quote(node.name) for node in root.walk() if node is not root),
    }
    return (
        f"{_GENERATED}\n" + _FISH % parts + "".join(f"{line}\n" for node in root.walk() for line in _fish_lines(node))
    )


# For each shell: the name that it looks for, and the script.
SCRIPTS = {"bash": ("pail.bash", bash), "zsh": ("_pail", zsh), "fish": ("pail.fish", fish)}
