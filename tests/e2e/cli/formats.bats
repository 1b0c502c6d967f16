#!/usr/bin/env bats
# Reports of simulated campaigns, read by the programs that they are for.

load ../helpers

READERS=$ROOT/tests/e2e/readers
PYTHON=/usr/bin/python3 # The one that sees the system's packages.
CASES='//testcase[@classname="railcheck.campaign" or @classname="railcheck.nodes"]'

# simulate NAME NODES RAILS CAMPAIGNS PERCENT_BAD
simulate() {
    "$BUILD_DIR/bin/sim_bench_campaigns" "$1.db" "${@:2}"
}

# vary NAME FROM: a copy of a database, changed by the SQL on standard input.
vary() {
    cp "$2.db" "$1.db"
    sqlite3 -bail "$1.db"
}

setup_file() {
    local name
    cd "$BATS_FILE_TMPDIR" || return
    simulate pass 4 2 1 0
    simulate fail 8 2 3 25
    vary hostile fail <"$READERS/hostile.sql"
    vary capped pass <<<"INSERT INTO ceilings VALUES (1000, 250, 'a slow bus', 150);
        UPDATE hcas SET ceiling = 1000; UPDATE measurements SET gbps = 200"
    vary killed pass <<<"UPDATE campaigns SET status = 'incomplete', finished = NULL;
        UPDATE nodes SET status = 'untested'; UPDATE hcas SET status = 'untested', rail = NULL;
        UPDATE pairs SET status = 'unfinished';
        INSERT INTO obeyed_exclusions (campaign, node, time) VALUES (1, 'n3', 0)"
    railcheck run - -F none --db unreached.db <<<$'127.0.0.1:1\n127.0.0.2:1' >/dev/null || (($? == 3))
    for name in pass fail capped killed unreached hostile; do
        railcheck report --db "$name.db" --verbose \
            --output="$name".{json,csv,html,xml,prom} >"$name.txt"
    done
}

setup() {
    enter_sandbox
    R=$BATS_FILE_TMPDIR
}

