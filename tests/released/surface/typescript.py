"""The Node package's declarations. Only the TypeScript compiler can resolve them, so a script does the work."""

from __future__ import annotations

import json
import subprocess
from pathlib import Path

from . import builds
from .facts import Surface


def read(declarations: Path) -> Surface:
    script = Path(__file__).with_suffix(".mjs")
    found = json.loads(subprocess.check_output(["node", script, declarations, builds.node_package()], timeout=600))
    return Surface(set(found["facts"]), set(found["implied"]))
