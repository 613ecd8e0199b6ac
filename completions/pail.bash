# Generated from the commands by .ci/generate. Do not edit.
_pail() {
    local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD-1]}
    local command=pail option= flags= words= files= i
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
            'pail show'|\
            'pail brief'|\
            'pail schema'|\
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
            'pail pending'|\
            'pail pending accept'|\
            'pail pending list'|\
            'pail pending reject'|\
            'pail agent'|\
            'pail agent list'|\
            'pail agent prune'|\
            'pail agent remove'|\
            'pail mcp'|\
            'pail chat'|\
            'pail import'|\
            'pail export'|\
            'pail lint'|\
            'pail compact'|\
            'pail maintain'|\
            'pail sync'|\
            'pail stats'|\
            'pail man'|\
            'pail completions')
                command+=" ${COMP_WORDS[i]}" ;;
        esac
    done
    case $command in
        pail)
            flags='--store --agent --json --version -h --help'
            case $previous in
                --store) option=1 files=1 ;;
                --agent) option=1 ;;
                *) words='init remember recall list history forget show brief schema rules query why pending agent mcp chat import export lint compact maintain sync stats man completions' ;;
            esac ;;
        'pail init')
            flags='--strict --embedder --store --agent --json -h --help'
            case $previous in
                --embedder|--agent) option=1 ;;
                --store) option=1 files=1 ;;
                *) files=1 ;;
            esac ;;
        'pail remember')
            flags='--text -s --subject --thread --batch --at --starts --until --kind --source --confidence --meta --id --because --pending --extract --statements --model --model-url --allow-secret --store --agent --json -h --help'
            case $previous in
                --text|-s|--subject|--thread|--at|--starts|--until|--kind|--source|--confidence|--meta|--id|--because|--model|--model-url|--agent) option=1 ;;
                --batch|--statements|--store) option=1 files=1 ;;
            esac ;;
        'pail recall')
            flags='-s --subject -p --predicate --value --min --max --kind --source --min-confidence --since --as-of --known-at -n --limit --mode --with-shared --format -e --exit-status --store --agent --json -h --help'
            case $previous in
                -s|--subject|-p|--predicate|--value|--min|--max|--kind|--min-confidence|--since|--as-of|--known-at|-n|--limit|--agent) option=1 ;;
                --source) option=1 words='user_stated agent_inferred tool_result' ;;
                --mode) option=1 words='hybrid keyword vector' ;;
                --format) option=1 words='table tsv csv value' ;;
                --store) option=1 files=1 ;;
            esac ;;
        'pail list')
            flags='-s --subject -p --predicate --value --min --max --kind --source --min-confidence --since --as-of --known-at --ended --with-shared --format -e --exit-status --store --agent --json -h --help'
            case $previous in
                -s|--subject|-p|--predicate|--value|--min|--max|--kind|--min-confidence|--since|--as-of|--known-at|--agent) option=1 ;;
                --source) option=1 words='user_stated agent_inferred tool_result' ;;
                --format) option=1 words='table tsv csv value' ;;
                --store) option=1 files=1 ;;
            esac ;;
        'pail history')
            flags='--query --since --mode --with-shared --format -e --exit-status --store --agent --json -h --help'
            case $previous in
                --query|--since|--agent) option=1 ;;
                --mode) option=1 words='hybrid keyword vector' ;;
                --format) option=1 words='table tsv csv value' ;;
                --store) option=1 files=1 ;;
            esac ;;
        'pail forget')
            flags='--all --id --purge --source --dry-run -e --exit-status --store --agent --json -h --help'
            case $previous in
                --id|--agent) option=1 ;;
                --source) option=1 words='user_stated agent_inferred tool_result' ;;
                --store) option=1 files=1 ;;
            esac ;;
        'pail show')
            flags='-e --exit-status --as-of --known-at --with-shared --store --agent --json -h --help'
            case $previous in
                --as-of|--known-at|--agent) option=1 ;;
                --store) option=1 files=1 ;;
            esac ;;
        'pail brief')
            flags='--budget --with-shared --store --agent --json -h --help'
            case $previous in
                --budget|--agent) option=1 ;;
                --store) option=1 files=1 ;;
            esac ;;
        'pail schema')
            flags='--store --agent --json -h --help'
            case $previous in
                --store) option=1 files=1 ;;
                --agent) option=1 ;;
                *) words='dump list load set' ;;
            esac ;;
        'pail schema dump')
            flags='--store --agent --json -h --help'
            case $previous in
                --store) option=1 files=1 ;;
                --agent) option=1 ;;
            esac ;;
        'pail schema list')
            flags='--format --store --agent --json -h --help'
            case $previous in
                --format) option=1 words='table tsv csv value' ;;
                --store) option=1 files=1 ;;
                --agent) option=1 ;;
            esac ;;
        'pail schema load')
            flags='--force --store --agent --json -h --help'
            case $previous in
                --store) option=1 files=1 ;;
                --agent) option=1 ;;
                *) files=1 ;;
            esac ;;
        'pail schema set')
            flags='--type --one --many --description --allowed --excludes --no-excludes --force --store --agent --json -h --help'
            case $previous in
                --type) option=1 words='string number boolean date enum ref any' ;;
                --description|--allowed|--excludes|--agent) option=1 ;;
                --store) option=1 files=1 ;;
            esac ;;
        'pail rules')
            flags='--store --agent --json -h --help'
            case $previous in
                --store) option=1 files=1 ;;
                --agent) option=1 ;;
                *) words='add list remove' ;;
            esac ;;
        'pail rules add')
            flags='--allow-secret --store --agent --json -h --help'
            case $previous in
                --store) option=1 files=1 ;;
                --agent) option=1 ;;
                *) files=1 ;;
            esac ;;
        'pail rules list')
            flags='--history --known-at --format --store --agent --json -h --help'
            case $previous in
                --known-at|--agent) option=1 ;;
                --format) option=1 words='table tsv csv value' ;;
                --store) option=1 files=1 ;;
            esac ;;
        'pail rules remove')
            flags='--store --agent --json -h --help'
            case $previous in
                --store) option=1 files=1 ;;
                --agent) option=1 ;;
            esac ;;
        'pail query')
            flags='--as-of --known-at --assume --without --with-shared --format -e --exit-status --store --agent --json -h --help'
            case $previous in
                --as-of|--known-at|--assume|--without|--agent) option=1 ;;
                --format) option=1 words='table tsv csv value' ;;
                --store) option=1 files=1 ;;
            esac ;;
        'pail why')
            flags='--id --depth --as-of --known-at --assume --without --with-shared -e --exit-status --store --agent --json -h --help'
            case $previous in
                --id|--depth|--as-of|--known-at|--assume|--without|--agent) option=1 ;;
                --store) option=1 files=1 ;;
            esac ;;
        'pail pending')
            flags='--store --agent --json -h --help'
            case $previous in
                --store) option=1 files=1 ;;
                --agent) option=1 ;;
                *) words='accept list reject' ;;
            esac ;;
        'pail pending accept')
            flags='--store --agent --json -h --help'
            case $previous in
                --store) option=1 files=1 ;;
                --agent) option=1 ;;
            esac ;;
        'pail pending list')
            flags='--format -e --exit-status --store --agent --json -h --help'
            case $previous in
                --format) option=1 words='table tsv csv value' ;;
                --store) option=1 files=1 ;;
                --agent) option=1 ;;
            esac ;;
        'pail pending reject')
            flags='--store --agent --json -h --help'
            case $previous in
                --store) option=1 files=1 ;;
                --agent) option=1 ;;
            esac ;;
        'pail agent')
            flags='--store --agent --json -h --help'
            case $previous in
                --store) option=1 files=1 ;;
                --agent) option=1 ;;
                *) words='list prune remove' ;;
            esac ;;
        'pail agent list')
            flags='--format --store --agent --json -h --help'
            case $previous in
                --format) option=1 words='table tsv csv value' ;;
                --store) option=1 files=1 ;;
                --agent) option=1 ;;
            esac ;;
        'pail agent prune')
            flags='--dry-run --store --agent --json -h --help'
            case $previous in
                --store) option=1 files=1 ;;
                --agent) option=1 ;;
            esac ;;
        'pail agent remove')
            flags='--store --agent --json -h --help'
            case $previous in
                --store) option=1 files=1 ;;
                --agent) option=1 ;;
            esac ;;
        'pail mcp')
            flags='--typed --read-only --budget --model --model-url --with-shared --store --agent --json -h --help'
            case $previous in
                --budget|--model|--model-url|--agent) option=1 ;;
                --store) option=1 files=1 ;;
            esac ;;
        'pail chat')
            flags='--model --model-url --with-shared --store --agent --json -h --help'
            case $previous in
                --model|--model-url|--agent) option=1 ;;
                --store) option=1 files=1 ;;
            esac ;;
        'pail import')
            flags='--from --dry-run --skip-bad --date-order --decimal --encoding --allow-secret --store --agent --json -h --help'
            case $previous in
                --from) option=1 words='jsonl csv tsv okf markdown mcp mem0 agnt polign lemmalog schema' ;;
                --date-order) option=1 words='dmy mdy' ;;
                --decimal) option=1 words='point comma' ;;
                --encoding|--agent) option=1 ;;
                --store) option=1 files=1 ;;
                *) files=1 ;;
            esac ;;
        'pail export')
            flags='--to --store --agent --json -h --help'
            case $previous in
                --to) option=1 words='jsonl csv okf' ;;
                --store) option=1 files=1 ;;
                --agent) option=1 ;;
                *) files=1 ;;
            esac ;;
        'pail lint')
            flags='--fix --okf --format --store --agent --json -h --help'
            case $previous in
                --okf|--store) option=1 files=1 ;;
                --format) option=1 words='table tsv csv value' ;;
                --agent) option=1 ;;
            esac ;;
        'pail compact')
            flags='--full --no-vectors --embedder --store --agent --json -h --help'
            case $previous in
                --embedder|--agent) option=1 ;;
                --store) option=1 files=1 ;;
            esac ;;
        'pail maintain')
            flags='--apply --model --model-url --store --agent --json -h --help'
            case $previous in
                --model|--model-url|--agent) option=1 ;;
                --store) option=1 files=1 ;;
            esac ;;
        'pail sync')
            flags='--push --pull --create --dry-run --store --agent --json -h --help'
            case $previous in
                --store) option=1 files=1 ;;
                --agent) option=1 ;;
                *) files=1 ;;
            esac ;;
        'pail stats')
            flags='--store --agent --json -h --help'
            case $previous in
                --store) option=1 files=1 ;;
                --agent) option=1 ;;
            esac ;;
        'pail man')
            flags='--store --agent --json -h --help'
            case $previous in
                --store) option=1 files=1 ;;
                --agent) option=1 ;;
                *) words='init remember recall list history forget show brief schema rules query why pending agent mcp chat import export lint compact maintain sync stats man completions format' ;;
            esac ;;
        'pail completions')
            flags='--store --agent --json -h --help'
            case $previous in
                --store) option=1 files=1 ;;
                --agent) option=1 ;;
                *) words='bash zsh fish' ;;
            esac ;;
    esac
    COMPREPLY=()
    if [[ ! $option && $word == -* ]]; then
        COMPREPLY=($(compgen -W "$flags" -- "$word"))
    elif [[ $files ]]; then
        compopt -o filenames 2>/dev/null
        while IFS= read -r i; do COMPREPLY+=("$i"); done < <(compgen -f -- "$word")
    else
        COMPREPLY=($(compgen -W "$words" -- "$word"))
    fi
}
complete -F _pail pail
