"""Runs every step of the generator."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from . import coverage, declarations, python, reference, schema, swift, typescript

ROOT = Path(__file__).resolve().parents[2]
SCHEMA = Path(__file__).with_name("operations.json")


def generate(document: Mapping[str, Any], root: Path) -> dict[str, str]:
    """The text of each generated file, by its path under `root`. Nothing is written."""
    table = schema.read(document)
    files = {**python.emit(table), **typescript.emit(table), **swift.emit(table)}

    def sources(folder: str, pattern: str) -> dict[str, str]:
        """A binding's source files by name, as they will be once the generated ones are written."""
        texts = {path.name: path.read_text(encoding="utf-8") for path in (root / folder).rglob(pattern)}
        texts.update({Path(path).name: text for path, text in files.items() if path.startswith(folder)})
        return dict(sorted(texts.items()))

    in_python = declarations.of_python(sources(python.FOLDER, "*.py"))
    in_typescript = declarations.of_typescript(sources(typescript.FOLDER, "*.ts"))
    in_swift = declarations.of_swift(sources(swift.FOLDER, "*.swift"))
    coverage.check(table, in_python, in_typescript, in_swift)
    files["docs/api-python.md"] = reference.python_page(in_python)
    files["docs/api-node.md"] = reference.node_page(in_typescript)
    return files


def stale(files: Mapping[str, str], root: Path) -> list[str]:
    """The paths that are missing under `root`, or that hold another text."""
    return [
        path
        for path, text in files.items()
        if not (root / path).exists() or (root / path).read_text(encoding="utf-8") != text
    ]
