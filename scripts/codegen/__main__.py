"""The command line behind `scripts/generate`."""

from __future__ import annotations

import argparse
import json
import sys

from .model import GeneratorError
from .outputs import ROOT, SCHEMA, generate, stale


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/generate", description="Generates the bindings and their reference.")
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if a generated file is stale")
    is_check = parser.parse_args().check
    try:
        files = generate(json.loads(SCHEMA.read_text(encoding="utf-8")), ROOT)
    except GeneratorError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    changed = stale(files, ROOT)
    if is_check:
        for path in changed:
            print(f"{path} is stale; run scripts/generate", file=sys.stderr)
        return 1 if changed else 0
    for path in changed:
        (ROOT / path).parent.mkdir(exist_ok=True)
        (ROOT / path).write_bytes(files[path].encode())
        print(f"wrote {path}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
