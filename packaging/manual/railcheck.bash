# Completion of railcheck for bash. It needs nothing from the bash-completion package.

# Each of the next three prints a kind of word (choice, list, file, host or free), then any choices.
_railcheck_commands() {
    local commands=(
        # @bash-commands@
    )
    echo choice "${commands[@]}"
}

# _railcheck_options COMMAND
_railcheck_options() {
    case $1 in
    # @bash-options@
    *) ;;
    esac
}

# _railcheck_value COMMAND OPTION|operand: prints nothing for an option that takes no value.
_railcheck_value() {
    case $1:$2 in
    # @bash-values@
    help:operand) _railcheck_commands ;;
    esac
}

# _railcheck_offer TYPED "KIND CHOICE..."
_railcheck_offer() {
    local typed=$1 choices=${2#* }
    case ${2%% *} in
    choice) mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$typed") ;;
    list)
        mapfile -t COMPREPLY < <(compgen -P "${typed%"${typed##*,}"}" -W "$choices" -- "${typed##*,}")
        ;;
    host) mapfile -t COMPREPLY < <(compgen -A hostname -- "$typed") ;;
    file) compopt -o default ;;
    esac
}

_railcheck() {
    local typed=$2 command=${COMP_WORDS[1]} words word option='' operands=0
    COMPREPLY=()
    if ((COMP_CWORD == 1)); then
        _railcheck_offer "$typed" "$(_railcheck_commands) --help --version"
        return
    fi
    # COMP_WORDS is also split at = and :, so the line is split again, at spaces alone. The x keeps
    # a place for the word being typed. Without -r, an escaped space stays within its word.
    # shellcheck disable=SC2162
    IFS=$' \t' read -a words <<<"${COMP_LINE:0:COMP_POINT}x"
    for word in "${words[@]:2:${#words[@]}-3}"; do
        if [[ $option ]]; then
            option=
        elif [[ $word != -?* ]]; then
            operands=$((operands + 1))
        elif [[ $(_railcheck_value "$command" "$word") ]]; then
            option=$word
        fi
    done
    word=${words[-1]}
    if [[ $option || $word == --*=* ]]; then
        _railcheck_offer "$typed" "$(_railcheck_value "$command" "${option:-${word%%=*}}")"
    elif [[ $word == -* ]]; then
        _railcheck_offer "$typed" "$(_railcheck_options "$command")"
    elif ((operands == 0)); then
        _railcheck_offer "$typed" "$(_railcheck_value "$command" operand)"
    fi
}

complete -F _railcheck railcheck
