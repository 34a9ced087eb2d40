import asyncio
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from mcp import Client, MCPError, StdioServerParameters

TOOLS = {f"memory_{verb}" for verb in ["store", "search", "list", "get", "update", "forget", "context"]}
TOOLS |= {"session_search", "conversation_search", "conversation_read"}
TOOLS |= {f"review_{verb}" for verb in ["record", "check", "diff", "stale"]}
TOOLS |= {"peer_card", "peer_ask", "peer_reflect", "memory_retro", "memory_sync"}
CITED = re.compile(r"\[([0-9A-Z]{26}), \w+, \d{4}-\d\d-\d\d")


def talk(server, conversation, mode="auto"):
    async def run():
        async with Client(StdioServerParameters(**server), mode=mode) as client:

            async def call(tool, fails=False, **arguments):
                result = await client.call_tool(tool, arguments)
                assert bool(result.is_error) == fails, result
                return result.content[0].text

            await conversation(client, call)

    asyncio.run(run())


@pytest.mark.parametrize("mode", ["legacy", "2026-07-28"])
def test_every_tool_works_in_both_eras_of_the_protocol(mode, program, environment, repository):
    async def conversation(client, call):
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert set(tools) == TOOLS and all("project" in tool.input_schema["properties"] for tool in tools.values())
        assert {name for name, tool in tools.items() if tool.annotations.destructive_hint} == {
            "memory_forget",
            "memory_sync",
        }

        old = CITED.search(await call("memory_store", content="The request timeout is 30 s", type="decision"))[1]
        new, duplicate = CITED.findall(
            await call("memory_store", content="The request timeout is 60 s", type="decision")
        )
        assert duplicate == old
        await call("memory_store", content="The request timeout is 60 s", type="decision", supersedes=old)
        assert CITED.findall(await call("memory_search", query="请求多久超时")) == [new]
        assert "revision 2" in await call("memory_update", id=new, content="The request timeout is 90 s")
        assert "90 s" in await call("memory_get", id=new)

        await call("memory_store", content="The user prefers terse answers", project="global")
        assert len(CITED.findall(await call("memory_context"))) == 2
        assert "90 s" not in await call("memory_context", project="another")
        await call("memory_get", id=new, project="another", fails=True)

        assert new in await call("memory_forget", query="request timeout") and new in await call("memory_context")
        await call("memory_forget", id=new)
        assert "No memory" in await call("memory_search", query="request timeout")

        for tool, arguments in [
            ("memory_store", {}),
            ("memory_search", {"query": []}),
            ("memory_forget", {"qery": ""}),
        ]:
            assert (await call(tool, fails=True, **arguments)).startswith("invalid_input: ")
        with pytest.raises(MCPError) as unknown:
            await client.call_tool("memory_teleport", {})
        assert unknown.value.code == -32602

    talk({"command": program, "args": ["mcp"], "env": environment, "cwd": repository}, conversation, mode)


@pytest.mark.parametrize("package", ["native", "python", "node"])
def test_what_claude_code_heard_is_known_in_cline(package, program, environment, repository, tmp_path):
    launchers = {
        "native": [program],
        "python": [Path(sys.executable).with_name("memcore")],
        "node": ["node", Path(__file__).parents[2] / "bindings-node" / "dist" / "cli.js"],
    }
    for _ in range(2):
        subprocess.run([*launchers[package], "init", "claude-code", "cline"], env=environment, check=True)
    said = {"type": "user", "message": {"content": "no foreign keys, we will shard later"}}
    (tmp_path / "monday.jsonl").write_text(json.dumps(said) + "\n")
    stop = {"hook_event_name": "Stop", "session_id": "monday", "cwd": str(repository)}
    [[hook]] = [each["hooks"] for each in json.loads((tmp_path / ".claude/settings.json").read_text())["hooks"]["Stop"]]
    event = json.dumps({**stop, "transcript_path": str(tmp_path / "monday.jsonl")})
    subprocess.run(hook["command"], shell=True, input=event, text=True, env={**environment, "PATH": ""}, check=True)

    async def conversation(client, call):
        assert "absolute path" in await call("memory_search", query="constraints", fails=True)
        question = "should the orders table have a foreign key constraint?"
        assert "we will shard later" in await call("memory_search", query=question, project=str(repository))
        assert "session monday" in await call("session_search", query="SHARD later", project=str(repository))

    settings = json.loads((tmp_path / ".cline/data/settings/cline_mcp_settings.json").read_text())
    server = settings["mcpServers"]["memcore"]
    talk({**server, "env": {"HOME": str(tmp_path), "PATH": "", **server["env"]}, "cwd": "/"}, conversation)


