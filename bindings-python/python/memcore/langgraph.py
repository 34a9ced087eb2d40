"""A LangGraph store that keeps each item as a fragment. It needs the `langgraph` package."""

from __future__ import annotations

import itertools
import logging
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime, timezone
from typing import Any

try:
    from langgraph.store.base import (
        BaseStore,
        GetOp,
        InvalidNamespaceError,
        Item,
        ListNamespacesOp,
        MatchCondition,
        Op,
        PutOp,
        Result,
        SearchItem,
        SearchOp,
        TTLConfig,
        get_text_at_path,
        validate_op_namespace,
    )
except ImportError as error:
    raise ImportError("memcore.langgraph needs LangGraph; run `pip install --upgrade langgraph`") from error

from ._errors import ConflictError, InvalidInputError, IoError, NotFoundError
from ._frameworks import AnyStore, blocking, declare_lasting_type, find, in_thread, is_live
from ._options import Filters
from ._store import MemoryStore
from ._types import Fragment, Warning

__all__ = ["MemcoreStore"]

log = logging.getLogger(__name__)

TYPE = "langgraph_item"
KEY_PREFIX = "langgraph/"
#: At four bytes each, this many still fit in a fragment's content.
MAX_INDEXED_CHARACTERS = 60_000
#: A refresh makes a revision. Adding this share of the TTL lets the reads that soon follow it write nothing.
REFRESH_MARGIN = 0.1


class MemcoreStore(BaseStore):
    """Keeps LangGraph's items in the project of a memcore store, which stays the caller's to close.

    Args:
        store: From `memcore.open` or `memcore.open_async`. Either serves both the sync and the async methods.
        fields: The paths in a value that a query searches, unless `put` gives `index`. By default the whole value.
        ttl: Of LangGraph's TTL settings, `default_ttl` and `refresh_on_read` apply.
    """

    supports_ttl = True

    def __init__(self, store: AnyStore, *, fields: Sequence[str] = ("$",), ttl: TTLConfig | None = None) -> None:
        self._store = store
        self._fields = [fields] if isinstance(fields, str) else [*fields]
        self.ttl_config = ttl

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """Runs the operations in order. Each sees the writes before it, and an error leaves those in place."""
        return self._run_all(blocking(self._store), [*ops])

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        """As `batch`, on a thread."""
        listed = [*ops]
        return await in_thread(self._store, lambda store: self._run_all(store, listed))

    def _run_all(self, store: MemoryStore, ops: list[Op]) -> list[Result]:
        for op in ops:
            validate_op_namespace(op)
        return [self._run(store, op) for op in ops]

    def _run(self, store: MemoryStore, op: Op) -> Result:
        if isinstance(op, GetOp):
            return _get(store, op)
        if isinstance(op, SearchOp):
            return _search(store, op)
        if isinstance(op, ListNamespacesOp):
            return _list_namespaces(store, op)
        if not isinstance(op, PutOp):
            raise TypeError(f"{type(op).__name__} is not an operation of a LangGraph store")
        if op.value is None:
            with suppress(NotFoundError):
                store.delete(key=_key(op.namespace, op.key))
        else:
            _put(store, op, self._fields if op.index is None else [*(op.index or ())])
        return None


def _prefix(namespace: Iterable[str]) -> str:
    return KEY_PREFIX + "".join(f"{label}." for label in namespace)


def _key(namespace: tuple[str, ...], key: str) -> str:
    # A label is never empty and holds no dot, so the first two dots in a row end the namespace.
    return f"{_prefix(namespace)}.{key}"


def _address(fragment: Fragment) -> tuple[tuple[str, ...], str]:
    labels, _, key = (fragment.key or "").removeprefix(KEY_PREFIX).partition("..")
    return tuple(labels.split(".")), key


def _item_fields(fragment: Fragment) -> dict[str, Any]:
    namespace, key = _address(fragment)
    return {
        "namespace": namespace,
        "key": key,
        "value": fragment.metadata["item"],
        "created_at": fragment.created_at,
        # The fragment's own `updated_at` also moves when its TTL is refreshed.
        "updated_at": datetime.fromisoformat(fragment.metadata["put_at"]),
    }


def _report(warnings: Iterable[Warning]) -> None:
    for warning in warnings:
        log.warning("%s", warning.message)


def _put(store: MemoryStore, op: PutOp, paths: list[str]) -> None:
    if not op.namespace:
        raise InvalidNamespaceError("an item needs a namespace of at least one label")
    declare_lasting_type(store, TYPE)
    key = _key(op.namespace, op.key)
    # With no path left, queries pass over the item. The whole value is never blank, and need not be serialised to tell.
    paths = [path for path in paths if path == "$" or "".join(get_text_at_path(op.value, path)).strip()]
    while not _write_value(store, key, op, paths):
        pass
    while not _write_text(store, key):
        pass


