"""Turns the more convenient forms of some arguments into the ones that core reads."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping

from ._options import Path


def item_list(items: Iterable[object]) -> object:
    """Any iterable as a list. A single text or mapping is left for core to refuse, instead of being taken apart."""
    return items if isinstance(items, (str, Mapping)) else list(items)


def path_list(paths: Path | Iterable[Path]) -> list[Path]:
    return [paths] if isinstance(paths, (str, os.PathLike)) else list(paths)


def text(value: str | bytes) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else value
