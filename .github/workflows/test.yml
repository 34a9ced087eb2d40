# Linux on x86-64 runs every test and linter. The other systems run the engine's tests that need no model or server.
name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  everything:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: dtolnay/rust-toolchain@stable
        with:
          components: clippy, rustfmt
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/run

  engine:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04-arm, macos-15, windows-2022]
    runs-on: ${{ matrix.runner }}
    defaults:
      run:
        shell: bash
    steps:
      # The fixtures are compared byte for byte.
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - uses: dtolnay/rust-toolchain@stable
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: |
          cargo test --release --locked --no-fail-fast --test golden --test power
          cargo test --release --locked --no-fail-fast --test sqlite -- backups concurrency hazards recovery --skip a_model_works
          cargo build --release --locked --package memcore-cli
          python -m pip install pytest
          MEMCORE_TEST_PROGRAM="$PWD/target/release/memcore" python -m pytest tests/platforms
