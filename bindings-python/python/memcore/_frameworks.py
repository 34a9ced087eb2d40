"""What the adapters for agent frameworks share."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import TypeVar, Union

from ._async_store import AsyncMemoryStore
from ._errors import NotFoundError
from ._store import MemoryStore
from ._threads import run_in_thread
from ._types import Fragment

T = TypeVar("T")
AnyStore = Union[MemoryStore, AsyncMemoryStore]


def blocking(store: AnyStore) -> MemoryStore:
    return store._store if isinstance(store, AsyncMemoryStore) else store


async def in_thread(store: AnyStore, work: Callable[[MemoryStore], T]) -> T:
    """Runs several blocking calls as the asyncio store runs one, so that cancelling and async embedders work."""
    handle, cancel = AsyncMemoryStore(blocking(store))._cancellable()
    return await run_in_thread(lambda: work(handle), cancel)


def find(store: MemoryStore, key: str) -> Fragment | None:
    """The fragment with this key, whatever its status."""
    try:
        return store.get(key=key, touch=False)
    except NotFoundError:
        return None


def is_live(fragment: Fragment) -> bool:
    """Whether `list` and `search` give the fragment by default."""
    has_expired = fragment.expires_at is not None and fragment.expires_at.timestamp() <= time.time()
    return fragment.status in ("active", "candidate") and not has_expired


def declare_lasting_type(store: MemoryStore, name: str) -> None:
    """Declares a type that never fades, unless the user has given it a half-life.

    Pinning would also stop the fading, but would put every such fragment first in every context.
    """
    try:
        store.get_config(f"half_life.{name}")
    except NotFoundError:
        # A role on a server may be allowed to change only its own project.
        store.set_config(f"half_life.{name}", "inf", for_project=True)
