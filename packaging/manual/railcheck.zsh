#compdef railcheck

local -a subcommands arguments

subcommands=(
    # @zsh-commands@
)

if ((CURRENT == 2)) && [[ $PREFIX == -* ]]; then
    _arguments '--help[list the commands]' '--version[print the version]'
    return
elif ((CURRENT == 2)) || [[ $CURRENT == 3 && $words[2] == help ]]; then
    _describe command subcommands
    return
fi

shift words
((CURRENT--))
case $words[1] in
    # @zsh-arguments@
    *) return 1 ;;
esac
_arguments -S : $arguments
