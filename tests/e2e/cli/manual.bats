#!/usr/bin/env bats
# The installed manual pages, and the completions in real shells.

load ../helpers

setup() {
    enter_sandbox
    prefix=${RAILCHECK%/*}/..
    mapfile -t commands < <(railcheck --help | awk '/^  [a-z]/ { print $1 }')
    ((${#commands[@]} >= 9))
}

# options_of PROGRAM [COMMAND]
options_of() {
    "$@" --help | grep -oE '^ +(-., )?--[a-z-]+|\[--[a-z-]+' | grep -oE -- '--[a-z-]+' | sort -u
}

# render PAGE: into page.txt, with the bold and the underlining taken out.
render() {
    mandoc -T lint -W warning "$prefix/share/man/man1/$1.1"
    mandoc -T ascii "$prefix/share/man/man1/$1.1" | sed 's/.\x08//g' >page.txt
    assert_says page.txt "$(railcheck --version)"
}

# has_entries WORD...: each starts an entry of page.txt.
has_entries() {
    (($#))
    sed -nE 's/^ {5,7}(-., )?([a-z-]+).*/\2/p' page.txt >entries
    printf '%s\n' "$@" | grep -vxFf entries | diff /dev/null -
}

# completes SHELL: reads lines of "typed|what Tab adds", less any space, = or comma at the end.
completes() {
    cat >cases
    cut -d '|' -f 1 cases | python3 "$BATS_TEST_DIRNAME/press_tab.py" "$1" "$prefix" >got
    diff <(tr -d '|' <cases) <(sed 's/[ =,]$//' got)
}

common_cases() {
    mkdir -p racks
    touch hosts.txt "racks/row 1.txt" lab.conf
    cat <<'END'
railcheck hist|ory
railcheck --vers|ion
railcheck help cle|anup
railcheck exclude cl|ear
railcheck exclude add cl|
railcheck run hos|ts.txt
railcheck run racks/r|ow\ 1.txt
railcheck run --rails 2 --passive hos|ts.txt
railcheck run --rails hos|
railcheck report hos|
railcheck run hosts.txt --config la|b.conf
railcheck run --config=la|b.conf
railcheck run -F la|b.conf
railcheck report -o hos|ts.txt
railcheck run --via ku|bectl
railcheck run --label a\ b --via=sl|urm
railcheck report --format ju|nit
railcheck history --format ju|
railcheck history --format c|sv
railcheck report --pairi|
railcheck run --checks links,ip|erf3
END
}

# Each option less its last letter, unless another starts so too; and --help for every command.
option_cases() {
    for command in "${commands[@]}"; do
        options_of railcheck "$command" | sed "s/^/$command /"
    done | awk '{ line[NR] = $0; all = all "\n" $0 }
        END { for (n = 1; n <= NR; n++) {
                  split(line[n], word)
                  start = substr(line[n], 1, length(line[n]) - 1)
                  if (split(all, unused, "\n" start) == 2 && (!seen[word[2]]++ || word[2] == "--help"))
                      print "railcheck " start "|" substr(line[n], length(line[n]))
              } }'
}

@test "both programs print one version" {
    [[ $(railcheck --version) =~ ^railcheck\ ([0-9]+\.[0-9]+\.[0-9]+)$ ]]
    [[ $(railcheck-agent --version) == "railcheck-agent ${BASH_REMATCH[1]}" ]]
}

@test "help fits 100 columns, and puts each option under a heading" {
    for command in "${commands[@]}"; do
        railcheck help "$command" | cmp - <(railcheck "$command" --help)
        railcheck "$command" --help | awk 'length > 100 || (/^ +-/ && !headed) { print; exit 1 }
                                           /^[A-Z].*:$/ { headed = 1 }'
    done
    railcheck rerun --help | sed -n '/^Nodes:$/,/^$/p' | grep -e --test-excluded
    expect_exit 2 railcheck help reprot
    assert_says errors.txt "did you mean report?"
}

# shellcheck disable=SC2046 # Names of options and commands have no spaces.
@test "the manual pages have every command and option" {
    render railcheck
    has_entries "${commands[@]}"
    for command in "${commands[@]}"; do
        has_entries $(options_of railcheck "$command")
    done
    render railcheck-agent
    has_entries $(railcheck-agent --help | awk '/^  [a-z]/ { print $1 }')
    render railcheck-drain
    has_entries $(options_of "$ROOT/scripts/railcheck-drain")
}

@test "bash completes commands, options, choices and files" {
    { common_cases && option_cases; } | completes bash
    (($(wc -l <cases) > 80))
}

@test "zsh completes commands, options, choices and files" {
    { common_cases && option_cases; } | completes zsh
    (($(wc -l <cases) > 80))
}
