"""The fields, error codes and exit statuses of the command's `--json` output, over one scripted session."""

from __future__ import annotations

import json
import shlex
import sqlite3
import subprocess
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from .facts import Surface
from .sandbox import Sandbox, sandbox

#: Lines of `label | arguments`, which run in order, beside the files that they name.
SCRIPT = Path(__file__).parents[1] / "cli-script"
_TYPES = {bool: "boolean", int: "number", float: "number", str: "string", list: "array", dict: "object"}


def read(program: Path) -> Surface:
    surface = Surface()
    with sandbox() as box:
        _copy_inputs(box.folder)
        with closing(_make_unusable_stores(program, box)):
            for label, arguments in _steps():
                describe(surface, label, _run(program, box, arguments))
    return surface


def describe(surface: Surface, label: str, finished: subprocess.CompletedProcess[bytes]) -> None:
    surface.add(label, f"exits with {finished.returncode}")
    if finished.stdout:
        _describe_value(surface, f"{label} $", json.loads(finished.stdout))
    for line in finished.stderr.splitlines():
        if line.startswith(b'{"error"'):
            failure = json.loads(line)
            surface.add(label, f"fails with {failure['error'].get('code')}")
            _describe_value(surface, f"{label} stderr $", failure)


def _describe_value(surface: Surface, path: str, value: Any) -> None:
    # A null shows no type, and a later build may well have a value there.
    if value is None:
        surface.add(path, "exists")
        return
    surface.add(path, _TYPES[type(value)])
    surface.imply(path, "exists")
    if isinstance(value, dict):
        for name, inner in value.items():
            _describe_value(surface, f"{path}.{name}", inner)
    elif isinstance(value, list):
        for inner in value:
            _describe_value(surface, f"{path}[]", inner)


def _steps() -> Iterator[tuple[str, list[str]]]:
    for line in (SCRIPT / "steps.txt").read_text(encoding="utf-8").splitlines():
        if line and not line.startswith("#"):
            label, _, arguments = line.partition("|")
            yield label.strip(), shlex.split(arguments)


def _run(program: Path, box: Sandbox, arguments: list[str]) -> subprocess.CompletedProcess[bytes]:
    arguments, given = (arguments[:-2], arguments[-1]) if "<" in arguments else (arguments, None)
    return subprocess.run(
        [str(program), "--json", *arguments],
        input=(box.folder / given).read_bytes() if given else b"",
        capture_output=True,
        env={**box.environment, "MEMCORE_PROJECT": "gateway"},
        cwd=box.folder,
        timeout=120,
    )


def _copy_inputs(folder: Path) -> None:
    for file in SCRIPT.iterdir():
        (folder / file.name).write_bytes(file.read_bytes())


def _make_unusable_stores(program: Path, box: Sandbox) -> sqlite3.Connection:
    """Makes `newer.db` and `locked.db`, and returns the connection that holds the lock."""
    for name in ("newer.db", "locked.db"):
        _run(program, box, ["--db", name, "add", "A first note"]).check_returncode()
    with closing(sqlite3.connect(box.folder / "newer.db")) as newer:
        newer.execute("PRAGMA user_version = 1000000")
    locked = sqlite3.connect(box.folder / "locked.db")
    locked.execute("BEGIN IMMEDIATE")
    return locked
