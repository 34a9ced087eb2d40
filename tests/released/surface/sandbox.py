"""A place to run the command where it cannot reach the user's store, agents or network."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Sandbox:
    folder: Path
    environment: dict[str, str]


@contextmanager
def sandbox() -> Iterator[Sandbox]:
    with tempfile.TemporaryDirectory() as name:
        top = Path(name).resolve()
        home, programs, folder = top / "home", top / "bin", top / "gateway"
        for each in (home, programs, folder):
            each.mkdir()
        # `init` runs Claude Code if it finds it.
        (programs / "claude").write_text("#!/bin/sh\n")
        (programs / "claude").chmod(0o755)
        environment = {
            "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(home),
            "CLAUDE_CONFIG_DIR": str(home / ".claude"),
            "MEMCORE_HOME": str(home / ".memcore"),
            "MEMCORE_MODEL": "none",
            "HF_HUB_OFFLINE": "1",
            "HF_ENDPOINT": "http://127.0.0.1:9",
            "TZ": "UTC0",
        }
        yield Sandbox(folder, environment)
