import array
import asyncio
import pickle
import subprocess
import sys
from datetime import date, datetime, timedelta, timezone
from pathlib import Path

import memcore
import numpy as np
import pytest


def test_python_values_go_in_and_typed_results_come_out(store):
    moment = datetime(2015, 3, 1, 18, 0, 0, 123456, tzinfo=timezone(timedelta(hours=8)))
    files = [Path("src/a.rs"), memcore.FileRef("b.rs", 1, 2)]
    metadata = {"count": np.int64(3), "on": date(2026, 1, 2), "pair": (1, True)}
    added = store.add("订单表不加外键", created_at=moment, files=files, tags={"b", "a"}, metadata=metadata, key="k")

    fragment = store.get(added.id)
    assert (fragment.created_at, fragment.created_at.tzinfo) == (moment, timezone.utc)
    assert (fragment.tags, fragment.files[1], fragment.source.surface) == (["a", "b"], files[1], "python")
    assert fragment.metadata == {"count": 3, "on": "2026-01-02", "pair": [1, True]}
    assert repr(fragment) == f"Fragment(id='{added.id}', type='insight', content='订单表不加外键', key='k')"
    assert pickle.loads(pickle.dumps(fragment)) == fragment

    hits = store.search("外键", until=moment)
    assert len(hits) == 1 and hits[0] in hits and hits.warnings == [] and not store.search("weather")


@pytest.mark.parametrize(
    "vector",
    [(0, 1, 0), array.array("f", [0, 1, 0]), np.eye(3)[1], np.eye(3, dtype="f4")[:, 1], np.eye(3, dtype="f2")[1]],
    ids=["tuple", "array", "float64", "strided", "float16"],
)
def test_vectors_may_be_lists_or_buffers(vector, tmp_path):
    store = memcore.open(tmp_path / "v.db", project="test", model="external:3")
    store.add_many([{"content": "up", "vector": vector}, {"content": "right", "vector": [1.0, 0.0, 0.0]}])
    assert [hit.fragment.content for hit in store.search(vector=vector)] == ["up"]
    for bad in [np.eye(3), b"abc", "abc", [0, float("nan"), 0]]:
        with pytest.raises(memcore.InvalidInputError):
            store.search(vector=bad)


def test_bad_values_are_invalid_input_and_store_nothing(store):
    cycle = {}
    cycle["self"] = cycle
    for arguments, cause in [
        ({"content": "caf\udce9"}, "UTF-8"),
        ({"content": b"bytes"}, "content"),
        ({"content": "x", "weight": float("nan")}, "weight"),
        ({"content": "x", "metadata": cycle}, "32 levels"),
        ({"content": "x", "metadata": {1: 2}}, "keys"),
        ({"content": "x", "tgas": ["a"]}, "tgas"),
    ]:
        with pytest.raises(memcore.InvalidInputError, match=cause) as raised:
            store.add(**arguments)
        assert pickle.loads(pickle.dumps(raised.value)).code == "invalid_input"
        assert store.add_many([{**arguments, "key": "k"}]).errors[0].key == "k"
    with pytest.raises(ValueError, match="typs"):
        store.list(typs=["decision"])
    with pytest.raises(memcore.InvalidInputError):
        store.add_many("a text is not a list of its letters")
    assert store.stats().fragments == 0


@pytest.mark.parametrize(
    ("method", "arguments"),
    [("tidy", []), ("wipe", []), ("close", []), ("scrub", []), ("turn", ["1"]), ("check_findings", [[]])],
)
def test_a_misspelled_keyword_is_invalid_input_and_does_nothing(store, method, arguments):
    store.add("kept")
    with pytest.raises(memcore.InvalidInputError, match="projcet"):
        getattr(store, method)(*arguments, projcet="other")
    with pytest.raises(memcore.InvalidInputError, match="projcet"):
        asyncio.run(getattr(memcore.AsyncMemoryStore(store), method)(*arguments, projcet="other"))
    assert store.stats().fragments == 1


def test_a_file_that_is_no_store_is_corrupt(tmp_path):
    (tmp_path / "notes.txt").write_text("notes")
    with pytest.raises(memcore.CorruptError):
        memcore.open(tmp_path / "notes.txt")
    assert memcore.project_id(tmp_path) == str(tmp_path.resolve())


def test_the_wheel_finds_onnx_runtime_without_importing_it(tmp_path):
    program = f"""import sys, memcore
runtime = memcore.open({str(tmp_path / "m.db")!r}, model="english").warm_up().runtime
print(runtime, "onnxruntime" in sys.modules, "numpy" in sys.modules)"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == ["ort", "False", "False"]


def test_the_wheel_installs_the_command(store):
    store.add("from the library")
    command = [Path(sys.executable).with_name("memcore"), "--db", store.path, "--project", "test"]
    assert "from the library" in subprocess.check_output([*command, "list"], text=True)
    assert subprocess.run([*command, "get", "ZZZZ"], capture_output=True).returncode == 1


def test_a_judge_may_be_a_function_or_a_coroutine_and_is_asked_once(store):
    store.record_review("The retry loop in fetch has no upper bound", "dismissed", path="a.py")
    first, second = (
        {"finding": f"fetch may retry without {end}", "path": "a.py", "line": 3} for end in ["bound", "end"]
    )
    asked = []

    def judge(finding, earlier):
        asked.append((finding["line"], earlier.verdict))
        return True

    async def refuse(_finding, _earlier):
        return False

    async def check_async():
        async with memcore.open_async(store.path, project="test") as async_store:
            return await async_store.check_findings([first, second], refuse)

    assert [store.check_findings([first], judge)[0].suppress for _ in range(2)] == [True, True]
    assert asked == [(3, "dismissed")]
    with pytest.raises(memcore.InvalidInputError, match="true or false"):
        store.check_findings([second], lambda *_: "no")
    assert [checked.suppress for checked in asyncio.run(check_async())] == [True, False]
