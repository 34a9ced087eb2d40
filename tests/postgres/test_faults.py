"""Lost connections, restarts, forks and racing writers."""

import json
import multiprocessing
import os
import pickle
import time
from concurrent.futures import ThreadPoolExecutor

import memcore
import pytest


def contents(store):
    return sorted(fragment.content for fragment in store.list(all_projects=True))


@pytest.mark.parametrize("when", ["before", "during", "after"])
def test_a_cut_at_the_commit_is_reported_as_it_turned_out(server, schema, proxy, store, when):
    distant = memcore.open(server.url(schema=schema, port=proxy.port, sslmode="disable"), project="shop")
    proxy.cut = when
    if when == "after":
        assert distant.add("Orders use ULIDs").outcome == "created"
    else:
        with pytest.raises(memcore.MemcoreError, match="the write was not stored") as failure:
            distant.add("Orders use ULIDs")
        assert (failure.value.code, contents(store)) == ("io", [])
    distant.add("Orders use ULIDs")
    assert contents(store) == ["Orders use ULIDs"]


@pytest.mark.parametrize("mode", ["fast", "immediate"])
def test_a_handle_outlives_a_restart(server, store, mode):
    store.add("before the restart")
    server.stop(mode)
    server.start()
    store.add("after the restart")
    assert len(store.search("restart", mode="keyword").hits) == 2


@pytest.mark.parametrize("projects", [1, 64])
def test_64_writers_lose_and_double_nothing_through_crashes(server, url, store, projects):
    def write(writer):
        own = memcore.open(url, project=f"p{writer % projects}")
        opened.append(writer)
        while len(opened) < 64:
            time.sleep(0.05)
        for number in range(10):
            for text in (f"writer{writer} note{number}", f"shared note{number}"):
                while True:
                    try:
                        own.add(text, vector=[1, writer, number, 0])
                        break
                    except memcore.MemcoreError as error:
                        assert error.code == "io", error

    opened = []
    with ThreadPoolExecutor(64) as threads:
        writers = [threads.submit(write, number) for number in range(64)]
        for stored in (100, 300):
            while store.stats(all_projects=True).fragments < stored and not all(each.done() for each in writers):
                time.sleep(0.02)
            server.stop("immediate")
            server.start()
        for writer in writers:
            writer.result()
    own = [f"writer{writer} note{number}" for writer in range(64) for number in range(10)]
    assert contents(store) == sorted(own + [f"shared note{number}" for number in range(10)] * projects)
    assert len(store.search("writer", mode="keyword", all_projects=True, limit=1000).hits) == 640
    assert "deadlock" not in (server.folder / "log").read_text()


def test_a_held_lock_holds_up_only_its_project(server, schema, proxy, store):
    store.add("first")
    slow = memcore.open(server.url(schema=schema, port=proxy.port, sslmode="disable"), project="shop")
    hurried = memcore.open(server.url(schema=schema), project="shop", timeout=0.05)
    proxy.delay = 1
    with ThreadPoolExecutor() as threads:
        adding = threads.submit(slow.add, "slow")
        while server.sql("SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'") == "0":
            time.sleep(0.02)
        with pytest.raises(memcore.MemcoreError) as failure:
            hurried.add("hurried")
        hurried.scoped("other").add("elsewhere")
        proxy.delay = 0
        adding.result()
    assert (failure.value.code, contents(store)) == ("busy", ["elsewhere", "first", "slow"])


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_has_its_own_connections(store):
    store.add("parent 0")
    children = [multiprocessing.get_context("fork").Process(target=store.add, args=[f"child {n}"]) for n in range(4)]
    for child in children:
        child.start()
    store.add("parent 1")
    for child in children:
        child.join(60)
    pickle.loads(pickle.dumps(store)).add("parent 2")
    assert contents(store) == [f"child {n}" for n in range(4)] + [f"parent {n}" for n in range(3)]


def test_a_hook_gives_up_on_a_silent_server_and_catches_up(server, schema, proxy, store, cli, tmp_path):
    transcript = tmp_path / "s1.jsonl"
    message = {"role": "user", "content": "Remember this: orders use ULIDs."}
    line = {"type": "user", "uuid": "u1", "sessionId": "s1", "timestamp": "2026-06-01T09:00:00Z", "message": message}
    transcript.write_text(json.dumps(line) + "\n")
    url = server.url(schema=schema, port=proxy.port, sslmode="disable")

    def hook(event, **fields):
        payload = json.dumps({"hook_event_name": event, "cwd": str(tmp_path), **fields})
        return cli("hook", "--db", url, "--project", "shop", stdin=payload)

    proxy.is_silent = True
    assert "cannot be reached" in hook("Stop", session_id="s1", transcript_path=str(transcript)).stderr
    journal = [file.read_text() for file in (tmp_path / "home").rglob("*.json")]
    assert len(journal) == 2 and "scratch-secret" not in str(journal)
    proxy.is_silent = False
    assert "ULIDs" in hook("SessionStart", session_id="s2", source="startup").stdout
    assert not os.listdir(tmp_path / "home" / "hook-unfinished")
