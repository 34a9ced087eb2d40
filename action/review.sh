#!/usr/bin/env bash
# Fills the store, writes the notes for the change, keeps one comment up to date, and filters a linter's report.
set -euo pipefail
# shellcheck source=action/common.sh
source "$GITHUB_ACTION_PATH/action/common.sh"

MARKER='<!-- memcore-review -->'
# GitHub refuses a comment of more than 65,536 characters.
NOTES_BYTES=65000
API="repos/$GITHUB_REPOSITORY"
export GH_HOST="${GITHUB_SERVER_URL#*://}"

check_inputs() {
    need_number history "$INPUT_HISTORY"
    need_number threads "$INPUT_THREADS"
    [[ -z $INPUT_BUDGET ]] || need_number budget "$INPUT_BUDGET"
    [[ -z $INPUT_LIMIT ]] || need_number limit "$INPUT_LIMIT"
    need_boolean comment "$INPUT_COMMENT"
    need_boolean drop "$INPUT_DROP"
    need_boolean fail-on-findings "$INPUT_FAIL_ON_FINDINGS"
    if [[ -n $INPUT_REPORT ]]; then
        [[ -f $INPUT_REPORT ]] || fail "The report '$INPUT_REPORT' does not exist. Run the linter in an earlier step."
    elif [[ $INPUT_FAIL_ON_FINDINGS == true || -n $INPUT_REPORT_OUTPUT ]]; then
        fail "The inputs fail-on-findings and report-output need the input report."
    fi
    need git
    need jq
    if [[ $INPUT_HISTORY != 0 || $INPUT_COMMENT == true ]]; then need gh; fi
    git rev-parse --verify --quiet HEAD >/dev/null ||
        fail "There is no checkout here. Run actions/checkout first, or set the input working-directory."
    git check-ref-format "refs/heads/$INPUT_BASE" || fail "The input base must name a branch, not '$INPUT_BASE'."
}

has_merge_base() { git merge-base "$1" HEAD >/dev/null 2>&1; }

# Sets BASE to the newest commit of the base branch, with enough history to find where the change left it.
find_base() {
    local ref="refs/remotes/origin/$INPUT_BASE"
    local fetch=(git fetch --quiet --no-tags --no-recurse-submodules origin "+refs/heads/$INPUT_BASE:$ref")
    if [[ $(git rev-parse --is-shallow-repository) == true ]]; then
        if "${fetch[@]}" "$(git rev-parse HEAD)" --depth=100; then
            has_merge_base "$ref" || "${fetch[@]}" --unshallow || true
        else
            # The remote does not have a commit that an earlier step made.
            "${fetch[@]}" --unshallow || true
        fi
    else
        has_merge_base "$ref" || "${fetch[@]}" || true
    fi
    has_merge_base "$ref" || fail "The branch '$INPUT_BASE' could not be fetched, or shares no history with the" \
        "change. Check the input base, and give actions/checkout 'fetch-depth: 0'."
    BASE="$(git rev-parse "$ref")"
}

# Verdicts and rules come from the base branch, so that a change cannot dismiss its own findings. A bad line there
# is only a warning, or it would also fail the pull request that mends it.
record_verdicts() {
    local file="$BASE:${INPUT_VERDICTS#./}"
    if [[ -z $INPUT_VERDICTS ]] || ! git cat-file -e "$file" 2>/dev/null; then
        echo "The base branch has no verdicts file."
        return
    fi
    git cat-file blob "$file" | memcore review record --from - >/dev/null ||
        warn "Some or all of the verdicts in '$INPUT_VERDICTS' were not recorded. The log says why."
}

import_rules_file() {
    local copy="$WORK/rules/$1" changed
    mkdir -p "$(dirname "$copy")"
    git cat-file blob "$BASE:$1" >"$copy" || return
    # A note without a date of its own gets its file's.
    changed="$(git log -1 --format=%cd --date=format-local:%Y%m%d%H%M.%S "$BASE" -- ":(top,literal)$1")"
    touch -t "$changed" "$copy"
    memcore import --on-conflict update "$copy" </dev/null
}

