"""press_tab.py SHELL PREFIX: types each line of standard input into an interactive bash or zsh that
has the completion installed under PREFIX, presses Tab, and prints the line that results."""
import os
import pty
import re
import select
import sys

SETUP = {
    "bash": r"""source "$P/share/bash-completion/completions/railcheck"
bind -x '"\C-t": printf "<%s>\n" "<$READLINE_LINE>"; READLINE_LINE='""",
    "zsh": r"""fpath=("$P/share/zsh/site-functions" $fpath); autoload -U compinit; compinit -u -D
show() { printf '<%s>\n' "<$BUFFER>"; BUFFER=; }; zle -N show; bindkey -e; bindkey '^T' show""",
}
COMMANDS = {"bash": ["bash", "--norc", "-i"], "zsh": ["zsh", "-f", "-i"]}


def wait_for(terminal, pattern):
    seen = b""
    while not re.search(pattern, seen):
        if not select.select([terminal], [], [], 90)[0]:
            sys.exit(f"the shell stopped answering after: {seen!r}")
        seen += os.read(terminal, 65536)
    return re.search(pattern, seen)


def main():
    shell, prefix = sys.argv[1:]
    child, terminal = pty.fork()
    if child == 0:
        os.execvpe(shell, COMMANDS[shell], dict(os.environ, P=prefix, TERM="dumb", HISTFILE=""))
    # The prompt is spelled so that its echo does not match.
    os.write(terminal, (SETUP[shell].replace("\n", "; ") + "; PS1=rea''dy:\n").encode())
    wait_for(terminal, b"ready:")
    os.write(terminal, b"\x14")
    wait_for(terminal, b"<<>>")
    for line in sys.stdin.read().splitlines():
        os.write(terminal, line.encode() + b"\t\x14")
        print(wait_for(terminal, b"<<(.*)>>").group(1).decode())
    os.close(terminal)
    os.waitpid(child, 0)


main()
