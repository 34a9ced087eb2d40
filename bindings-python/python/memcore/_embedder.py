"""Makes the caller's embedder, which may be a coroutine function, one that core can call and wait for."""

from __future__ import annotations

import os
from collections.abc import Awaitable, Coroutine
from contextvars import ContextVar
from typing import TYPE_CHECKING

from . import _native
from ._errors import error_for

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

_POLL_SECONDS = 0.05

#: On a thread that runs an asyncio store's call: the loop that awaits the call, and the flag that interrupts it.
AWAITED_CALL: ContextVar[tuple[AbstractEventLoop, _native.Cancel | None] | None] = ContextVar("memcore", default=None)


class Embedder:
    def __init__(self, function: object) -> None:
        if not callable(function):
            message = f"embedder must be a function that takes a list of texts, not {type(function).__name__}"
            raise error_for("invalid_input", message)
        self._function = function
        self._home: tuple[int, AbstractEventLoop] | None = None

    def stay_on_this_loop(self) -> None:
        """Runs coroutines on the current loop for as long as it runs, since their clients may be bound to it."""
        import asyncio

        self._home = (os.getpid(), asyncio.get_running_loop())

    def __call__(self, texts: list[str]) -> object:
        result = self._function(texts)
        if not isinstance(result, Awaitable):
            return result
        call = AWAITED_CALL.get()
        if call is None:
            if isinstance(result, Coroutine):
                # Otherwise Python also warns that it was never awaited.
                result.close()
            raise TypeError("an async embedder needs a store from memcore.open_async")
        loop, cancel = call
        if self._home:
            process, home = self._home
            # After a fork the parent's loop claims to be running, but nothing runs it.
            if process == os.getpid() and home.is_running():
                loop = home
        return _wait_for(result, loop, cancel)


def _wait_for(result: Awaitable[object], loop: AbstractEventLoop, cancel: _native.Cancel | None) -> object:
    # Imported late, so that programs without asyncio do not pay for it.
    import asyncio
    from concurrent.futures import wait

    async def awaited() -> object:
        # The task inherits this thread's context, but code on the loop must never block on the loop.
        AWAITED_CALL.set(None)
        return await result

    future = asyncio.run_coroutine_threadsafe(awaited(), loop)
    while not future.done():
        if (cancel is not None and cancel.is_set()) or not loop.is_running():
            future.cancel()
        else:
            wait([future], _POLL_SECONDS)
    return future.result()
