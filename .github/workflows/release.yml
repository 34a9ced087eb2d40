# Builds the binary, the wheel and the npm package for each platform. A tag gathers them, with their
# checksums, in a draft release.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          # What is built in these containers needs no glibc newer than 2.28.
          - { platform: linux-x64, runner: ubuntu-24.04, container: quay.io/pypa/manylinux_2_28_x86_64 }
          - { platform: linux-arm64, runner: ubuntu-24.04-arm, container: quay.io/pypa/manylinux_2_28_aarch64 }
          - { platform: darwin-arm64, runner: macos-15 }
          - { platform: win32-x64, runner: windows-2022 }
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.container }}
    defaults:
      run:
        shell: bash
    env:
      PLATFORM: ${{ matrix.platform }}
    steps:
      - uses: actions/checkout@v4
      - uses: dtolnay/rust-toolchain@stable
      - if: matrix.container
        run: echo /opt/python/cp312-cp312/bin >> "$GITHUB_PATH"
      - if: ${{ !matrix.container }}
        uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - name: Binary
        run: |
          mkdir dist
          cargo install --locked --path cli --root staged --no-track --target-dir target
          tar -czf "dist/memcore-$PLATFORM.tar.gz" LICENSE-MIT LICENSE-APACHE -C staged/bin .
      - name: npm package
        run: |
          (cd bindings-node && npm pack --pack-destination ../staged)
          mv staged/memcore-*.tgz "dist/memcore-npm-$PLATFORM.tgz"
      - name: Wheel
        run: |
          python -m pip install "maturin>=1.9.4,<2"
          maturin build --release --locked --manifest-path bindings-python/Cargo.toml --out dist
      - name: Try all three
        run: |
          python -m pip install dist/*.whl
          cd staged
          cp ../examples/node/quick-start.mjs .
          echo '{"private": true}' > package.json
          npm install "../dist/memcore-npm-$PLATFORM.tgz"
          python ../examples/python/quick_start.py | grep "time out"
          node quick-start.mjs | grep "time out"
          bin/memcore search "how long may a request hang?" --db team.db --project github.com/acme/gateway | grep "time out"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: dist

  release:
    if: startsWith(github.ref, 'refs/tags/')
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - run: sha256sum -- * > SHA256SUMS
        working-directory: dist
      - run: gh release create "$GITHUB_REF_NAME" dist/* --draft --generate-notes --repo "$GITHUB_REPOSITORY"
        env:
          GH_TOKEN: ${{ github.token }}
