#compdef profinj

local -a subcommands specs
local command=$words[2] dashes=${words[(i)--]}

if (( CURRENT == 2 )) || [[ $command == help ]]; then
    subcommands=(
        # @ZSH_COMMANDS@
    )
    _describe command subcommands
    return
fi

case $command in
    # @ZSH_OPTIONS@
esac

if (( dashes < CURRENT && ${#${(M)specs:#--hz=*}} )); then
    shift $dashes words
    (( CURRENT -= dashes ))
    _normal
    return
fi

shift words
(( CURRENT-- ))
if [[ $command == record ]]; then
    _arguments -A '-*' $specs '*::program:_normal'
else
    _arguments -S $specs '*:path:_files'
fi
