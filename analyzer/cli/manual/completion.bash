# shellcheck shell=bash
# Completion of profinj for bash.

_profinj_commands() {
    # @BASH_COMMANDS@
    echo help
}

_profinj_options() {
    case $1 in
    # @BASH_OPTIONS@
    *) ;;
    esac
}

# What a command's option takes: file, directory, text, or choice and the choices. Else nothing.
_profinj_value() {
    case $1:$2 in
    # @BASH_VALUES@
    *) ;;
    esac
}

_profinj_offer() {
    case $1 in
    -f | -d | -c) compopt -o filenames 2>/dev/null ;;
    esac
    mapfile -t COMPREPLY < <(compgen "$@")
}

# Prints the index of the word that names the program to run, if the cursor has reached it.
_profinj_program_index() {
    local command=${COMP_WORDS[1]} i word previous
    [[ $(_profinj_options "$command") == *--hz* ]] || return
    for ((i = 2; i <= COMP_CWORD; i++)); do
        word=${COMP_WORDS[i]} previous=${COMP_WORDS[i - 1]}
        if [[ $previous == -- ]] || [[ $command == record && $word != [-=]* && $previous != = &&
            -z $(_profinj_value "$command" "$previous") ]]; then
            echo "$i"
            return
        fi
    done
}

_profinj() {
    local command=${COMP_WORDS[1]} word=${COMP_WORDS[COMP_CWORD]}
    local option=${COMP_WORDS[COMP_CWORD - 1]} program value
    COMPREPLY=()
    if [[ $COMP_CWORD == 1 || $command == help ]]; then
        _profinj_offer -W "$(_profinj_commands) --help --version" -- "$word"
        return
    fi
    program=$(_profinj_program_index)
    if [[ $program ]] && declare -F _command_offset >/dev/null; then
        _command_offset "$program"
        return
    fi

    # bash makes three words of --metric=cpu.
    [[ $word == = ]] && word=
    [[ $option == = ]] && option=${COMP_WORDS[COMP_CWORD - 2]}
    value=$(_profinj_value "$command" "$option")
    case $program:$value:$word in
    "$COMP_CWORD":*) _profinj_offer -c -- "$word" ;;
    :choice*) _profinj_offer -W "${value#choice }" -- "$word" ;;
    :directory:*) _profinj_offer -d -- "$word" ;;
    :text:*) ;;
    ::-*) _profinj_offer -W "$(_profinj_options "$command")" -- "$word" ;;
    *) _profinj_offer -f -- "$word" ;;
    esac
}

complete -F _profinj profinj
