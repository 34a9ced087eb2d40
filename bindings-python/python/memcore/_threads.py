"""Runs blocking calls on threads, so that cancelling an asyncio task interrupts its call."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Coroutine
from typing import TYPE_CHECKING, Any, TypeVar

from . import _native
from ._store import MemoryStore

if TYPE_CHECKING:
    from typing_extensions import Concatenate, ParamSpec

    P = ParamSpec("P")

T = TypeVar("T")


class Threaded:
    """Holds the blocking store that the asyncio methods call."""

    _store: MemoryStore

    def _cancellable(self) -> tuple[MemoryStore, _native.Cancel]:
        """A handle for one call, and the flag that interrupts that call."""
        cancel = _native.Cancel()
        return self._store._with(self._store._native.cancelled_by(cancel)), cancel


async def run_in_thread(work: Callable[[], T], cancel: _native.Cancel | None = None) -> T:
    # Imported late, so that programs without asyncio do not pay for it.
    import asyncio

    running = asyncio.ensure_future(asyncio.to_thread(work))
    try:
        return await asyncio.shield(running)
    except asyncio.CancelledError:
        if cancel is not None:
            cancel.set()
        # Wait for the thread, so that nothing is written after the caller has seen the cancellation.
        with contextlib.suppress(Exception):
            await running
        raise


def threaded(
    method: Callable[Concatenate[MemoryStore, P], T],
) -> Callable[Concatenate[Threaded, P], Coroutine[Any, Any, T]]:
    """The asyncio version of a blocking method, with the same signature and docstring."""

    @functools.wraps(method)
    async def wrapper(self: Threaded, /, *arguments: P.args, **options: P.kwargs) -> T:
        store, cancel = self._cancellable()
        return await run_in_thread(lambda: method(store, *arguments, **options), cancel)

    return wrapper
