"""Scratch servers on loopback, and stores in schemas of their own."""

import json
import os
import subprocess
import uuid
from pathlib import Path

import memcore
import pytest
from servers import Proxy, Server

PROGRAM = str(Path(os.environ["CARGO_TARGET_DIR"]) / "release" / "memcore")


@pytest.fixture(autouse=True)
def scratch_home(tmp_path, monkeypatch):
    """Only the prepared model is shared with the machine."""
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "memcore"
    monkeypatch.setenv("MEMCORE_CACHE", os.environ.get("MEMCORE_CACHE", str(cache)))
    claude = tmp_path / "bin" / "claude"
    claude.parent.mkdir()
    claude.write_text("#!/bin/sh\nexit 1\n")
    claude.chmod(0o755)
    monkeypatch.setenv("PATH", f"{claude.parent}:{os.environ['PATH']}")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / ".claude"))
    monkeypatch.setenv("MEMCORE_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def server():
    with Server() as started:
        yield started


@pytest.fixture
def schema():
    return f"s{uuid.uuid4().hex[:12]}"


@pytest.fixture
def url(server, schema):
    return server.url(schema=schema)


@pytest.fixture
def store(url):
    with memcore.open(url, project="shop", model="external:4") as opened:
        yield opened


@pytest.fixture
def proxy(server):
    with Proxy(server.port) as started:
        yield started


@pytest.fixture
def cli():
    def run(*arguments, stdin=None, status=0):
        done = subprocess.run([PROGRAM, *map(str, arguments)], input=stdin, text=True, capture_output=True, timeout=120)
        assert done.returncode == status, done.stderr
        done.json = lambda: json.loads(done.stdout)
        return done

    return run
