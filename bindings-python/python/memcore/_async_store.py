"""The asyncio store: opening, streams and callbacks. Its other methods are generated, in `_async_operations.py`."""

from __future__ import annotations

import builtins
import itertools
from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable, Generator, Iterable, Mapping
from typing import TYPE_CHECKING, Any

from . import _options as o
from . import _types as t
from ._async_operations import AsyncOperations
from ._store import MemoryStore
from ._threads import run_in_thread

if TYPE_CHECKING:
    import pathlib

    from typing_extensions import Unpack

_PAGE_SIZE = 256


class AsyncMemoryStore(AsyncOperations):
    """A `MemoryStore` whose methods are awaited. Progress callbacks run on the call's thread."""

    def __init__(self, store: MemoryStore) -> None:
        self._store = store

    @property
    def path(self) -> pathlib.Path | Any:
        """The store's file or, as a `str`, its server's URL without the password."""
        return self._store.path

    @property
    def project(self) -> str | None:
        """The project that this handle works in."""
        return self._store.project

    def scoped(self, project: str) -> AsyncMemoryStore:
        """As `MemoryStore.scoped`. It does not block, so it is not awaited."""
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
            return await run_in_thread(lambda: store.add_many(items, progress=progress, **defaults), cancel)
        loader = await run_in_thread(lambda: store._loader(items, defaults, progress))
        try:
            async for item in items:
                if loader.stage(item):
                    await run_in_thread(loader.drain, cancel)
        except Exception:
            await run_in_thread(loader.finish, cancel)
            raise
        return await run_in_thread(loader.finish, cancel)

    async def list(
        self,
        *,
        limit: int | None = None,
        order: o.Order | None = None,
        **filters: Unpack[o.Filters],
    ) -> AsyncIterator[t.Fragment]:
        """As `MemoryStore.list`, for `async for`."""
        fragments = await run_in_thread(lambda: self._store.list(limit=limit, order=order, **filters))
        while page := await run_in_thread(lambda: [*itertools.islice(fragments, _PAGE_SIZE)]):
            for fragment in page:
                yield fragment

    async def check_findings(
        self,
        findings: Iterable[Mapping[str, Any]],
        judge: Callable[[Mapping[str, Any], t.ReviewVerdict], Awaitable[bool | None] | bool | None] | None = None,
        *,
        root: o.Path | None = None,
        **options: Unpack[o.InProject],
    ) -> builtins.list[t.CheckedFinding]:
        """As `MemoryStore.check_findings`. The judge runs on the event loop, and may be a coroutine function."""
        store, cancel = self._cancellable()
        listed = [*findings]
        request = {"findings": listed, "root": root, **options}
        answers = None
        if judge:
            answers = []
            for each in await run_in_thread(lambda: store._judge_questions(request), cancel):
                answer = judge(listed[each.position], each.earlier)
                answers.append((each.id, await answer if isinstance(answer, Awaitable) else answer))
        return await run_in_thread(lambda: store._check_answered(request, answers), cancel)

    async def __aenter__(self) -> AsyncMemoryStore:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    def __repr__(self) -> str:
        return f"Async{self._store!r}"


class _Opening:
    """Opens a store when it is awaited, or entered with `async with`."""

    def __init__(self, open_store: Callable[[], MemoryStore]) -> None:
        self._open_store = open_store

    async def __aenter__(self) -> AsyncMemoryStore:
        store = await run_in_thread(self._open_store)
        if store._embedder:
            store._embedder.stay_on_this_loop()
        self._store = AsyncMemoryStore(store)
        return self._store

    async def __aexit__(self, *exception: object) -> None:
        await self._store.close()

    def __await__(self) -> Generator[Any, None, AsyncMemoryStore]:
        return self.__aenter__().__await__()


def open_async(path: o.Path | None = None, **options: Unpack[o.OpenOptions]) -> _Opening:
    """As `open`, but gives an `AsyncMemoryStore`. Use it with `await` or `async with`.

    `embedder` may be a coroutine function, which runs on the loop that opened the store.
    """
    return _Opening(lambda: MemoryStore(path, **options))
