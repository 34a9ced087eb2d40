import asyncio
import itertools
import multiprocessing
import os
import signal
import sqlite3
import threading
import weakref

import memcore
import pytest


def test_waiting_for_the_lock_releases_the_gil(store, lock):
    # The timer needs the GIL to let the write through.
    threading.Timer(0.2, lock.commit).start()
    assert store.add("after the lock").outcome == "created"


def test_ctrl_c_interrupts_a_wait_for_the_lock(store, lock):
    threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        store.add("never stored")
    lock.commit()
    assert store.stats().fragments == 0


def test_ctrl_c_stops_an_endless_load_and_keeps_what_was_committed(store):
    reported = []

    def interrupt(progress):
        reported.append(progress.done)
        if len(reported) == 2:
            os.kill(os.getpid(), signal.SIGINT)

    # An iterator written in C, so that no Python code of the caller's notices the signal.
    with pytest.raises(KeyboardInterrupt):
        store.add_many(map(str, itertools.count()), progress=interrupt)
    assert store.stats().fragments == reported[-1] > 0
    assert store.add("still usable").outcome == "created"


def test_add_many_holds_no_item_and_stores_as_it_goes(store):
    class Item(dict):
        pass

    def items():
        earlier = []
        for number in range(10_000):
            item = Item(content=f"note {number}")
            earlier = [*earlier[-1:], weakref.ref(item)]
            yield item
            assert number == 0 or earlier[0]() is None
        assert store.stats().fragments > 5000
        raise OSError("the source broke")

    with pytest.raises(OSError, match="source broke"):
        store.add_many(items())
    assert sum(1 for _ in store.list()) == 10_000


@pytest.mark.parametrize("model", ["none", "english"])
@pytest.mark.parametrize("first_to_close", ["parent", "child"])
def test_a_store_works_on_both_sides_of_a_fork(first_to_close, model, tmp_path):
    store = memcore.open(tmp_path / "fork.db", project="test", model=model)
    store.add("before the fork")
    context = multiprocessing.get_context("fork")
    closed = context.Event()

    def work(side):
        store.add(f"{side} starts")
        assert side == first_to_close or closed.wait(60)
        assert store.add_many(f"{side} {number}" for number in range(5)).warnings == []
        assert store.search("before the fork")
        store.close()
        closed.set()

    child = context.Process(target=work, args=["child"])
    child.start()
    work("parent")
    child.join()
    assert (child.exitcode, memcore.open(store.path, project="test").stats().fragments) == (0, 13)


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_store_can_be_passed_to_a_pool(store, method):
    with multiprocessing.get_context(method).Pool(3) as pool:
        added = pool.map(store.scoped("pooled").add, [f"note {number % 20}" for number in range(60)])
    assert sum(result.outcome == "created" for result in added) == store.stats(project="pooled").fragments == 20


def test_pythons_own_sqlite_in_the_same_process_loses_no_write(store):
    for number in range(3):
        store.add(f"note {number}")
        reader = sqlite3.connect(store.path)
        assert reader.execute("select count(*) from memories").fetchone() == (number + 1,)
        reader.close()
    store.close()
    assert memcore.open(store.path, project="test").stats().fragments == 3


def test_the_asyncio_store_leaves_the_loop_free_and_can_be_cancelled(store, lock):
    async def notes():
        for number in range(600):
            yield f"note {number}"

    async def main():
        async with memcore.open_async(store.path, project="test") as async_store:
            with pytest.raises(asyncio.TimeoutError):
                await asyncio.wait_for(async_store.add("cancelled"), 0.2)
            loading = asyncio.ensure_future(async_store.add_many(notes()))
            assert not await async_store.search("note")
            lock.commit()
            assert (await loading).created == len([fragment async for fragment in async_store.list()]) == 600

    asyncio.run(main())


def test_the_asyncio_store_has_every_method():
    def public(kind):
        return {name for name in vars(kind) if not name.startswith("_")}

    assert public(memcore.AsyncMemoryStore) == public(memcore.MemoryStore)


def test_progress_is_accepted_among_any_keyword_options(store):
    assert store.add("a note", progress=print).outcome == "created"
    assert len(store.search("note", progress=None)) == 1
