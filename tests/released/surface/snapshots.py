"""The committed facts, in one sorted file for each surface."""

from __future__ import annotations

from pathlib import Path

FOLDER = Path(__file__).parents[1] / "snapshots"


def read(name: str, folder: Path = FOLDER) -> set[str]:
    path = folder / f"{name}.txt"
    return set(path.read_text(encoding="utf-8").splitlines()) if path.exists() else set()


def extend(name: str, facts: set[str], folder: Path = FOLDER) -> int:
    """Adds facts, and returns how many were new."""
    pinned = read(name, folder)
    lines = "".join(f"{fact}\n" for fact in sorted(pinned | facts))
    (folder / f"{name}.txt").write_text(lines, encoding="utf-8")
    return len(facts - pinned)
