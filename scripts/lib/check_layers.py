"""Checks that core's imports run one way. docs/architecture.md explains the layers."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2] / "core" / "src"

# A module may import only those before it.
ORDER = [
    *["support", "text", "model", "privacy", "settings", "project", "endpoint", "embed", "llm", "anchor"],
    *["storage", "engine", "write", "forget", "recall", "capture", "review", "peers", "prompt", "retro", "sync"],
    *["documents", "transfer", "admin", "api", "call"],
]
# These may import even less.
NARROWED = {
    "project": {"support", "text", "model", "privacy"},
    "endpoint": {"support", "privacy", "settings"},
    "embed": {"support", "model", "privacy", "settings", "endpoint"},
    "llm": {"support", "text", "model", "privacy", "settings", "endpoint"},
    "anchor": {"support", "model"},
    "storage": {"support", "text", "model", "privacy", "settings"},
}
# The crate's root re-exports everything, and the fuzzing entry points call into everything.
OUTSIDE_LAYERS = {"lib.rs", "fuzzing.rs"}


def allowed_imports(module: str) -> set[str]:
    return NARROWED.get(module, set(ORDER[: ORDER.index(module)])) | {module}


def without_comments(source: str) -> str:
    return re.sub(r"(?m)^\s*//.*$", "", source)


def imported_modules(code: str, depth: int) -> Iterator[str]:
    """The first name of each path from the crate's root. `depth` is how far below the root the file is."""
    for match in re.finditer(rf"(?:(?<!\$)\bcrate::|(?<!::)(?:super::){{{depth}}})(\{{[^;]*|\w+|\*)", code):
        path = match[1]
        if path.startswith("{"):
            outermost = re.sub(r"::\{[^{}]*\}", "", path[1:])
            yield from re.findall(r"(?:^|,)\s*(\w+)", outermost)
        else:
            yield path


def defined_types(code: str) -> set[str]:
    return set(re.findall(r"\b(?:struct|enum|trait) (\w+)", code) + re.findall(r'(?m)^\s*(\w+) as "', code))


def violations(files: dict[Path, str]) -> Iterator[str]:
    """`files` holds each file's code, by its path from the source folder."""
    types: dict[str, set[str]] = {}
    for path, code in files.items():
        types.setdefault(path.parts[0], set()).update(defined_types(code))

    for path, code in files.items():
        module = path.parts[0]
        if module in OUTSIDE_LAYERS:
            continue
        if module not in ORDER:
            yield f"{path}: {module} is in no layer; add it to ORDER in {Path(__file__).name}"
            continue
        depth = len(path.parts) - (path.name == "mod.rs")
        for name in sorted(set(imported_modules(code, depth)) - allowed_imports(module)):
            if name in ORDER:
                yield f"{path}: {module} may not import {name}; move the code, or let api/ call both"
            else:
                yield f"{path}: import {name} from the module that defines it, not from the crate's root"
        # A method needs no import, so one that is added from outside would hide a dependency.
        for name in re.findall(r"(?m)^impl(?:<[^>]*>)? (\w+)(?:<[^>]*>)? \{", code):
            if name not in types[module]:
                yield f"{path}: {name} is defined in another module; write a function instead of a method"
        if "rusqlite" in code and path.parts[:2] != ("storage", "sqlite"):
            yield f"{path}: only storage/sqlite may use rusqlite"
        for command in re.findall(r"(?:`|\brun )(memcore [a-z]+)", code):
            yield f"{path}: name the operation, as in `reindex()`, and not the command `{command}`"


def main() -> int:
    files = {path.relative_to(SOURCE): without_comments(path.read_text("utf-8")) for path in SOURCE.rglob("*.rs")}
    found = sorted(violations(files))
    for violation in found:
        print(violation, file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
