import os
import re
import uuid
import zlib

import memcore
import pytest

WIDTH = 64


def bag_of_words(texts):
    """An embedder for which a car is an automobile, and no other words are alike."""
    vectors = []
    for text in texts:
        vector = [0.01] * WIDTH
        for word in re.findall(r"\w+", text.lower().replace("automobile", "car")):
            vector[zlib.crc32(word.encode()) % WIDTH] += 1
        vectors.append(vector)
    return vectors


@pytest.fixture(autouse=True)
def scratch_environment(tmp_path, monkeypatch):
    """No test sees the user's settings or keys, and no SDK sends traces."""
    for name in list(os.environ):
        if name.startswith(("ANTHROPIC_", "OPENAI_", "LANGCHAIN_", "LANGSMITH_")):
            monkeypatch.delenv(name)
    claude = tmp_path / "bin" / "claude"
    claude.parent.mkdir()
    claude.write_text("#!/bin/sh\nexit 1\n")
    claude.chmod(0o755)
    monkeypatch.setenv("PATH", str(claude.parent), prepend=os.pathsep)
    for name in ["HOME", "CLAUDE_CONFIG_DIR", "MEMCORE_HOME"]:
        monkeypatch.setenv(name, str(tmp_path / name.lower()))
    for name in ["ANTHROPIC_BASE_URL", "OPENAI_BASE_URL"]:
        monkeypatch.setenv(name, "http://127.0.0.1:9")
    monkeypatch.setenv("OPENAI_AGENTS_DISABLE_TRACING", "1")


@pytest.fixture(params=["file", "server"])
def location(request, tmp_path):
    if request.param == "file":
        return tmp_path / "store.db"
    return f"{os.environ['MEMCORE_TEST_SERVER']}?schema=frameworks_{uuid.uuid4().hex}"


@pytest.fixture
def embedder():
    return bag_of_words


@pytest.fixture
def memory(location):
    with memcore.open(location, project="app", model=f"external:{WIDTH}", embedder=bag_of_words) as store:
        yield store
