"""Reads each public surface of today's build as a set of facts."""

from __future__ import annotations

import importlib
from collections.abc import Callable

from . import builds, cli_help, cli_json, mcp_tools, python, rust, swift, typescript
from .facts import Surface

READERS: dict[str, Callable[[], Surface]] = {
    "cli-help": lambda: cli_help.read(builds.cli()),
    "cli-json": lambda: cli_json.read(builds.cli()),
    "mcp": lambda: mcp_tools.read(builds.cli()),
    "python": lambda: python.read(importlib.import_module("memcore")),
    "rust": lambda: rust.read(builds.rustdoc()),
    "swift": lambda: swift.read(builds.swift_sources()),
    "typescript": lambda: typescript.read(builds.node_package() / "dist" / "index.d.ts"),
}
