#!/bin/sh
# Written against memcore 0.1.0 and never edited. Its argument is an empty folder, and `memcore` is on PATH.
set -eu
cd "$1"
export MEMCORE_DB="$PWD/team.db" MEMCORE_PROJECT=gateway MEMCORE_MODEL=none

fail() { echo "$*" >&2; exit 1; }

# prints TEXT ARGUMENTS...: the command succeeds, and its output holds the text.
prints() {
    text="$1"; shift
    output="$(memcore "$@")" || fail "memcore $* failed"
    case "$output" in *"$text"*) ;; *) fail "memcore $* printed no '$text': $output" ;; esac
}

# gives STATUS EXPRESSION ARGUMENTS...: with --json it exits so, and the Python expression about `it` is true.
gives() {
    expected="$1"; expression="$2"; shift 2
    status=0; output="$(memcore "$@" --json 2>errors)" || status=$?
    [ "$status" = 0 ] || output="$(cat errors)"
    [ "$status" = "$expected" ] || fail "memcore $* exited with $status: $output"
    printf %s "$output" | python3 -c "import json, sys; it = json.load(sys.stdin); sys.exit(not ($expression))" ||
        fail "memcore $* does not give $expression: $output"
}

for outcome in created duplicate; do
    gives 0 "it['outcome'] == '$outcome'" \
        add "Outbound requests time out after 5 s" -t decision --key timeout --tag http --file src/http.c
done
gives 1 "it['error']['code'] == 'conflict'" add "Requests never time out" --key timeout
gives 2 "it['error']['code'] == 'invalid_input'" add --no-such-flag
echo "订单表不加外键约束" | memcore add - --key zh --pin >/dev/null
printf 'id,Summary\nold,The nightly job sends batches of 500 payments\nnew,The nightly job sends batches of 800 payments\n' >notes.csv
gives 0 "it['created'] == 2" import notes.csv --map content=Summary --map key=id
gives 0 "it['revision'] == 2 and it['weight'] == 0.9" edit --key timeout --weight 0.9

prints "time out after 5 s" search outbound requests -n 3
gives 0 "[hit['fragment']['key'] for hit in it['hits']] == ['zh']" search 外键 --mode keyword
gives 0 "it['hits'] == []" search sourdough
gives 0 "it['tags'] == ['http']" get --key timeout
prints "time out after 5 s" list --type decision --since 7d
prints "<memcore-context>" load "outbound requests" --budget 500

printf -- '--- a/src/http.c\n+++ b/src/http.c\n@@ -1 +1 @@\n-old\n+new\n' >change.diff
prints "time out after 5 s" review <change.diff
gives 0 "it['files'][0]['memories'][0]['by'] == 'path'" review change.diff
memcore review record "Unused import" dismissed --path 'tests/**' >/dev/null
echo '[{"finding": "Unused import", "path": "tests/a.c"}, {"finding": "Unused import", "path": "src/a.c"}]' >findings.json
gives 0 "[each['suppress'] for each in it] == [True, False]" review check findings.json

gives 0 "it['pairs'][0]['newer']['key'] == 'new'" tidy
gives 0 "'integrity' in [each['check'] for each in it['findings']]" doctor
memcore config set recall.limit 3 >/dev/null
prints 3 config get recall.limit
prints github.com/acme/gateway project id git@github.com:acme/gateway.git
gives 0 "it['deleted'] == 1" rm --key old
gives 1 "it['error']['code'] == 'not_found'" get --key old

memcore export >export.jsonl
gives 0 "it['created'] == 4" --db copy.db import export.jsonl
gives 0 "it['fragments'] == 4 and it['pinned'] == 1" --db copy.db stats
gives 0 "it['deleted'] == 4" wipe --yes
echo ok
