# Sourced by every script: where builds and tools live, and how missing ones are installed.
# shellcheck shell=bash
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."

# Outside the checkout, so that every clone and CI share one warm build.
TOOLS="${MEMCORE_DEV_HOME:-${XDG_CACHE_HOME:-$HOME/.cache}/memcore-dev}"
export CARGO_TARGET_DIR="${CARGO_TARGET_DIR:-$TOOLS/target}"
# shellcheck disable=SC2034  # The scripts use it.
BUILT="$CARGO_TARGET_DIR/release"
export ORT_DISABLE_TELEMETRY=1
mkdir -p "$TOOLS"

step() { printf '\n== %s\n' "$*" >&2; }

as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi; }

# need COMMAND DEBIAN_PACKAGE: installs the package where apt is, and otherwise says what is missing.
need() {
    command -v "$1" >/dev/null && return
    command -v apt-get >/dev/null || { echo "$1 is missing; install it and run this again" >&2; exit 1; }
    as_root apt-get update -qq
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "$2" >/dev/null
}

need_rust() {
    command -v cargo >/dev/null || { echo "cargo is missing; install Rust 1.94 or newer from https://rustup.rs" >&2; exit 1; }
    need c++ build-essential
    # Cargo goes by file times, so it would take another clone's newer build for this one's.
    if [ "$(cat "$CARGO_TARGET_DIR/checkout" 2>/dev/null)" != "$PWD" ]; then
        find . -name node_modules -prune -o -name '*.rs' -exec touch {} +
        mkdir -p "$CARGO_TARGET_DIR"
        echo "$PWD" > "$CARGO_TARGET_DIR/checkout"
    fi
}

# python_env NAME REQUIREMENTS: a virtual environment in $TOOLS/NAME, made again when the list changes.
python_env() {
    need python3 python3
    if ! cmp -s "$2" "$TOOLS/$1/requirements.txt"; then
        python3 -c 'import ensurepip' 2>/dev/null || need python3-venv python3-venv
        python3 -m venv --clear "$TOOLS/$1"
        "$TOOLS/$1/bin/pip" install --quiet --requirement "$2"
        cp "$2" "$TOOLS/$1/requirements.txt"
    fi
}

# A scratch home for the run, so that nothing reads or writes the user's own store and settings.
use_scratch_home() {
    SCRATCH="$(mktemp -d)"
    trap 'rm -rf "$SCRATCH"' EXIT
    export MEMCORE_HOME="$SCRATCH/home"
    unset MEMCORE_DB MEMCORE_PROJECT MEMCORE_MODEL MEMCORE_RUNTIME ORT_DYLIB_PATH "${!PG@}"
}

# Tells the Rust tests where Python, ONNX Runtime and the models are.
use_test_tools() {
    python_env python tests/requirements.txt
    export MEMCORE_TEST_PYTHON="$TOOLS/python/bin/python"
    MEMCORE_TEST_ONNXRUNTIME="$(find "$TOOLS/python" -path '*/onnxruntime/capi/libonnxruntime.*' | head -n 1)"
    export MEMCORE_TEST_ONNXRUNTIME
    export HF_HUB_CACHE="${HF_HUB_CACHE:-${HF_HOME:-${XDG_CACHE_HOME:-$HOME/.cache}/huggingface}/hub}"
}

# conda_env PREFIX PROGRAM PACKAGE…: installs the packages from conda-forge, unless the program is there.
conda_env() {
    [ -x "$1/bin/$2" ] && return
    command -v micromamba >/dev/null || { echo "$2 is missing; install micromamba, which then fetches it" >&2; exit 1; }
    micromamba create --quiet --yes --prefix "$1" --channel conda-forge "${@:3}" >&2
}

# Sets POSTGRES to an installation with pgvector. The server will not run as root, and no other user can
# read root's home.
need_postgres() {
    POSTGRES="$TOOLS/postgres"
    [ "$(id -u)" != 0 ] || POSTGRES=/opt/memcore-dev/postgres
    conda_env "$POSTGRES" postgres postgresql pgvector
}

# Starts a server for the run, after use_scratch_home. Nothing on it needs to survive a loss of power.
use_scratch_server() {
    need_postgres
    SERVER="$(mktemp -d)"
    trap 'scripts/scratch-postgres stop "$SERVER" immediate; rm -rf "$SCRATCH" "$SERVER"' EXIT
    MEMCORE_TEST_SERVER="$(scripts/scratch-postgres start "$SERVER" "fsync = off")"
    export MEMCORE_TEST_SERVER MEMCORE_TEST_PSQL="$POSTGRES/bin/psql"
}

need_node() {
    need node nodejs
    need npm npm
}

# node_packages FOLDER: installs what its lock file lists, and again when that changes.
node_packages() {
    cmp -s "$1/package-lock.json" "$1/node_modules/.installed" && return
    npm ci --prefix "$1" --ignore-scripts --no-audit --no-fund
    cp "$1/package-lock.json" "$1/node_modules/.installed"
}

# install_wheel NAME: builds the Python package, and installs it in that virtual environment.
install_wheel() {
    local wheels="$TOOLS/wheels"
    rm -rf "$wheels"
    # One interpreter path for every environment, since another would have cargo compile PyO3 again.
    "$TOOLS/$1/bin/maturin" build --quiet --release --locked --manifest-path bindings-python/Cargo.toml \
        --interpreter python3 --compatibility linux --out "$wheels"
    "$TOOLS/$1/bin/pip" install --quiet --no-deps --force-reinstall "$wheels"/*.whl
}
