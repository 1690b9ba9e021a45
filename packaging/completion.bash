# shellcheck shell=bash
# Bash completion for piprof and piview. Commands and options are read from the program's --help,
# so they are always those of the installed release.

# The first words of the indented lines below a heading of the help, which is on standard input.
_pi_listed_under() {
    sed -n "/^$1/,/^\$/s/^  \([a-z][a-z-]*\) .*/\1/p"
}

_pi_commands() {
    if [[ ${1##*/} == piprof ]]; then
        "$1" --help | sed -n 's/^  piprof \([a-z][a-z-]*\).*/\1/p'
    else
        "$1" --help | _pi_listed_under Commands
    fi
}

_pi_options() {
    sed -n 's/^  \(-[a-z], \)\{0,1\}\(--[a-z-]*\).*/\2/p' <<<"$1"
    sed -n '/^Tracing options/,/^$/s/^  --\([a-z-]*\)  .*/--no-\1/p' <<<"$1"
}

# The words that may follow an option, where they are few.
_pi_choices() {
    local help=$1 option=$2
    case $option in
    --view) _pi_listed_under Views <<<"$help" ;;
    --format) _pi_listed_under Formats <<<"$help" | grep . || echo text csv json ;;
    --by) echo process thread binary function line cpu ;;
    --measure) echo cpu off-cpu heap ;;
    --sampler) echo auto perf ptrace ;;
    --preset) echo snapshot memory coverage ;;
    esac
}

_pi_complete() {
    local program=$1 current=$2 previous=$3 command='' commands help word words=''

    commands=$(_pi_commands "$program" 2>/dev/null)
    for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        if [[ $word == -- ]]; then
            [[ $previous == -- ]] && mapfile -t COMPREPLY < <(compgen -c -- "$current")
            return
        fi
        if [[ -z $command ]] && grep -qxF -- "$word" <<<"$commands"; then
            command=$word
        fi
    done
    help=$("$program" ${command:+"$command"} --help 2>/dev/null)

    if [[ $previous == -* ]] && grep -q -- "^  \(-., \)\{0,1\}$previous [A-Z]" <<<"$help"; then
        words=$(_pi_choices "$help" "$previous")
    elif [[ $current == -* ]]; then
        words=$(_pi_options "$help")
    elif [[ $command == set && $previous == set ]]; then
        words=$("$program" settings 2>/dev/null | sed -n 's/^\([a-z-]*\) *=.*/\1/p')
    elif [[ -z $command ]]; then
        words="$commands $(compgen -f -X '!*.dat' -- "$current" | grep -x '[[:alnum:]_./-]*')"
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

complete -o default -F _pi_complete piprof piview