import_rules() {
    local named file found
    while read -r named; do
        named="${named#./}"
        [[ -n $named ]] || continue
        found=false
        while IFS= read -r -d '' file; do
            [[ $file == "$named" || $file == *.md || $file == *.jsonl ]] || continue
            found=true
            import_rules_file "$file" || warn "Some or all of the rules in '$file' were not imported. The log says why."
        done < <(git --literal-pathspecs ls-tree -r -z --name-only --full-tree "$BASE" -- "$named")
        [[ $found == true ]] || warn "The base branch has no rules at '$named'."
    done <<<"${INPUT_RULES//$'\r'/}"
}

# Page by page, because `--paginate` cannot stop early.
fetch_comments() {
    local page=1 left="$INPUT_HISTORY"
    while ((left > 0)); do
        gh api "$API/pulls/comments?sort=created&direction=desc&per_page=100&page=$page" >"$WORK/page.json" || return
        jq -c --argjson left "$left" '.[:$left] | select(length > 0)' "$WORK/page.json" >>"$WORK/history.json" || return
        [[ $(jq length "$WORK/page.json") == 100 ]] || break
        page=$((page + 1))
        left=$((left - 100))
    done
}

# Only for pull requests that have comments, since the token's hourly GraphQL allowance is small.
fetch_threads() {
    local numbers number
    numbers="$(jq -rs --argjson most "$INPUT_THREADS" '
        [.[][].pull_request_url | split("/")[-1] | tonumber]
        | reduce .[] as $number ([]; if index($number) then . else . + [$number] end)
        | .[:$most][]' "$WORK/history.json")" || return
    for number in $numbers; do
        # gh prints an error's JSON too, which must not reach the import.
        gh api graphql --paginate -F "query=@$GITHUB_ACTION_PATH/action/threads.graphql" -F "number=$number" \
            -f "owner=${GITHUB_REPOSITORY%/*}" -f "name=${GITHUB_REPOSITORY#*/}" >"$WORK/page.json" || return
        jq -c . "$WORK/page.json" >>"$WORK/history.json" || return
    done
}

import_history() {
    fetch_comments || warn "Some or all of the review comments could not be read. The token needs 'pull-requests: read'."
    [[ -s $WORK/history.json ]] || return 0
    fetch_threads || warn "Review threads could not be read, so comments are imported without their resolutions."
    memcore import - <"$WORK/history.json" || warn "Some or all of the review comments were not imported. The log says why."
}

write_notes() {
    git diff --no-color --no-ext-diff --no-textconv --no-relative --find-renames --src-prefix=a/ --dst-prefix=b/ \
        "$BASE...HEAD" -- >"$WORK/change.diff"
    memcore review ${INPUT_BUDGET:+--budget "$INPUT_BUDGET"} ${INPUT_LIMIT:+--limit "$INPUT_LIMIT"} \
        <"$WORK/change.diff" >"$WORK/notes.md" || fail "The notes could not be written. The log says why."
    HAS_NOTES=false
    if grep -q '[^[:space:]]' "$WORK/notes.md"; then HAS_NOTES=true; fi
    {
        printf '%s\n## Review memory\n\n' "$MARKER"
        if [[ $HAS_NOTES == false ]]; then
            echo "No memory applies to this change."
        elif (($(wc -c <"$WORK/notes.md") > NOTES_BYTES)); then
            # At the end of a line, since half of one may have lost its escaping.
            head -c "$NOTES_BYTES" "$WORK/notes.md" | LC_ALL=C sed '$d'
            printf '\nThe rest did not fit.\n'
        else
            cat "$WORK/notes.md"
        fi
    } >"$WORK/comment.md"
    cat "$WORK/comment.md" >>"$GITHUB_STEP_SUMMARY"
    output has-notes "$HAS_NOTES"
    output notes "$WORK/notes.md"
}

# GraphQL answers this for an app's token too, which REST's /user refuses.
own_login() {
    if [[ $IS_WORKFLOW_TOKEN == true ]]; then
        echo 'github-actions[bot]'
    else
        gh api graphql -f 'query={ viewer { login } }' | jq -er .data.viewer.login
    fi
}

