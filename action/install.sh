#!/usr/bin/env bash
# Builds memcore from the action's own checkout, unless it is on the PATH or in the cache, and fetches the model.
set -euo pipefail
# shellcheck source=action/common.sh
source "$GITHUB_ACTION_PATH/action/common.sh"

use_store
if ! command -v memcore >/dev/null; then
    if [[ ! -x $CACHED/bin/memcore ]]; then
        command -v cargo >/dev/null || fail "Neither memcore nor cargo is on the PATH. Install one in an earlier step."
        # From the action's folder, so that the reviewed change's toolchain file and cargo settings have no say.
        (cd "$GITHUB_ACTION_PATH" && cargo install --locked --path cli --root "$CACHED" --target-dir "$RUNNER_TEMP/memcore-build") ||
            fail "memcore did not build. If Rust is too old, install a newer one in an earlier step."
    fi
    echo "$CACHED/bin" >>"$GITHUB_PATH"
    PATH="$CACHED/bin:$PATH"
fi

# A cache entry never changes, so one without the model must not be saved.
if [[ ${MEMCORE_MODEL:-} != none ]] && ! memcore model download; then
    warn "The model could not be loaded, so memories may not be matched by meaning."
elif [[ $INPUT_CACHE == true && -d $CACHED ]]; then
    output cacheable true
fi
