"""Runs blocking calls on threads, so that cancelling an asyncio task interrupts its call."""

from __future__ import annotations

import contextlib
import contextvars
import functools
import weakref
from collections.abc import Callable, Coroutine
from typing import TYPE_CHECKING, Any, TypeVar

from . import _native
from ._embedder import AWAITED_CALL
from ._store import MemoryStore

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop
    from concurrent.futures import Executor

    from typing_extensions import Concatenate, ParamSpec

    P = ParamSpec("P")

T = TypeVar("T")

#: Threads for the calls of each loop that uses an embedder. An async embedder may need the loop's default executor,
#: if only to look up a host, and would wait forever if the calls that wait for it had filled that.
_EXECUTORS: weakref.WeakKeyDictionary[AbstractEventLoop, Executor] = weakref.WeakKeyDictionary()


class Threaded:
    """Holds the blocking store that the asyncio methods call."""

    _store: MemoryStore

    def _cancellable(self) -> tuple[MemoryStore, _native.Cancel]:
        """A handle for one call, and the flag that interrupts that call."""
        if self._store._embedder:
            _leave_default_executor()
        cancel = _native.Cancel()
        return self._store._with(self._store._native.cancelled_by(cancel)), cancel


def _leave_default_executor() -> None:
    import asyncio
    from concurrent.futures import ThreadPoolExecutor

    loop = asyncio.get_running_loop()
    if loop not in _EXECUTORS:
        _EXECUTORS[loop] = ThreadPoolExecutor(thread_name_prefix="memcore")


async def run_in_thread(work: Callable[[], T], cancel: _native.Cancel | None = None) -> T:
    # Imported late, so that programs without asyncio do not pay for it.
    import asyncio

    loop = asyncio.get_running_loop()
    context = contextvars.copy_context()
    context.run(AWAITED_CALL.set, (loop, cancel))
    running = loop.run_in_executor(_EXECUTORS.get(loop), lambda: context.run(work))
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
