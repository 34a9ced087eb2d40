"""The keyword arguments that calls share. Leaving one out, or passing None, takes core's default."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date
from typing import Any, Literal, TypedDict, Union

from ._types import FileRef, Progress, ReviewVerdict, Source

Format = Literal["json", "jsonl", "csv", "markdown"]
Path = Union[str, "os.PathLike[str]"]
#: A datetime (a naive one is local time), a date, epoch seconds, or text such as "2026-06-01" or "7d".
When = Union[date, str, float]
#: A list of numbers or a buffer of floats, such as a numpy array.
Vector = Iterable[float]
OnConflict = Literal["error", "update", "keep"]
OnProgress = Callable[[Progress], object]
#: Whether a finding is the earlier one in other words. None leaves the question open.
Judge = Callable[[Mapping[str, Any], ReviewVerdict], Union[bool, None]]


class OpenOptions(TypedDict, total=False):
    project: str | None
    directory: Path | None
    root: Path | None
    require_project: bool
    model: str | None
    create: bool
    read_only: bool
    offline: bool
    timeout: float | None
    runtime: Literal["auto", "ort", "rten"] | None


class Scope(TypedDict, total=False):
    project: str | None
    projects: Sequence[str] | None
    all_projects: bool


class Target(Scope, total=False):
    key: str | None


class Filters(Scope, total=False):
    """Narrows `search`, `context`, `list` and `delete_where`."""

    include_global: bool | None
    types: str | Sequence[str] | None
    tags: str | Sequence[str] | None
    session: str | None
    peer: str | None
    #: Leaves out what is private to any other peer.
    for_peer: str | None
    topic: str | None
    key_prefix: str | None
    pinned: bool | None
    metadata: Mapping[str, Any] | None
    since: When | None
    until: When | None
    status: str | Sequence[str] | None


class Values(TypedDict, total=False):
    type: str | None
    project: str | None
    key: str | None
    topic: str | None
    weight: float | None
    pinned: bool | None
    status: str | None
    tags: Sequence[str] | None
    metadata: Mapping[str, Any] | None
    session: str | None
    peer: str | None
    files: Sequence[Path | FileRef] | None
    created_at: When | None
    expires_at: When | None
    vector: Vector | None
    embed: bool | None


class AddOptions(Values, total=False):
    source: str | Source | None
    last_used_at: When | None
    supersedes: str | None
    on_conflict: OnConflict | None


class Item(AddOptions):
    """One item of `add_many`."""

    content: str


class EditOptions(Values, total=False):
    expected_revision: int | None
    projects: Sequence[str] | None
    all_projects: bool


class BulkOptions(TypedDict, total=False):
    type: str | None
    project: str | None
    on_conflict: OnConflict | None
    embed: bool | None


class ImportOptions(BulkOptions, total=False):
    format: Format | None
    map_projects: Mapping[str, Path] | None
    dry_run: bool
    map: Mapping[str, str] | None
    ignore: Sequence[str] | None
    encoding: str | None
    date_order: Literal["dmy", "mdy", "ymd"] | None


class InCheckout(TypedDict, total=False):
    project: str | None
    #: The top of the project's code, by default the checkout that the store was opened in.
    root: Path | None


class ReviewOptions(InCheckout, total=False):
    path: Path | None
    reason: str | None
    rule: str | None
    code: str | None
    key: str | None
    peer: str | None
    ref: str | None
    at: When | None
    expires_at: When | None
