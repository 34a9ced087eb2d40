"""The asyncio twin of the store. Calls run on threads, and cancelling a task interrupts its call."""

from __future__ import annotations

import builtins
import contextlib
import functools
import itertools
from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable, Coroutine, Generator, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from . import _native
from . import _options as o
from . import _types as t
from ._store import MemoryStore

if TYPE_CHECKING:
    import pathlib

    from typing_extensions import Concatenate, ParamSpec, Unpack

    P = ParamSpec("P")

T = TypeVar("T")
_PAGE = 256


async def _off_loop(work: Callable[[], T], cancel: _native.Cancel | None = None) -> T:
    # Imported late, so that programs without asyncio do not pay for it.
    import asyncio

    running = asyncio.ensure_future(asyncio.to_thread(work))
    try:
        return await asyncio.shield(running)
    except asyncio.CancelledError:
        if cancel is not None:
            cancel.set()
        # Once the cancellation is seen, the call must have stopped writing.
        with contextlib.suppress(Exception):
            await running
        raise


def _threaded(
    method: Callable[Concatenate[MemoryStore, P], T],
) -> Callable[Concatenate[AsyncMemoryStore, P], Coroutine[Any, Any, T]]:
    @functools.wraps(method)
    async def twin(self: AsyncMemoryStore, /, *arguments: P.args, **options: P.kwargs) -> T:
        store, cancel = self._cancellable()
        return await _off_loop(lambda: method(store, *arguments, **options), cancel)

    return twin


