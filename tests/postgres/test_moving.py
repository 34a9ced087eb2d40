"""`db copy`, and text that a server does not take as it is."""

import json

import memcore
import pytest


def exported(store, file):
    store.export(file, all_projects=True)
    return sorted(file.read_text().splitlines())


def test_a_store_goes_to_a_server_and_back_whole_with_no_embedding(url, cli, tmp_path):
    def embed(texts):
        return [[1, len(text) % 5, len(text) % 3, 1] for text in texts]

    source = memcore.open(tmp_path / "a.db", project="shop", model="external:4", embedder=embed)
    source.add_many(f"Note number {n}" for n in range(3000))
    source.update(source.add("Deploys are on Tuesdays", key="k").id, content="Deploys are on Fridays")
    gone = source.add("A deleted note").id
    source.delete(gone)
    source.scoped("other").ingest([{"role": "user", "content": "We decided to use pnpm."}], session="s")
    source.set_config("recall.limit", 3)
    source.alias_project("old-shop", "shop")

    assert cli("db", "copy", url, "--db", source.path, "--json").json()["failed"] == 0
    assert cli("db", "copy", url, "--db", source.path, "--json").json()["created"] == 0
    cli("db", "copy", "b.db", "--db", url)
    for location in (url, "b.db"):
        copy = memcore.open(location, project="other", embedder=embed)
        assert exported(copy, tmp_path / "copy.jsonl") == exported(source, tmp_path / "source.jsonl")
        assert copy.model().waiting == 0
        assert copy.search_conversations("pnpm").hits
        assert copy.reindex().embedded == 0
        copy.sync(tmp_path / f"sync{len(str(location))}")
        assert gone in "".join(
            str(file) + file.read_text() for file in (tmp_path / f"sync{len(str(location))}").rglob("*.json*")
        )


def test_an_interrupted_copy_resumes(url, tmp_path):
    source = memcore.open(tmp_path / "a.db", project="shop", model="none")
    source.add_many(f"Note number {n}" for n in range(6000))

    def interrupt(progress):
        if progress.done > 3000:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        source.copy_to(url, progress=interrupt)
    report = source.copy_to(url)
    assert 0 < report.created < 6000 == report.created + report.duplicate


def test_a_target_with_another_model_is_refused(store, url, tmp_path):
    with pytest.raises(memcore.MemcoreError, match="external:4"):
        memcore.open(tmp_path / "a.db", project="shop", model="none").copy_to(url)


def test_nul_long_names_and_quotes_are_kept(store):
    key = "".join(chr(0x4E00 + n * 7919 % 20000) for n in range(1300))
    metadata = {"b\0": "x\0y", "a": ["it's", "?1", "$1"], "path": "C:\\u0000"}
    added = store.add(
        "nul \0 and \1 stay'); DROP TABLE fragments; --", key=key, topic=key, tags=["t\0"], metadata=metadata
    )
    fragment = store.get(key=key)
    assert (fragment.content[:11], json.dumps(fragment.metadata)) == ("nul \0 and \1", json.dumps(metadata))
    for filters in ({"tags": ["t\0"]}, {"metadata": metadata}, {"key_prefix": key[:700]}, {"topic": key}):
        assert [each.id for each in store.list(**filters)] == [added.id]
    assert not list(store.list(metadata={"a": ["it's"]})) and not list(store.list(key_prefix=key[:700] + "x"))


def test_deletion_says_what_the_server_may_hold(store, url, cli):
    store.add("The wombat password", key="k")
    assert "backups" in cli("scrub", "--literal", "wombat", "--db", url).stderr
    assert "backups" in cli("rm", "--key", "k", "--db", url, "--project", "shop").stderr
    assert "pg_dump" in cli("backup", "b.db", "--db", url, status=1).stderr