def _write_value(store: MemoryStore, key: str, op: PutOp, paths: list[str]) -> bool:
    """Returns false if another writer created or deleted the item meanwhile."""
    now = datetime.now(timezone.utc)
    expiry = None if op.ttl is None else now.timestamp() + op.ttl * 60
    metadata = {"item": dict(op.value or {}), "index": paths, "ttl": op.ttl, "put_at": now.isoformat()}
    old = find(store, key)
    if old is None:
        # `add` cannot clear an expiry, so it only creates. The key stands in for the text until `_write_text`.
        added = store.add(
            key,
            key=key,
            type=TYPE,
            metadata=metadata,
            created_at=now,
            expires_at=expiry,
            on_conflict="keep",
            embed=False,
        )
        if added.outcome == "skipped":
            raise InvalidInputError("the item matches one of the store's filter_patterns, so it was not stored")
        _report(added.warnings)
        return added.outcome == "created"
    created_at = old.created_at if is_live(old) else now
    try:
        edited = store.update(old.id, metadata=metadata, status="active", created_at=created_at, expires_at=expiry)
    except NotFoundError:
        return False
    _report(edited.warnings)
    return True


def _write_text(store: MemoryStore, key: str) -> bool:
    """Makes the searchable text from the value as stored. Returns false if another writer came between.

    The caller's value will not do: a password is known by its field's name, which the extracted text lacks.
    """
    fragment = find(store, key)
    if fragment is None:
        return True
    value = fragment.metadata["item"]
    parts = [part for path in fragment.metadata["index"] for part in get_text_at_path(value, path)]
    text = "\n".join(parts)[:MAX_INDEXED_CHARACTERS].strip() or key
    if text != fragment.content:
        try:
            _report(store.update(fragment.id, text, expected_revision=fragment.revision).warnings)
        except (ConflictError, NotFoundError):
            return False
    return True


def _refresh(store: MemoryStore, fragment: Fragment) -> None:
    ttl = fragment.metadata["ttl"]
    if ttl is None or fragment.expires_at is None or fragment.expires_at.timestamp() >= time.time() + ttl * 60:
        return
    expiry = time.time() + ttl * 60 * (1 + REFRESH_MARGIN)
    try:
        store.update(fragment.id, expires_at=expiry, expected_revision=fragment.revision)
    except (ConflictError, NotFoundError):
        # Another writer has just set the expiry, or deleted the item.
        pass
    except (InvalidInputError, IoError) as error:
        # A read-only store or role may still read.
        log.warning("the item's TTL was not refreshed: %s", error)


def _get(store: MemoryStore, op: GetOp) -> Item | None:
    fragment = find(store, _key(op.namespace, op.key))
    if fragment is None or not is_live(fragment):
        return None
    if op.refresh_ttl:
        _refresh(store, fragment)
    return Item(**_item_fields(fragment))


def _within(namespace: Iterable[str]) -> Filters:
    # Not by type: that filter fails until the first write has declared the type.
    return {"key_prefix": _prefix(namespace), "metadata": {"item": {}}, "include_global": False}


def _search(store: MemoryStore, op: SearchOp) -> list[SearchItem]:
    filters = _within(op.namespace_prefix)
    conditions = {"item": op.filter or {}}
    end = op.offset + op.limit
    found: list[tuple[Fragment, float | None]] = []
    if op.query and end > 0:
        # LangGraph's callers expect the nearest items, however far those are.
        filters["metadata"] = {**conditions, "index": {"$ne": []}}
        hits = store.search(op.query, end, min_similarity=-1, touch=False, **filters)
        _report(hits.warnings)
        found = [(hit.fragment, hit.score) for hit in hits if hit.fragment.content != hit.fragment.key]
    if len(found) < end:
        filters["metadata"] = conditions
        scored = {fragment.id for fragment, _ in found}
        found += [(fragment, None) for fragment in store.list(limit=end, **filters) if fragment.id not in scored]
    page = found[op.offset : end]
    if op.refresh_ttl:
        for fragment, _ in page:
            _refresh(store, fragment)
    return [SearchItem(**_item_fields(fragment), score=score) for fragment, score in page]


def _matches(namespace: tuple[str, ...], condition: MatchCondition) -> bool:
    size = len(condition.path)
    labels = namespace[:size] if condition.match_type == "prefix" else namespace[len(namespace) - size :]
    return size <= len(namespace) and all(wanted in ("*", label) for wanted, label in zip(condition.path, labels))


def _list_namespaces(store: MemoryStore, op: ListNamespacesOp) -> list[tuple[str, ...]]:
    conditions = op.match_conditions or ()
    prefix = next((condition.path for condition in conditions if condition.match_type == "prefix"), ())
    fragments = store.list(**_within(itertools.takewhile(lambda label: label != "*", prefix)))
    namespaces = {_address(fragment)[0] for fragment in fragments}
    matching = {each[: op.max_depth] for each in namespaces if all(_matches(each, wanted) for wanted in conditions)}
    return sorted(matching)[op.offset : op.offset + op.limit]
