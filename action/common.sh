# shellcheck shell=bash
# Sourced by the action's scripts, which keep to what macOS's bash 3.2 has.
set -euo pipefail

# The build and the model: what GitHub's cache keeps.
CACHED="$RUNNER_TEMP/memcore-cache"

# The runner obeys commands that it finds in the log, and the log quotes comments, paths and branch names. So
# commands are off except in `annotate`. One stream keeps the lines in order.
exec 2>&1
RESUME="$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')"
echo "::stop-commands::$RESUME"
trap 'printf "\n::%s::\n" "$RESUME"' EXIT

annotate() {
    local text="${2//%/%25}"
    text="${text//$'\r'/%0D}"
    printf '\n::%s::\n::%s title=memcore::%s\n::stop-commands::%s\n' "$RESUME" "$1" "${text//$'\n'/%0A}" "$RESUME"
}

warn() { annotate warning "$*"; }

fail() {
    annotate error "$*"
    exit 1
}

# output NAME VALUE: the delimiter lets the value be any text.
output() { printf '%s<<%s\n%s\n%s\n' "$1" "$RESUME" "$2" "$RESUME" >>"$GITHUB_OUTPUT"; }

need() { command -v "$1" >/dev/null || fail "$1 is missing. Install it in an earlier step."; }

need_boolean() { [[ $2 == true || $2 == false ]] || fail "The input $1 must be true or false, not '$2'."; }

need_number() { [[ $2 =~ ^(0|[1-9][0-9]{0,8})$ ]] || fail "The input $1 must be a whole number, not '$2'."; }

absolute() {
    case "$1" in
    /*) printf '%s' "$1" ;;
    *) printf '%s' "$PWD/$1" ;;
    esac
}

is_url() { [[ $1 =~ ^[A-Za-z][A-Za-z0-9+.-]*:// ]]; }

# Tells memcore where the store and the model are.
use_store() {
    need_boolean cache "$INPUT_CACHE"
    MEMCORE_DB="${INPUT_STORE:-${MEMCORE_DB:-$RUNNER_TEMP/memcore-store/memories.db}}"
    # memcore refuses a URL that it cannot use, without repeating it.
    if ! is_url "$MEMCORE_DB"; then
        MEMCORE_DB="$(absolute "$MEMCORE_DB")"
        mkdir -p "$(dirname "$MEMCORE_DB")"
    fi
    export MEMCORE_DB
    if [[ -n $INPUT_MODEL ]]; then export MEMCORE_MODEL="$INPUT_MODEL"; fi
    if [[ $INPUT_CACHE == true ]]; then export HF_HUB_CACHE="$CACHED/models"; fi
}