def test_the_review_tools(program, environment, repository):
    async def conversation(client, call):
        (repository / "a.py").write_text("retries = 3\n")
        await call("memory_store", content="Retries are capped", files=["a.py:1"])
        finding = {"finding": "Magic number", "path": "a.py"}
        await call("review_record", verdict="dismissed", reason="it is named", **finding)
        assert "1. dismissed before" in await call("review_check", findings=[finding])
        (repository / "a.py").write_text("retries = 9\n")
        diff = "--- a/a.py\n+++ b/a.py\n@@ -1 +1 @@\n-retries = 3\n+retries = 9\n"
        assert len(re.findall("Retries are capped|it is named", await call("review_diff", diff=diff))) == 2
        assert "its code has changed" in await call("review_stale")

    talk({"command": program, "args": ["mcp"], "env": environment, "cwd": repository}, conversation)


def test_the_peer_tools(program, environment, repository):
    async def conversation(client, call):
        await call("memory_store", content="Prefers small commits", peer="lead", type="decision")
        assert "small commits" in await call("peer_card", peer="lead")
        assert "small commits" not in await call("memory_context", for_peer="guest", card=True)
        assert "small commits" in await call("peer_ask", question="small commits?", peer="lead")
        assert await call("peer_ask", question="small commits?", peer="guest") == "Not known."
        assert "reflection is off" in await call("peer_reflect", peer="lead")
        assert "### Decided" in await call("memory_retro", period="yearly")
        assert "unknown field `target`" in await call("memory_sync", fails=True, target=str(repository))
        subprocess.run([program, "config", "set", "sync.target", repository / "shared"], env=environment, check=True)
        assert "Pushed 2 files" in await call("memory_sync")

    talk({"command": program, "args": ["mcp"], "env": environment, "cwd": repository}, conversation)


def test_injection_only_offers_no_recall_tools(program, environment, repository):
    subprocess.run([program, "config", "set", "recall.mode", "context"], env=environment, check=True)

    async def conversation(client, call):
        names = {tool.name for tool in (await client.list_tools()).tools}
        assert TOOLS - names == {
            "memory_search",
            "memory_list",
            "memory_context",
            "conversation_search",
            "conversation_read",
            "session_search",
            "review_diff",
            "review_stale",
            "peer_card",
            "peer_ask",
            "memory_retro",
        }

    talk({"command": program, "args": ["mcp"], "env": environment, "cwd": repository}, conversation)


@pytest.mark.parametrize("sdk", ["1", "2"])
def test_the_typescript_clients(sdk, program, environment):
    script = Path(__file__).with_name("mcp-client.mjs")
    printed = subprocess.check_output(["node", script, sdk, program], env=environment, cwd="/", timeout=120)
    result = json.loads(printed)
    assert set(result["tools"]) == TOOLS and "global" in result["instructions"] and len(result["instructions"]) < 2000
    assert result["stored"].startswith("created in desktop") and "Typst" in result["found"]


def test_it_answers_what_it_was_sent_and_exits_when_stdin_closes(program, environment, repository):
    hello = {"protocolVersion": "2024-11-05", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    store = {"name": "memory_store", "arguments": {"content": "sent just before the end"}}
    requests = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": store},
    ]
    for sent, ids in [([], []), (requests, [1, 2])]:
        lines = "".join(json.dumps({"jsonrpc": "2.0", **request}) + "\n" for request in sent)
        options = {"env": environment, "cwd": repository, "text": True, "timeout": 120}
        printed = subprocess.check_output([program, "mcp"], input=lines, **options)
        assert [json.loads(line)["id"] for line in printed.splitlines()] == ids
