import json
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest
from programs import BUILT, output, swift

HERE = Path(__file__).parent
WRITERS = [[sys.executable, HERE / "writer.py"], ["node", HERE / "writer.mjs"], swift("package", "Writer")]


def test_four_languages_write_one_file_at_once_and_then_agree(tmp_path):
    path = tmp_path / "shared.db"
    cli = [BUILT / "memcore", "--db", path, "--project", "shared", "--json"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    ranges = [("0", "60"), ("10", "70"), ("20", "80")]
    running = [subprocess.Popen([*writer, path, "write", *keys], **pipes) for writer, keys in zip(WRITERS, ranges)]
    assert [process.stdout.readline() for process in running] == ["ready\n"] * 3
    for process in running:
        process.stdin.close()

    adds = ([*cli, "add", f"Service {n} retries on port {8000 + n}", "--key", f"k{n}"] for n in range(50, 90))
    outcomes = [json.loads(output(add))["outcome"] for add in adds]
    for process in running:
        outcomes += process.stdout.read().split()
        assert process.wait() == 0
    assert (outcomes.count("created"), outcomes.count("duplicate")) == (90, 3 * 60 + 40 - 90)
    keys = [key for (key,) in sqlite3.connect(path).execute("select key from memories")]
    assert sorted(keys) == sorted(f"k{number}" for number in range(90))

    for query in ["port 8042", "哪个服务在 8017 端口重试"]:
        hits = json.loads(output([*cli, "search", query, "--no-touch"]))["hits"]
        assert hits
        for writer in WRITERS:
            ids, scores = zip(*(line.split() for line in output([*writer, path, "search", query]).splitlines()))
            assert list(ids) == [hit["fragment"]["id"] for hit in hits]
            assert [float(score) for score in scores] == pytest.approx([hit["score"] for hit in hits], abs=1e-3)