class AsyncMemoryStore:
    """A `MemoryStore` whose methods are awaited. Progress callbacks run on the call's thread."""

    def __init__(self, store: MemoryStore) -> None:
        self._store = store

    def _cancellable(self) -> tuple[MemoryStore, _native.Cancel]:
        cancel = _native.Cancel()
        return self._store._with(self._store._native.cancelled_by(cancel)), cancel

    @property
    def path(self) -> pathlib.Path:
        return self._store.path

    @property
    def project(self) -> str | None:
        return self._store.project

    def scoped(self, project: str) -> AsyncMemoryStore:
        return AsyncMemoryStore(self._store.scoped(project))

    async def add_many(
        self,
        items: Iterable[str | Mapping[str, Any]] | AsyncIterable[str | Mapping[str, Any]],
        *,
        progress: o.OnProgress | None = None,
        **defaults: Unpack[o.BulkOptions],
    ) -> t.Report:
        """As `MemoryStore.add_many`, and it takes an async iterable too."""
        store, cancel = self._cancellable()
        if not isinstance(items, AsyncIterable):
            return await _off_loop(lambda: store.add_many(items, progress=progress, **defaults), cancel)
        loader = await _off_loop(lambda: store._loader(items, defaults, progress))
        try:
            async for item in items:
                if loader.stage(item):
                    await _off_loop(loader.drain, cancel)
        except Exception:
            await _off_loop(loader.finish, cancel)
            raise
        return await _off_loop(loader.finish, cancel)

    async def list(
        self,
        *,
        limit: int | None = None,
        order: Literal["newest", "oldest", "survival"] | None = None,
        **filters: Unpack[o.Filters],
    ) -> AsyncIterator[t.Fragment]:
        """As `MemoryStore.list`, for `async for`."""
        fragments = await _off_loop(lambda: self._store.list(limit=limit, order=order, **filters))
        while page := await _off_loop(lambda: [*itertools.islice(fragments, _PAGE)]):
            for fragment in page:
                yield fragment

    async def check_findings(
        self,
        findings: Iterable[Mapping[str, Any]],
        judge: Callable[[Mapping[str, Any], t.ReviewVerdict], Awaitable[bool | None] | bool | None] | None = None,
        **where: Unpack[o.InCheckout],
    ) -> builtins.list[t.CheckedFinding]:
        """As `MemoryStore.check_findings`. The judge runs on the event loop, and may be a coroutine function."""
        (store, cancel), listed, answers = self._cancellable(), [*findings], []
        if judge:
            for each in await _off_loop(lambda: store._questions(listed, where), cancel):
                answer = judge(listed[each.position], each.earlier)
                answers.append((each.id, await answer if isinstance(answer, Awaitable) else answer))
        return await _off_loop(lambda: store._checked(listed, judge and answers, where), cancel)

    add = _threaded(MemoryStore.add)
    get = _threaded(MemoryStore.get)
    history = _threaded(MemoryStore.history)
    update = _threaded(MemoryStore.update)
    pin = _threaded(MemoryStore.pin)
    unpin = _threaded(MemoryStore.unpin)
    confirm = _threaded(MemoryStore.confirm)
    restore = _threaded(MemoryStore.restore)
    done = _threaded(MemoryStore.done)
    mark_used = _threaded(MemoryStore.mark_used)
    delete = _threaded(MemoryStore.delete)
    delete_where = _threaded(MemoryStore.delete_where)
    wipe = _threaded(MemoryStore.wipe)
    search = _threaded(MemoryStore.search)
    context = _threaded(MemoryStore.context)
    find_to_forget = _threaded(MemoryStore.find_to_forget)
    tidy = _threaded(MemoryStore.tidy)
    ingest = _threaded(MemoryStore.ingest)
    ingest_files = _threaded(MemoryStore.ingest_files)
    inject = _threaded(MemoryStore.inject)
    compact = _threaded(MemoryStore.compact)
    sessions = _threaded(MemoryStore.sessions)
    session = _threaded(MemoryStore.session)
    turn = _threaded(MemoryStore.turn)
    search_turns = _threaded(MemoryStore.search_turns)
    delete_session = _threaded(MemoryStore.delete_session)
    check = _threaded(MemoryStore.check)
    record_review = _threaded(MemoryStore.record_review)
    for_diff = _threaded(MemoryStore.for_diff)
    filter_sarif = _threaded(MemoryStore.filter_sarif)
    stale = _threaded(MemoryStore.stale)
    sweep = _threaded(MemoryStore.sweep)
    stats = _threaded(MemoryStore.stats)
    export = _threaded(MemoryStore.export)
    import_file = _threaded(MemoryStore.import_file)
    peers = _threaded(MemoryStore.peers)
    resolve_peer = _threaded(MemoryStore.resolve_peer)
    alias_peer = _threaded(MemoryStore.alias_peer)
    unalias_peer = _threaded(MemoryStore.unalias_peer)
    merge_peers = _threaded(MemoryStore.merge_peers)
    peer_card = _threaded(MemoryStore.peer_card)
    ask = _threaded(MemoryStore.ask)
    reflect = _threaded(MemoryStore.reflect)
    session_for = _threaded(MemoryStore.session_for)
    retro = _threaded(MemoryStore.retro)
    sync = _threaded(MemoryStore.sync)
    scrub = _threaded(MemoryStore.scrub)
    backup = _threaded(MemoryStore.backup)
    model = _threaded(MemoryStore.model)
    warm_up = _threaded(MemoryStore.warm_up)
    set_model = _threaded(MemoryStore.set_model)
    reindex = _threaded(MemoryStore.reindex)
    embed = _threaded(MemoryStore.embed)
    config = _threaded(MemoryStore.config)
    get_config = _threaded(MemoryStore.get_config)
    set_config = _threaded(MemoryStore.set_config)
    unset_config = _threaded(MemoryStore.unset_config)
    projects = _threaded(MemoryStore.projects)
    alias_project = _threaded(MemoryStore.alias_project)
    unalias_project = _threaded(MemoryStore.unalias_project)
    merge_projects = _threaded(MemoryStore.merge_projects)
    exclude_project = _threaded(MemoryStore.exclude_project)
    include_project = _threaded(MemoryStore.include_project)
    close = _threaded(MemoryStore.close)

    async def __aenter__(self) -> AsyncMemoryStore:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    def __repr__(self) -> str:
        return f"Async{self._store!r}"


class _Opening:
    """A store on its way to being open, for `await` or `async with`."""

    def __init__(self, open_store: Callable[[], MemoryStore]) -> None:
        self._open_store = open_store

    async def __aenter__(self) -> AsyncMemoryStore:
        self._store = AsyncMemoryStore(await _off_loop(self._open_store))
        return self._store

    async def __aexit__(self, *exception: object) -> None:
        await self._store.close()

    def __await__(self) -> Generator[Any, None, AsyncMemoryStore]:
        return self.__aenter__().__await__()


def open_async(path: o.Path | None = None, **options: Unpack[o.OpenOptions]) -> _Opening:
    """As `open`, for `await` or `async with`."""
    return _Opening(lambda: MemoryStore(path, **options))
