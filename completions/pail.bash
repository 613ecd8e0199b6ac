# Generated from the commands by .ci/generate. Do not edit.
_pail() {
    local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD-1]}
    local command=pail option= flags= words= files= stored= i
    # bash splits --format=csv into three words.
    if [[ $word == = ]]; then word=; elif [[ $previous == = ]]; then previous=${COMP_WORDS[COMP_CWORD-2]}; fi
    for ((i = 1; i < COMP_CWORD; i++)); do
        case ${COMP_WORDS[i-1]} in --agent|--store|=) continue ;; esac
        case "$command ${COMP_WORDS[i]}" in
            'pail init'|\
            'pail remember'|\
            'pail recall'|\
            'pail list'|\
            'pail history'|\
            'pail forget'|\
            'pail lint'|\
            'pail compact'|\
            'pail sync'|\
            'pail setup'|\
            'pail brief'|\
            'pail pin'|\
            'pail mcp'|\
            'pail hook'|\
            'pail chat'|\
            'pail agent'|\
            'pail agent list'|\
            'pail agent prune'|\
            'pail agent remove'|\
            'pail projects'|\
            'pail show'|\
            'pail log'|\
            'pail diff'|\
            'pail undo'|\
            'pail pending'|\
            'pail pending accept'|\
            'pail pending list'|\
            'pail pending reject'|\
            'pail settle'|\
            'pail edit'|\
            'pail rename'|\
            'pail rename predicate'|\
            'pail rename subject'|\
            'pail schema'|\
            'pail schema add'|\
            'pail schema dump'|\
            'pail schema list'|\
            'pail schema load'|\
            'pail schema set'|\
            'pail rules'|\
            'pail rules add'|\
            'pail rules list'|\
            'pail rules remove'|\
            'pail query'|\
            'pail why'|\
            'pail import'|\
            'pail export'|\
            'pail maintain'|\
            'pail stats'|\
            'pail man'|\
            'pail completions')
                command+=" ${COMP_WORDS[i]}" ;;
        esac
    done
    case $command in
        pail)
            flags='--store --agent --personal --private --project --json --version -h --help'
            case $previous in
                --store) option=1 files=1 ;;
                --agent) option=1 stored=1 ;;
                *) words='init remember recall list history forget lint compact sync setup brief pin mcp hook chat agent projects show log diff undo pending settle edit rename schema rules query why import export maintain stats man completions' ;;
            esac ;;
        'pail init')
            flags='--strict --embedder --store --agent --personal --private --project --json -h --help'
            case $previous in
                --embedder) option=1 ;;
                --store) option=1 files=1 ;;
                --agent) option=1 stored=1 ;;
                *) files=1 ;;
            esac ;;
        'pail remember')
            flags='--text -s --subject --thread --batch --at --starts --until --if-absent --if --kind --source --confidence --meta --id --because --cite --replaces --add --pin --check --dry-run --pending --extract --statements --model --model-url --allow-secret --store --agent --personal --private --project --json -h --help'
            case $previous in
                --text|--thread|--at|--starts|--until|--if|--kind|--source|--confidence|--meta|--id|--because|--cite|--replaces|--model|--model-url) option=1 ;;
                -s|--subject|--agent) option=1 stored=1 ;;
                --batch|--statements|--store) option=1 files=1 ;;
                *) stored=1 ;;
            esac ;;
        'pail recall')
            flags='-s --subject -p --predicate --value --min --max --kind --source --min-confidence --since --as-of --known-at -n --limit --past --mode --with-shared --format -e --exit-status --store --agent --personal --private --project --json -h --help'
            case $previous in
                -s|--subject|-p|--predicate|--agent) option=1 stored=1 ;;
                --value|--min|--max|--kind|--min-confidence|--since|--as-of|--known-at|-n|--limit) option=1 ;;
                --source) option=1 words='user_stated agent_inferred tool_result' ;;
                --mode) option=1 words='hybrid keyword vector' ;;
                --format) option=1 words='table tsv csv value markdown' ;;
                --store) option=1 files=1 ;;
            esac ;;
        'pail list')
            flags='-s --subject -p --predicate --value --min --max --kind --source --min-confidence --since --as-of --known-at --ended --with-shared --format -e --exit-status --store --agent --personal --private --project --json -h --help'
            case $previous in
                -s|--subject|-p|--predicate|--agent) option=1 stored=1 ;;
                --value|--min|--max|--kind|--min-confidence|--since|--as-of|--known-at) option=1 ;;
                --source) option=1 words='user_stated agent_inferred tool_result' ;;
                --format) option=1 words='table tsv csv value markdown' ;;
                --store) option=1 files=1 ;;
            esac ;;
        'pail history')
            flags='--query --since --mode --with-shared --format -e --exit-status --store --agent --personal --private --project --json -h --help'
            case $previous in
                --query|--since) option=1 ;;
                --mode) option=1 words='hybrid keyword vector' ;;
                --format) option=1 words='table tsv csv value markdown' ;;
                --store) option=1 files=1 ;;
                --agent) option=1 stored=1 ;;
                *) stored=1 ;;
            esac ;;
        'pail forget')
            flags='--all --id --purge --mentions -s --subject -p --predicate --value --min --max --kind --source --min-confidence --since --as-of --known-at --thread --dry-run -e --exit-status --store --agent --personal --private --project --json -h --help'
            case $previous in
                --id|--mentions|--value|--min|--max|--kind|--min-confidence|--since|--as-of|--known-at|--thread) option=1 ;;
                -s|--subject|-p|--predicate|--agent) option=1 stored=1 ;;
                --source) option=1 words='user_stated agent_inferred tool_result' ;;
                --store) option=1 files=1 ;;
                *) stored=1 ;;
            esac ;;
        'pail lint')
            flags='--fix --move-out -e --fail-on-drift --okf --format --store --agent --personal --private --project --json -h --help'
            case $previous in
                --okf|--store) option=1 files=1 ;;
                --format) option=1 words='table tsv csv value markdown' ;;
                --agent) option=1 stored=1 ;;
            esac ;;
        'pail compact')
            flags='--full --no-vectors --embedder --all --store --agent --personal --private --project --json -h --help'
            case $previous in
                --embedder) option=1 ;;
                --store) option=1 files=1 ;;
                --agent) option=1 stored=1 ;;
            esac ;;
        'pail sync')
            flags='--push --pull --create --dry-run --all --store --agent --personal --private --project --json -h --help'
            case $previous in
                --store) option=1 files=1 ;;
                --agent) option=1 stored=1 ;;
                *) files=1 ;;
            esac ;;
        'pail setup')
            flags='--capture --remove --dry-run --store --agent --personal --private --project --json -h --help'
            case $previous in
                --store) option=1 files=1 ;;
                --agent) option=1 stored=1 ;;
                *) words='claude-code codex gemini cursor opencode' ;;
            esac ;;
        'pail brief')
            flags='--budget --with-shared --store --agent --personal --private --project --json -h --help'
            case $previous in
                --budget) option=1 ;;
                --store) option=1 files=1 ;;
                --agent) option=1 stored=1 ;;
            esac ;;
        'pail pin')
            flags='--remove --with-shared --format -e --exit-status --store --agent --personal --private --project --json -h --help'
            case $previous in
                --format) option=1 words='table tsv csv value markdown' ;;
                --store) option=1 files=1 ;;
                --agent) option=1 stored=1 ;;
            esac ;;
        'pail mcp')
            flags='--typed --read-only --with-hooks --budget --model --model-url --with-shared --store --agent --personal --private --project --json -h --help'
            case $previous in
                --budget|--model|--model-url) option=1 ;;
                --store) option=1 files=1 ;;
                --agent) option=1 stored=1 ;;
            esac ;;
        'pail hook')
            flags='--capture --deadline --with-shared --store --agent --personal --private --project --json -h --help'
            case $previous in
                --deadline) option=1 ;;
                --store) option=1 files=1 ;;
                --agent) option=1 stored=1 ;;
                *) words='claude-code codex gemini cursor opencode' ;;
            esac ;;
        'pail chat')
            flags='--model --model-url --with-shared --store --agent --personal --private --project --json -h --help'
            case $previous in
                --model|--model-url) option=1 ;;
                --store) option=1 files=1 ;;
                --agent) option=1 stored=1 ;;
            esac ;;
        'pail agent')
            flags='--store --agent --personal --private --project --json -h --help'
            case $previous in
                --store) option=1 files=1 ;;
                --agent) option=1 stored=1 ;;
                *) words='list prune remove' ;;
            esac ;;
        'pail agent list')
            flags='--format --store --agent --personal --private --project --json -h --help'
            case $previous in
                --format) option=1 words='table tsv csv value markdown' ;;
                --store) option=1 files=1 ;;
                --agent) option=1 stored=1 ;;
            esac ;;
        'pail agent prune')
            flags='--dry-run --store --agent --personal --private --project --json -h --help'
            case $previous in
                --store) option=1 files=1 ;;
                --agent) option=1 stored=1 ;;
            esac ;;
        'pail agent remove')
            flags='--store --agent --personal --private --project --json -h --help'
            case $previous in
                --store) option=1 files=1 ;;
                --agent) option=1 stored=1 ;;
                *) stored=1 ;;
            esac ;;
        'pail projects')
            flags='--link --format --store --agent --personal --private --project --json -h --help'
            case $previous in
                --link) option=1 ;;
                --format) option=1 words='table tsv csv value markdown' ;;
                --store) option=1 files=1 ;;
                --agent) option=1 stored=1 ;;
            esac ;;
        'pail show')
            flags='-e --exit-status --as-of --known-at --with-shared --store --agent --personal --private --project --json -h --help'
            case $previous in
                --as-of|--known-at) option=1 ;;
                --store) option=1 files=1 ;;
                --agent) option=1 stored=1 ;;
                *) stored=1 ;;
            esac ;;
        'pail log')
            flags='--since -n --limit --all-agents -f --follow --store --agent --personal --private --project --json -h --help'
            case $previous in
                --since|-n|--limit) option=1 ;;
                --store) option=1 files=1 ;;
                --agent) option=1 stored=1 ;;
            esac ;;
        'pail diff')
            flags='--markdown --store --agent --personal --private --project --json -h --help'
            case $previous in
                --store) option=1 files=1 ;;
                --agent) option=1 stored=1 ;;
            esac ;;
        'pail undo')
            flags='--last --since --dry-run --store --agent --personal --private --project --json -h --help'
            case $previous in
                --since) option=1 ;;
                --store) option=1 files=1 ;;
                --agent) option=1 stored=1 ;;
            esac ;;
        'pail pending')
            flags='--store --agent --personal --private --project --json -h --help'
            case $previous in
                --store) option=1 files=1 ;;
                --agent) option=1 stored=1 ;;
                *) words='accept list reject' ;;
            esac ;;
        'pail pending accept')
            flags='--store --agent --personal --private --project --json -h --help'
            case $previous in
                --store) option=1 files=1 ;;
                --agent) option=1 stored=1 ;;
            esac ;;
        'pail pending list')
            flags='--format -e --exit-status --store --agent --personal --private --project --json -h --help'
            case $previous in
                --format) option=1 words='table tsv csv value markdown' ;;
                --store) option=1 files=1 ;;
                --agent) option=1 stored=1 ;;
            esac ;;
        'pail pending reject')
            flags='--store --agent --personal --private --project --json -h --help'
            case $previous in
                --store) option=1 files=1 ;;
                --agent) option=1 stored=1 ;;
            esac ;;
        'pail settle')
            flags='--replaced-by --holds-with --confirm --store --agent --personal --private --project --json -h --help'
            case $previous in
                --replaced-by|--holds-with) option=1 ;;
                --store) option=1 files=1 ;;
                --agent) option=1 stored=1 ;;
            esac ;;
        'pail edit')
            flags='--resume --store --agent --personal --private --project --json -h --help'
            case $previous in
                --resume|--store) option=1 files=1 ;;
                --agent) option=1 stored=1 ;;
                *) stored=1 ;;
            esac ;;
        'pail rename')
            flags='--store --agent --personal --private --project --json -h --help'
            case $previous in
                --store) option=1 files=1 ;;
                --agent) option=1 stored=1 ;;
                *) words='predicate subject' ;;
            esac ;;
        'pail rename predicate')
            flags='--dry-run --store --agent --personal --private --project --json -h --help'
            case $previous in
                --store) option=1 files=1 ;;
                --agent) option=1 stored=1 ;;
                *) stored=1 ;;
            esac ;;
        'pail rename subject')
            flags='--dry-run --store --agent --personal --private --project --json -h --help'
            case $previous in
                --store) option=1 files=1 ;;
                --agent) option=1 stored=1 ;;
                *) stored=1 ;;
            esac ;;
        'pail schema')
            flags='--store --agent --personal --private --project --json -h --help'
            case $previous in
                --store) option=1 files=1 ;;
                --agent) option=1 stored=1 ;;
                *) words='add dump list load set' ;;
            esac ;;
        'pail schema add')
            flags='--store --agent --personal --private --project --json -h --help'
            case $previous in
                --store) option=1 files=1 ;;
                --agent) option=1 stored=1 ;;
            esac ;;
        'pail schema dump')
            flags='--store --agent --personal --private --project --json -h --help'
            case $previous in
                --store) option=1 files=1 ;;
                --agent) option=1 stored=1 ;;
            esac ;;
        'pail schema list')
            flags='--format --store --agent --personal --private --project --json -h --help'
            case $previous in
                --format) option=1 words='table tsv csv value markdown' ;;
                --store) option=1 files=1 ;;
                --agent) option=1 stored=1 ;;
            esac ;;
        'pail schema load')
            flags='--force --store --agent --personal --private --project --json -h --help'
            case $previous in
                --store) option=1 files=1 ;;
                --agent) option=1 stored=1 ;;
                *) files=1 ;;
            esac ;;
        'pail schema set')
            flags='--type --one --many --description --allowed --excludes --no-excludes --alias --no-aliases --about-person --about-project --force --store --agent --personal --private --project --json -h --help'
            case $previous in
                --type) option=1 words='string number boolean date enum ref any' ;;
                --description|--allowed|--alias) option=1 ;;
                --excludes|--agent) option=1 stored=1 ;;
                --store) option=1 files=1 ;;
                *) stored=1 ;;
            esac ;;
        'pail rules')
            flags='--store --agent --personal --private --project --json -h --help'
            case $previous in
                --store) option=1 files=1 ;;
                --agent) option=1 stored=1 ;;
                *) words='add list remove' ;;
            esac ;;
        'pail rules add')
            flags='--allow-secret --store --agent --personal --private --project --json -h --help'
            case $previous in
                --store) option=1 files=1 ;;
                --agent) option=1 stored=1 ;;
                *) files=1 ;;
            esac ;;
        'pail rules list')
            flags='--history --known-at --format --store --agent --personal --private --project --json -h --help'
            case $previous in
                --known-at) option=1 ;;
                --format) option=1 words='table tsv csv value markdown' ;;
                --store) option=1 files=1 ;;
                --agent) option=1 stored=1 ;;
            esac ;;
        'pail rules remove')
            flags='--store --agent --personal --private --project --json -h --help'
            case $previous in
                --store) option=1 files=1 ;;
                --agent) option=1 stored=1 ;;
            esac ;;
        'pail query')
            flags='--as-of --known-at --assume --without --with-shared --format -e --exit-status --store --agent --personal --private --project --json -h --help'
            case $previous in
                --as-of|--known-at|--assume|--without) option=1 ;;
                --format) option=1 words='table tsv csv value markdown' ;;
                --store) option=1 files=1 ;;
                --agent) option=1 stored=1 ;;
            esac ;;
        'pail why')
            flags='--id --depth --as-of --known-at --assume --without --with-shared -e --exit-status --store --agent --personal --private --project --json -h --help'
            case $previous in
                --id|--depth|--as-of|--known-at|--assume|--without) option=1 ;;
                --store) option=1 files=1 ;;
                --agent) option=1 stored=1 ;;
            esac ;;
        'pail import')
            flags='--from --sync --source --dry-run --skip-bad --date-order --decimal --encoding --allow-secret --store --agent --personal --private --project --json -h --help'
            case $previous in
                --from) option=1 words='jsonl csv tsv okf markdown mcp mem0 agnt polign lemmalog chat schema' ;;
                --source|--encoding) option=1 ;;
                --date-order) option=1 words='dmy mdy' ;;
                --decimal) option=1 words='point comma' ;;
                --store) option=1 files=1 ;;
                --agent) option=1 stored=1 ;;
                *) files=1 ;;
            esac ;;
        'pail export')
            flags='--to --current --store --agent --personal --private --project --json -h --help'
            case $previous in
                --to) option=1 words='jsonl csv okf html' ;;
                --store) option=1 files=1 ;;
                --agent) option=1 stored=1 ;;
                *) files=1 ;;
            esac ;;
        'pail maintain')
            flags='--apply --model --model-url --store --agent --personal --private --project --json -h --help'
            case $previous in
                --model|--model-url) option=1 ;;
                --store) option=1 files=1 ;;
                --agent) option=1 stored=1 ;;
            esac ;;
        'pail stats')
            flags='--store --agent --personal --private --project --json -h --help'
            case $previous in
                --store) option=1 files=1 ;;
                --agent) option=1 stored=1 ;;
            esac ;;
        'pail man')
            flags='--store --agent --personal --private --project --json -h --help'
            case $previous in
                --store) option=1 files=1 ;;
                --agent) option=1 stored=1 ;;
                *) words='init remember recall list history forget settle edit show brief pin log undo diff schema rename rules query why pending agent mcp chat import export lint compact maintain sync stats man completions setup hook projects format' ;;
            esac ;;
        'pail completions')
            flags='--store --agent --personal --private --project --json -h --help'
            case $previous in
                --store) option=1 files=1 ;;
                --agent) option=1 stored=1 ;;
                *) words='bash zsh fish' ;;
            esac ;;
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