# browse PAGE EXPRESSION VALUE...: each expression has that value, as JSON.
browse() {
    local page=$1 browser expressions=() values=()
    browser=$(command -v chromium-headless-shell || command -v chromium) || skip "no Chromium"
    shift
    while (($#)); do
        expressions+=("$1") values+=("$2")
        shift 2
    done
    "$PYTHON" "$READERS/browse.py" "$browser" "$page" "${expressions[@]}" >values.txt
    diff <(printf '%s\n' "${values[@]}") values.txt
}

# results NAME: "CASE RESULT" for the campaign and each node in its JUnit file that did not pass.
results() {
    xmllint --xpath "${CASES}[failure or error or skipped]/@name | $CASES/*[@message]/@type" \
        "$R/$1.xml" | cut -d'"' -f2 | paste -sd' '
}

@test "JSON meets its schema, and CSV and JUnit agree with it" {
    "$PYTHON" "$READERS/read_reports.py" "$ROOT/docs/report.schema.json" \
        "$R"/{pass,fail,capped,killed,unreached,hostile}
    diff <(jq -r '."$defs".kind.enum[]' "$ROOT/docs/report.schema.json" | sort) \
        <(sed -n 's/^railcheck_findings{kind="\(.*\)",severity="fault".*/\1/p' "$R/pass.prom" | sort)
}

@test "JUnit is valid, and what was not measured is an error" {
    xmllint --noout --schema "$READERS/junit.xsd" "$R"/*.xml
    [[ $(results unreached) == "verdict incomplete 127.0.0.1:1 unreachable 127.0.0.2:1 unreachable" ]]
    [[ $(results killed) == "verdict incomplete n0 untested n1 untested n2 untested n3" ]]
    [[ $(xmllint --xpath 'count(//error)' "$R/killed.xml") == 4 ]]
    diff <(xmllint --xpath "${CASES}[failure]/@name" "$R/fail.xml" | cut -d'"' -f2) \
        <(jq -r '"verdict", (.nodes[] | select(.status == "bad").id)' "$R/fail.json")
}

@test "promtool accepts the metrics, whose series do not grow with campaigns" {
    local file
    command -v promtool >/dev/null || skip "no promtool"
    for file in "$R"/*.prom; do
        promtool check metrics <"$file"
        [[ -z $(sed -n '/^#/!s/ [^ ]*$//p' "$file" | sort | uniq -d) ]]
    done
    assert_says "$R/killed.prom" 'railcheck_campaign_status{status="incomplete"} 1'
    assert_says "$R/fail.prom" 'railcheck_node_status{node="n7",status="unreachable"} 1'
    grep -Eq '^railcheck_hca_bandwidth_bytes_per_second\{node="n0",hca="mlx5_0"\} 24[0-9]{9}' "$R/pass.prom"
    railcheck report 1 --db "$R/fail.db" --format prometheus | sed 's/ [^ ]*$//' >first
    railcheck report 2 --db "$R/fail.db" --format prometheus | sed 's/ [^ ]*$//' | diff first -
}

@test "no format passes on a control, a bidi override or an invalid byte" {
    local file
    for file in "$R"/hostile.{txt,json,csv,html,xml,prom}; do
        assert_says "$file" "1+1"
        iconv -f UTF-8 -t UTF-8 "$file" >/dev/null
        run -1 env LC_ALL=C grep -aP '[\x00-\x09\x0b-\x1f\x7f]|\xc2[\x80-\x9f]|\xe2\x80\xae' "$file"
    done
    expect_exit 3 railcheck report --db "$R/hostile.db" --format hostlist
    assert_says errors.txt "a hostlist cannot hold the node '=1+1"
    [[ ! -s report.json ]]
}

@test "the page puts the verdict first, and marks what is bad with more than colour" {
    browse "$R/fail.html" \
        'document.body.innerText.startsWith("FAIL Campaign 3 failed")' true \
        '[...document.querySelectorAll("h2")].map(h => h.id)' \
        '["findings","notes","map","figures","trends"]' \
        '[...document.querySelectorAll(".map tr:has(.b) th")].map(th => th.firstChild.data.trim())' \
        "$(jq -c '[.nodes[] | select(.status == "bad").id]' "$R/fail.json")" \
        '[...document.querySelectorAll(".map td")].every(td => td.innerText.includes("✖") == td.matches(".b"))' true \
        '[...document.querySelectorAll(".finding")].map(f => f.querySelector("li").innerText).sort()' \
        "$(jq -c '[.findings[].evidence[0]] | sort' "$R/fail.json")" \
        'document.querySelectorAll("#rails tbody svg").length' 2 \
        '[...document.querySelectorAll("#earlier td:nth-child(3)")].map(td => td.innerText)' \
        '["fail","pass","pass"]' \
        'document.querySelector(".finding figure").querySelectorAll("circle").length' 3
}

@test "the page states the ceiling with the verdict, and again among the figures" {
    browse "$R/capped.html" \
        'document.querySelector("header .ceiling").innerText' \
        '"Ceiling 250 Gb/s (a slow bus), floor 150; reached 80%"' \
        '[...document.querySelectorAll("#ceilings tbody :is(th, td)")].map(cell => cell.innerText)' \
        '["n[0-3]","mlx5_[0-1]","8","250","a slow bus","150","200","80%"]'
}

@test "the page marks as slow what the campaign warned of, whatever --warn-ratio was" {
    vary warned "$R/pass" <<<"INSERT INTO findings (campaign, verdict, severity, kind, node, hca, message, evidence, advice)
        SELECT 1, 1, 'warning', 'slow', id, 'mlx5_1', 'lags', '[]', 'look' FROM nodes WHERE name = 'n2'"
    railcheck report --db warned.db --format html | grep 'td class=s' >marked.txt
    [[ $(<marked.txt) == "<tr><th>n2 "*"<td class=g>"*"<td class=s>"* && $(wc -l <marked.txt) == 1 ]]
}

@test "markup from a node is text in a browser" {
    browse "$R/hostile.html" \
        'document.querySelectorAll("script, img").length' 0 \
        '["h1", "h3", ".finding li", "#followups + * td:last-child", "#notes + ul", "#exclusions + *",
          ".map tbody th", "#slowest", "#earlier", ".ceiling", "#ceilings"].filter(where =>
            !document.querySelector(where).innerText.includes("</script>"))' '[]'
}

@test "the page of 4,096 nodes is short, and opens to every one of them" {
    simulate large 4096 2 1 2
    railcheck report --db large.db --format html >large.html
    browse large.html \
        'document.querySelectorAll(".block tbody tr").length' 4096 \
        'document.documentElement.scrollHeight < 6000' true \
        'document.documentElement.scrollWidth <= innerWidth' true \
        '(last = [...document.querySelectorAll(".block th")].at(-1)).checkVisibility()' false \
        'last.closest("details").querySelector("summary").click(), last.checkVisibility() && last.innerText' \
        '"n4095 leaf127"' \
        'link = last.parentNode.querySelector("a"), (found = document.querySelector(link.hash)).checkVisibility()' false \
        'new Promise(done => { onhashchange = done; link.click() }).then(() => found.checkVisibility())' true
}

@test "a hostlist has every node of the chosen statuses, or nothing at all" {
    simulate many 400 1 1 20
    diff <(railcheck report --db many.db --format hostlist --status good,unreachable | nodeset -e -S '\n' | sort) \
        <(sqlite3 many.db "SELECT id FROM v_nodes WHERE status IN ('good', 'unreachable')" | sort)
    diff <(railcheck report --db many.db --format hostlist | nodeset -e -S '\n' | sort) \
        <(sqlite3 many.db "SELECT id FROM v_nodes WHERE status = 'bad'" | sort)
    expect_exit 0 railcheck report --db "$R/pass.db" --format hostlist
    [[ ! -s report.json ]]
}
