# Copy this to .github/workflows/, and replace OWNER/memcore@COMMIT. See docs/review-ci.md.
name: Review memory

on:
  pull_request:
  # A run on the default branch fills the cache that all pull requests can read.
  push:
    branches: [main]

permissions:
  contents: read
  pull-requests: write

# Two runs at once could each post a first comment.
concurrency:
  group: review-memory-${{ github.ref }}
  cancel-in-progress: true

jobs:
  review:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false

      - run: pipx run ruff check --exit-zero --output-format sarif --output-file ruff.sarif

      - id: memcore
        uses: OWNER/memcore@COMMIT
        with:
          rules: CONTRIBUTING.md
          report: ruff.sarif
          fail-on-findings: true

      - if: ${{ !cancelled() && steps.memcore.outputs.report }}
        uses: actions/upload-artifact@v4
        with:
          name: findings
          path: ${{ steps.memcore.outputs.report }}
