"""The provider as the real Hermes Agent finds, loads and drives it, in a scratch profile."""

import json
import subprocess
import sys
from contextlib import contextmanager

import memcore
import pytest

CONFIG = "# Mine.\nmodel: small\nmemory:\n    memory_enabled: true\n    provider: honcho # for now\n"


def run(*arguments):
    return subprocess.run(
        [sys.executable, "-m", "memcore", *arguments], capture_output=True, text=True, check=True
    ).stdout


@pytest.fixture
def home(tmp_path, monkeypatch):
    claude = tmp_path / "bin" / "claude"
    claude.parent.mkdir()
    claude.write_text("#!/bin/sh\nexit 1\n")
    claude.chmod(0o755)
    for name, folder in {
        "HOME": "",
        "CLAUDE_CONFIG_DIR": ".claude",
        "MEMCORE_HOME": "own",
        "HERMES_HOME": "work",
    }.items():
        monkeypatch.setenv(name, str(tmp_path / folder))
    monkeypatch.setenv("PATH", str(claude.parent), prepend=":")
    monkeypatch.setenv("MEMCORE_MODEL", "none")
    (tmp_path / "work").mkdir()
    (tmp_path / "work" / "config.yaml").write_text(CONFIG)
    run("init", "hermes")
    return tmp_path / "work"


@contextmanager
def conversation(home, session, **details):
    from agent.memory_manager import MemoryManager
    from plugins.memory import load_memory_provider

    manager = MemoryManager()
    manager.add_provider(load_memory_provider("memcore"))
    manager.initialize_all(session, **{"hermes_home": str(home), "platform": "telegram", "user_id": "1", **details})
    yield manager
    manager.shutdown_all()


def store_of(home):
    return memcore.open(home / "memcore" / "memories.db", project="hermes")


def test_init_chooses_the_provider_and_uninstall_gives_the_file_back(home):
    from plugins.memory import _get_active_memory_provider, discover_memory_providers

    run("init", "hermes")
    assert (home / "config.yaml").read_text() == CONFIG.replace("honcho", "memcore")
    assert _get_active_memory_provider() == "memcore"
    assert {name: is_available for name, _, is_available in discover_memory_providers()}["memcore"]
    run("uninstall", "hermes")
    assert (home / "config.yaml").read_text() == CONFIG
    assert not (home / "plugins" / "memcore" / "__init__.py").exists()


def test_a_user_is_remembered_in_their_profile_and_by_nobody_else(home):
    with conversation(home, "monday") as hermes:
        hermes.sync_all("Remember this: I take my coffee black", "Noted.")
        hermes.flush_pending(60)
        assert "coffee black" in hermes.on_pre_compress([])
    with conversation(home, "helper", agent_context="subagent") as hermes:
        hermes.sync_all("Remember this: I take my tea green", "Noted.")
        hermes.flush_pending(60)
    with conversation(home, "wednesday") as hermes:
        recalled = hermes.prefetch_all("Order me a drink")
        assert "coffee black" in recalled and "tea" not in recalled
        assert "coffee black" in hermes.handle_tool_call("memcore_ask", {"question": "coffee?"})
        [hit] = json.loads(hermes.handle_tool_call("memcore_search", {"query": "coffee"}))["hits"]
    for profile, user in [(home, "2"), (home.parent / "other", "1")]:
        with conversation(profile, "thursday", user_id=user) as hermes:
            answers = [hermes.handle_tool_call("memcore_ask", {"question": "coffee?"}), hermes.prefetch_all("coffee?")]
            assert "black" not in "".join(answers)
            assert "error" in json.loads(hermes.handle_tool_call("memcore_forget", {"id": hit["id"]}))
    with conversation(home, "friday") as hermes:
        assert json.loads(hermes.handle_tool_call("memcore_forget", {"id": hit["id"]})) == {"deleted": [hit["id"]]}


@pytest.mark.parametrize(
    ("mode", "injects", "has_tools"), [("hybrid", True, True), ("context", True, False), ("tools", False, True)]
)
def test_the_recall_modes(home, mode, injects, has_tools):
    with store_of(home) as store:
        store.set_config("recall.mode", mode)
        store.add("The office closes at six")
    with conversation(home, "monday") as hermes:
        assert ("closes at six" in hermes.prefetch_all("when the office closes")) == injects
        assert bool(hermes.get_all_tool_schemas()) == has_tools


def test_hermess_own_notes_are_mirrored(home):
    with conversation(home, "monday") as hermes:
        for text in ["Lives in Lyon", "Has a cat"]:
            hermes.on_memory_write("add", "user", text)
        hermes.on_memory_write("replace", "user", "Lives in Seoul", {"old_text": "Lyon"})
        hermes.on_memory_write("remove", "user", "", {"old_text": "cat"})
    with store_of(home) as store:
        assert [(each.peer, each.content) for each in store.list()] == [("telegram:1", "Lives in Seoul")]
