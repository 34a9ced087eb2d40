import signal
import sqlite3

import memcore
import pytest

# A shell starts a background job with Ctrl-C ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def store(tmp_path):
    with memcore.open(tmp_path / "store.db", project="test", model="none") as opened:
        yield opened


@pytest.fixture
def lock(store):
    """Another connection that holds the write lock until the test commits it."""
    holder = sqlite3.connect(store.path, isolation_level=None, check_same_thread=False)
    holder.execute("BEGIN IMMEDIATE")
    yield holder
    holder.close()
