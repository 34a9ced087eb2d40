"""Real MCP clients and a real terminal, each with a scratch home."""

import os
from pathlib import Path

import pytest
from simulated import Machine


@pytest.fixture
def program():
    return str(Path(os.environ["CARGO_TARGET_DIR"]) / "release" / "memcore")


@pytest.fixture
def environment(tmp_path):
    """Only the prepared model is shared with the machine."""
    claude = tmp_path / "bin" / "claude"
    claude.parent.mkdir()
    claude.write_text("#!/bin/sh\nexit 1\n")
    claude.chmod(0o755)
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "memcore"
    return {
        "HOME": str(tmp_path),
        "CLAUDE_CONFIG_DIR": str(tmp_path / ".claude"),
        "MEMCORE_HOME": str(tmp_path / "home"),
        "MEMCORE_CACHE": os.environ.get("MEMCORE_CACHE", str(cache)),
        "MEMCORE_OFFLINE": "1",
        "LANG": "C.UTF-8",
        "PATH": f"{claude.parent}:{os.environ['PATH']}",
    }


@pytest.fixture
def repository(tmp_path):
    (tmp_path / "shop" / ".git").mkdir(parents=True)
    (tmp_path / "shop" / ".git" / "HEAD").touch()
    return tmp_path / "shop"


@pytest.fixture
def machine(program, environment, repository):
    return Machine(program, environment, repository)
