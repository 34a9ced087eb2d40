"""The Claude Code plugin: its files, and its hooks run as Claude Code runs them."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PLUGIN = ROOT / "plugin"
HOOKS = json.loads((PLUGIN / "hooks/hooks.json").read_text())["hooks"]
DECISION = "We decided to use pnpm for the storefront, because its installs are faster."


def read(path):
    return json.loads(path.read_text())


@pytest.fixture
def programs(environment, tmp_path):
    """The one folder on PATH that can hold memcore."""
    environment.update(PATH=f"{tmp_path / 'bin'}{os.pathsep}{os.defpath}", MEMCORE_MODEL="none")
    return tmp_path / "bin"


@pytest.fixture
def memcore(program, programs, environment, repository):
    (programs / "memcore").symlink_to(program)

    def run(*args):
        return subprocess.check_output(["memcore", *args], env=environment, cwd=repository, text=True, timeout=60)

    return run


@pytest.fixture
def hook(programs, environment, repository):
    def run(event, **fields):
        payload = {"hook_event_name": event, "session_id": "s1", "cwd": str(repository), **fields}
        return subprocess.check_output(
            HOOKS[event][0]["hooks"][0]["command"],
            shell=True,
            input=json.dumps(payload),
            env={**environment, "CLAUDE_PLUGIN_ROOT": str(PLUGIN)},
            cwd=repository,
            text=True,
            timeout=60,
        )

    return run


@pytest.fixture
def tools(memcore, environment, repository):
    server = read(PLUGIN / ".mcp.json")["mcpServers"]["memcore"]
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/list"},
    ]

    def names():
        command = [server["command"], *server["args"]]
        pipe = subprocess.PIPE
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, env=environment, cwd=repository, text=True) as child:
            for message in messages:
                print(json.dumps({"jsonrpc": "2.0", **message}), file=child.stdin, flush=True)
                if "id" in message:
                    reply = json.loads(child.stdout.readline())
        return {tool["name"] for tool in reply["result"]["tools"]}

    return names


def test_the_marketplace_lists_the_plugin_at_the_programs_version(memcore):
    (entry,) = read(ROOT / ".claude-plugin/marketplace.json")["plugins"]
    manifest = read(ROOT / entry["source"] / ".claude-plugin/plugin.json")
    assert manifest["name"] == entry["name"]
    assert manifest["version"] in memcore("--version").split()


def test_the_hooks_have_the_events_and_limits_that_init_registers(memcore, tmp_path):
    def limits(hooks):
        return {event: {**group["hooks"][0], "command": None} for event, (group,) in hooks.items()}

    memcore("init", "claude-code")
    assert limits(HOOKS) == limits(read(tmp_path / ".claude/settings.json")["hooks"])


@pytest.mark.parametrize("name", ["remember", "recall", "forget"])
def test_a_command_names_only_tools_that_the_server_has(name, tools):
    text = (PLUGIN / "commands" / f"{name}.md").read_text()
    assert text.startswith("---\ndescription: ") and "$ARGUMENTS" in text
    named = set(re.findall(r"`([a-z]+_[a-z]+)`", text))
    assert named and named <= tools()


def test_the_hooks_capture_and_inject(memcore, hook, tmp_path):
    transcript = tmp_path / "s1.jsonl"
    line = {"type": "user", "uuid": "u1", "sessionId": "s1", "message": {"role": "user", "content": DECISION}}
    transcript.write_text(json.dumps(line) + "\n")
    hook("Stop", transcript_path=str(transcript), last_assistant_message="Noted.")
    reply = json.loads(hook("SessionStart", session_id="s2", source="startup"))
    assert "pnpm" in reply["hookSpecificOutput"]["additionalContext"]


def test_the_plugin_stands_back_after_init(memcore, hook, tools, tmp_path):
    memcore("add", DECISION, "--type", "decision")
    memcore("init", "claude-code")
    # The stand-in for `claude` registers no server.
    servers = {"mcpServers": {"memcore": {"command": "memcore", "args": ["mcp"]}}}
    (tmp_path / ".claude/.claude.json").write_text(json.dumps(servers))
    assert hook("SessionStart", source="startup") == ""
    assert tools() == set()


def test_a_missing_program_is_mentioned_once(hook):
    assert "cargo install" in json.loads(hook("SessionStart", source="startup"))["systemMessage"]
    for source in ["resume", "clear", "compact"]:
        assert hook("SessionStart", source=source) == ""
    for event in HOOKS.keys() - {"SessionStart"}:
        assert hook(event, prompt='{"source": "startup"}') == ""


def test_a_failing_program_does_not_block_the_prompt(hook, programs):
    (programs / "memcore").write_text("#!/bin/sh\nexit 2\n")
    (programs / "memcore").chmod(0o755)
    assert hook("UserPromptSubmit", prompt="Hello") == ""
