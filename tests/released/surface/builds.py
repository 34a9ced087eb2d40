"""Where scripts/test has built each thing. A MEMCORE_TEST_ variable points at another build."""

from __future__ import annotations

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]


def cli() -> Path:
    return _chosen("CLI") or _target() / "release" / "memcore"


def rustdoc() -> Path:
    return _chosen("RUSTDOC") or _target() / "doc" / "memcore.json"


def node_package() -> Path:
    return _chosen("NODE_PACKAGE") or ROOT / "bindings-node"


def swift_sources() -> Path:
    return _chosen("SWIFT_SOURCES") or ROOT / "bindings-swift" / "Sources" / "Memcore"


def rust_program() -> Path:
    return _target() / "release" / "memcore-released-program"


def swift_program() -> Path:
    return Path(os.environ["MEMCORE_SWIFT_BUILD"]) / "released" / "debug" / "Released"


def _target() -> Path:
    return Path(os.environ["CARGO_TARGET_DIR"])


def _chosen(name: str) -> Path | None:
    value = os.environ.get(f"MEMCORE_TEST_{name}")
    return Path(value).resolve() if value else None
