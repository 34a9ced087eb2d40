#!/usr/bin/env bash
# Names the cache entry after all that decides its content. `hashFiles` cannot, since it sees only the workspace.
set -euo pipefail
# shellcheck source=action/common.sh
source "$GITHUB_ACTION_PATH/action/common.sh"

need git
cd "$GITHUB_ACTION_PATH"
digest="$({
    echo "${INPUT_MODEL:-${MEMCORE_MODEL:-}}"
    # A build needs the C library of the image that made it.
    echo "${ImageOS:-}"
    grep -s '^PRETTY_NAME=' /etc/os-release || true
    # An entry made with the user's own memcore holds no build.
    command -v memcore | grep -vxF "$CACHED/bin/memcore" || true
    find Cargo.toml Cargo.lock cli core scripts/shared-features -type f -exec cksum {} + | LC_ALL=C sort
} | git hash-object --stdin)"
output key "memcore-$RUNNER_OS-$RUNNER_ARCH-$digest"
output path "$CACHED"
