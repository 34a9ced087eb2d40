"""Written against memcore 0.1.0 and never edited. Its argument is an empty folder."""

# The file cannot follow new lints or styles.
# ruff: noqa
# fmt: off

import asyncio
import dataclasses
import pickle
import sys
from datetime import datetime, timezone
from pathlib import Path

import memcore
from memcore import Bearing, Finding, Twins

DIFF = "--- a/src/http.py\n+++ b/src/http.py\n@@ -1 +1 @@\n-old\n+new\n"
folder = Path(sys.argv[1])


def write(store: memcore.MemoryStore) -> None:
    for outcome in ["created", "duplicate"]:
        added = store.add(
            "Outbound requests time out after 5 s",
            type="decision", key="timeout", tags=["http"], files=[memcore.FileRef("src/http.py")],
            metadata={"pr": 812}, created_at=datetime(2026, 6, 1, tzinfo=timezone.utc),
        )
        assert added.outcome == outcome
    try:
        store.add("Requests never time out", key="timeout")
        raise AssertionError("a key took a second text")
    except memcore.ConflictError as error:
        assert error.code == "conflict" and isinstance(error, memcore.MemcoreError)

    report = store.add_many([
        {"content": "The nightly job sends batches of 500 payments", "key": "old"},
        {"content": "The nightly job sends batches of 800 payments", "key": "new"},
        {"content": "订单表不加外键约束", "key": "zh"},
        {"content": "Too heavy", "weight": 7},
    ])
    assert (report.created, report.failed, report.errors[0].code) == (3, 1, "invalid_input")
    edited = store.update(key="timeout", weight=0.9)
    assert (edited.weight, edited.revision) == (0.9, 2) and isinstance(edited, memcore.Fragment)
    assert store.pin(key="zh").pinned


def recall(store: memcore.MemoryStore) -> None:
    found = store.search("outbound requests", 3, mode="keyword", types="decision")
    assert len(found) == 1 and found[0].fragment.key == "timeout" and found.hits[0].explain.similarity is None
    assert [hit.fragment.key for hit in store.search("外键")] == ["zh"]
    assert not store.search("sourdough")
    (fragment,) = store.list(tags=["http"])
    assert fragment.created_at == datetime(2026, 6, 1, tzinfo=timezone.utc)
    assert dataclasses.asdict(store.get(fragment.id))["metadata"] == {"pr": 812}
    assert "time out after 5 s" in str(store.context("outbound requests", budget=500))


def review(store: memcore.MemoryStore) -> None:
    bearing = store.for_diff(DIFF).files[0].memories[0]
    assert isinstance(bearing, Bearing) and (bearing.fragment.key, bearing.by) == ("timeout", "path")
    store.record_review("Unused import", "dismissed", path="tests/**")
    checked = store.check_findings({"finding": "Unused import", "path": path} for path in ["tests/a.py", "src/a.py"])
    assert [each.suppress for each in checked] == [True, False]


def converse(store: memcore.MemoryStore) -> None:
    messages = [
        {"role": "user", "content": "Why does the proxy log ECONNRESET?"},
        {"role": "assistant", "content": "It is restarting."},
    ]
    assert store.ingest(messages, "chat", peer="ada").turns == 2
    assert store.search_turns("ECONNRESET")[0].turn.session == "chat"
    assert "ada" in [each.peer for each in store.peers()]
    assert store.delete_session("chat", with_memories=True).turns == 2


def keep_up(store: memcore.MemoryStore) -> None:
    pair = store.tidy().pairs[0]
    assert isinstance(pair, Twins) and (pair.newer.key, pair.older.key) == ("new", "old")
    findings = store.check()
    assert all(isinstance(each, Finding) for each in findings) and "integrity" in [each.check for each in findings]
    assert store.set_config("recall.limit", 3).value == 3
    assert pickle.loads(pickle.dumps(store)).stats().pinned == 1
    assert store.delete(key="old").deleted == 1
    try:
        store.get(key="old")
        raise AssertionError("a deleted fragment was found")
    except LookupError as error:
        assert isinstance(error, memcore.NotFoundError)


async def copy(exported: memcore.ExportReport) -> None:
    async with memcore.open_async(folder / "copy.db", project="gateway", model="none") as store:
        assert (await store.import_file(folder / "export.jsonl")).created == exported.fragments
        assert [fragment.key async for fragment in store.list(pinned=True)] == ["zh"]


with memcore.open(folder / "team.db", project="gateway", directory=folder, model="none") as opened:
    for part in [write, recall, review, converse, keep_up]:
        part(opened)
    asyncio.run(copy(opened.export(folder / "export.jsonl")))
assert memcore.project_id("git@github.com:acme/gateway.git") == "github.com/acme/gateway"
print("ok")
