"""Adds today's surface to the snapshots, for a release. It never removes a fact."""

from __future__ import annotations

import argparse
import sys

from surface import READERS, snapshots
from surface.facts import breaks


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("surfaces", nargs="*", help=f"any of {', '.join(READERS)}; by default all")
    names = parser.parse_args().surfaces or list(READERS)
    if unknown := set(names) - READERS.keys():
        parser.error(f"no such surface: {', '.join(sorted(unknown))}")
    today = {name: READERS[name]() for name in names}
    # Pinning a new demand would make it look released, and so hide the break.
    broken = [f"{name}: {line}" for name in names for line in breaks(snapshots.read(name), today[name])]
    if broken:
        sys.exit("\n".join(["Nothing was pinned, because this build breaks an earlier release:", *broken]))
    for name in names:
        print(f"{name}: {snapshots.extend(name, today[name].facts)} new facts")


if __name__ == "__main__":
    main()