# Anyone can write the marker, so the author must match too. If the search fails, nothing is posted: it could be a
# second comment.
post_comment() {
    local login id method=POST endpoint="$API/issues/$PULL_REQUEST/comments"
    login="$(own_login)" || return
    gh api --paginate "$endpoint?per_page=100" >"$WORK/page.json" || return
    jq -s --arg login "$login" --arg marker "$MARKER" \
        'map(.[] | select(.user.login == $login and (.body // "" | startswith($marker))))[0]' \
        "$WORK/page.json" >"$WORK/posted.json" || return
    id="$(jq -r '.id // empty' "$WORK/posted.json")"
    if [[ -n $id ]]; then
        method=PATCH
        endpoint="$API/issues/comments/$id"
    elif [[ $HAS_NOTES == false ]]; then
        return 0
    fi
    jq -Rs '{body: rtrimstr("\n")}' "$WORK/comment.md" >"$WORK/request.json" || return
    if [[ $(jq .body "$WORK/posted.json") != "$(jq .body "$WORK/request.json")" ]]; then
        gh api --method "$method" "$endpoint" --input "$WORK/request.json" >"$WORK/posted.json" || return
    fi
    output comment-url "$(jq -r .html_url "$WORK/posted.json")"
}

# Counted in the filtered report, since the linter may have suppressed some results itself.
count_findings() {
    jq -s 'map(
        if type == "array" then .[]
        elif has("runs") then .runs[]?.results[]?
            | select(.kind != "pass" and .kind != "notApplicable")
            | select(any(.suppressions[]?; (.status // "accepted") == "accepted") | not)
        elif has("message") or has("location") then .
        else .diagnostics[]? end
    ) | length' "$1"
}

# Writes the filtered report into WORK, and sets SUPPRESSED and REGRESSIONS.
run_filter() {
    local filter=(memcore review filter) status=0
    local totals='[0-9,]+ results?: ([0-9,]+) suppressed, ([0-9,]+) regression'
    if [[ $INPUT_DROP == true ]]; then filter+=(--drop); fi
    "${filter[@]}" <"$INPUT_REPORT" >"$WORK/report" 2>"$WORK/filter.log" || status=$?
    cat "$WORK/filter.log"
    ((status == 0)) || fail "The report '$INPUT_REPORT' could not be filtered. The log says why."
    [[ $(grep -E "^$totals" "$WORK/filter.log" | tail -n 1) =~ $totals ]] ||
        fail "memcore printed no totals. Use the same version of memcore as of this action."
    SUPPRESSED="${BASH_REMATCH[1]//,/}"
    REGRESSIONS="${BASH_REMATCH[2]//,/}"
}

filter_report() {
    local target findings
    if grep -q '[^[:space:]]' <"$INPUT_REPORT"; then
        run_filter
    # memcore refuses an empty log, which is also what a crashed linter leaves. Only in rdjsonl does it mean that
    # there are no findings, and only the name can tell the format.
    elif [[ $INPUT_REPORT == *.rdjsonl || $INPUT_REPORT == *.jsonl ]]; then
        : >"$WORK/report"
        SUPPRESSED=0 REGRESSIONS=0
    else
        fail "The report '$INPUT_REPORT' is empty, so the linter may have crashed. If it is rdjsonl with no" \
            "findings, give it a name that ends in .rdjsonl or .jsonl."
    fi
    findings="$(count_findings "$WORK/report")"

    target="$(absolute "${INPUT_REPORT_OUTPUT:-$INPUT_REPORT}")"
    { mkdir -p "$(dirname "$target")" && cat "$WORK/report" >"$target"; } ||
        fail "The filtered report could not be written to '$target'. Check the input report-output."
    output report "$target"
    output findings "$findings"
    output suppressed "$SUPPRESSED"
    output regressions "$REGRESSIONS"
    printf '\nFindings: %s remaining, %s suppressed, %s regressed.\n' "$findings" "$SUPPRESSED" "$REGRESSIONS" \
        >>"$GITHUB_STEP_SUMMARY"
    if [[ $INPUT_FAIL_ON_FINDINGS == true && $findings != 0 ]]; then
        fail "Findings remain in '$target': $findings. Fix them, or dismiss them on the base branch."
    fi
}

check_inputs
use_store
# A URL may hold a password, so it is no output.
is_url "$MEMCORE_DB" || output store "$MEMCORE_DB"
WORK="$(mktemp -d "$RUNNER_TEMP/memcore.XXXXXX")"
find_base
record_verdicts
import_rules
import_history
write_notes
if [[ $INPUT_COMMENT == true && -n $PULL_REQUEST ]]; then
    post_comment || warn "The comment could not be written, so the notes are only in the job summary." \
        "The token needs 'pull-requests: write', which a pull request from a fork does not get."
fi
if [[ -n $INPUT_REPORT ]]; then filter_report; fi
