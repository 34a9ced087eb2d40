"""The memory tool, called directly and by the SDK's tool runner."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor

import anthropic
import httpx2
import memcore
import pytest
from anthropic.lib.tools import ToolError
from memcore.anthropic import AsyncMemoryTool, MemoryTool

FILE = "/memories/notes.md"
PASSWORD = "x7Kp2mQv9w"


@pytest.fixture
def call(memory):
    tool = MemoryTool(memory)
    return lambda command, **arguments: tool.call({"command": command, **arguments})


def files(memory):
    return {fragment.key: fragment.content for fragment in memory.list()}


@pytest.mark.parametrize("is_async", [False, True])
def test_the_tool_runner_drives_every_command(memory, is_async):
    commands = [
        {"command": "view", "path": "/memories"},
        {"command": "create", "path": FILE, "file_text": f"I drive a bus\nDB_PASSWORD={PASSWORD}\n"},
        {"command": "str_replace", "path": FILE, "old_str": "bus", "new_str": "car"},
        {"command": "insert", "path": FILE, "insert_line": 0, "insert_text": "# Me\n"},
        {"command": "rename", "old_path": FILE, "new_path": "/memories/me.md"},
        {"command": "view", "path": "/memories/me.md"},
        {"command": "delete", "path": FILE},
    ]
    requests = []

    def claude(request):
        requests.append(json.loads(request.content))
        reply = {"stop_reason": "end_turn", "content": [{"type": "text", "text": "Done."}]}
        if commands:
            use = {"type": "tool_use", "id": f"call{len(requests)}", "name": "memory", "input": commands.pop(0)}
            reply = {"stop_reason": "tool_use", "content": [use]}
        return httpx2.Response(200, json={"role": "assistant", "usage": {}, **reply})

    transport = httpx2.MockTransport(claude)
    options = {"model": "scripted", "max_tokens": 100, "messages": [{"role": "user", "content": "Hello"}]}
    if is_async:
        client = anthropic.AsyncAnthropic(api_key="unused", http_client=httpx2.AsyncClient(transport=transport))
        asyncio.run(client.beta.messages.tool_runner(tools=[AsyncMemoryTool(memory)], **options).until_done())
    else:
        client = anthropic.Anthropic(api_key="unused", http_client=httpx2.Client(transport=transport))
        client.beta.messages.tool_runner(tools=[MemoryTool(memory)], **options).until_done()

    assert requests[0]["tools"] == [{"type": "memory_20250818", "name": "memory"}]
    results = [request["messages"][-1]["content"][0] for request in requests[1:]]
    assert [bool(result.get("is_error")) for result in results] == [False] * 6 + [True]
    assert ["masked" in result["content"] for result in results[1:5]] == [True, False, False, False]
    assert results[5]["content"].endswith("1\t# Me\n     2\tI drive a car\n     3\tDB_PASSWORD=[REDACTED:password]")
    assert memory.search("automobile", min_similarity=0.1)[0].fragment.key == "/memories/me.md"


def test_no_path_leaves_the_folder(call, memory):
    memory.add("not a file", key="/memoriesX/a")
    call("create", path=FILE, file_text="text")
    before = files(memory)
    outside = ["/memoriesX/a", "/memoriesX", "memories/a", "/", "", "/other/a", "/Memories/a", None, 5]
    inside = ["..", "../a", "a/../../b", "a/..", "./a", "%2e%2e/a", "%2E%2E%2Fa", "%252e%252e/a", "..\\a", "a\0", "a\n"]
    for path in outside + [f"/memories/{name}" for name in inside]:
        for command, arguments in [
            ("view", {"path": path}),
            ("create", {"path": path, "file_text": "text"}),
            ("str_replace", {"path": path, "old_str": "file", "new_str": "x"}),
            ("insert", {"path": path, "insert_line": 0, "insert_text": "x"}),
            ("delete", {"path": path}),
            ("rename", {"old_path": path, "new_path": "/memories/in"}),
            ("rename", {"old_path": FILE, "new_path": path}),
        ]:
            with pytest.raises(ToolError, match="path"):
                call(command, **arguments)
    assert files(memory) == before
    MemoryTool(memory).clear_all_memory()
    assert files(memory) == {"/memoriesX/a": "not a file"}


def test_a_refused_command_says_why_and_changes_nothing(call, memory):
    memory.set_config("filter_patterns", ["falcon"])
    call("create", path=FILE, file_text="aaa\nend\n")
    call("create", path="/memories/folder/a", file_text="text")
    before = files(memory)
    for reason, command, arguments in [
        ("already exists", "create", {"file_text": "other"}),
        ("as a folder", "create", {"path": "/memories/folder", "file_text": "x"}),
        ("as a folder", "create", {"path": "/memories/", "file_text": "x"}),
        ("is a file", "create", {"path": f"{FILE}/a/b", "file_text": "x"}),
        ("file_text is missing", "create", {"path": "/memories/new"}),
        ("all private", "create", {"path": "/memories/new", "file_text": "<private>x</private>"}),
        ("content", "create", {"path": "/memories/new", "file_text": "x " * 200_000}),
        ("more than once", "str_replace", {"old_str": "aa", "new_str": "b"}),
        ("not in the file", "str_replace", {"old_str": "b", "new_str": "c"}),
        ("filter_patterns", "str_replace", {"old_str": "end", "new_str": "falcon"}),
        ("from 0 to 2", "insert", {"insert_line": 3, "insert_text": "x"}),
        ("from 0 to 2", "insert", {"insert_line": -1, "insert_text": "x"}),
        ("not closed", "insert", {"insert_line": 1, "insert_text": "<PRIVATE>"}),
        ("not closed", "insert", {"insert_line": 1, "insert_text": '< private reason="x">'}),
        ("view_range", "view", {"view_range": [2, 1]}),
        ("view_range", "view", {"view_range": [0, 1]}),
        ("does not exist", "view", {"path": "/memories/fold"}),
        ("itself", "delete", {"path": "/memories//"}),
        ("itself", "rename", {"old_path": "/memories", "new_path": "/memories/a"}),
        ("itself", "rename", {"old_path": "/memories/folder", "new_path": "/memories/folder/b"}),
        ("already exists", "rename", {"old_path": FILE, "new_path": "/memories/folder/a"}),
        ("already exists", "rename", {"old_path": FILE, "new_path": FILE}),
    ]:
        with pytest.raises(ToolError, match=reason):
            call(command, **{"path": FILE, **arguments})
    assert files(memory) == before


def test_folders_are_listed_renamed_and_deleted_by_whole_names(call, memory):
    for name in ["a/one", "a/b/two", "a/b/c/three", "ab", "100% 笔记..md"]:
        call("create", path=f"/memories//{name}", file_text="same")
    assert call("view", path="/memories/").splitlines()[1:] == [
        "20\t/memories/",
        "4\t/memories/100% 笔记..md",
        "12\t/memories/a/",
        "8\t/memories/a/b/",
        "4\t/memories/a/one",
        "4\t/memories/ab",
    ]
    call("rename", old_path="/memories/a", new_path="/memories/z")
    call("delete", path="/memories/z/b")
    assert sorted(files(memory)) == ["/memories/100% 笔记..md", "/memories/ab", "/memories/z/one"]
    assert memory.count(status=["done", "archived"]) == 0


def test_blank_files_and_white_space_are_kept_exactly(call, memory):
    assert call("create", path=FILE, file_text="") == f"Created {FILE}."
    assert "is empty" in call("view", path=FILE)
    call("insert", path=FILE, insert_line=0, insert_text=" ")
    call("insert", path=FILE, insert_line=1, insert_text="a\fb\r\n")
    call("str_replace", path=FILE, old_str="b", new_str="b  ")
    assert files(memory) == {FILE: " \na\fb  \r\n"}
    assert call("view", path=FILE, view_range=[2, -1]).endswith(":\n     2\ta\fb  \r")
    call("str_replace", path=FILE, old_str=" \na\fb  \r\n")
    assert "is empty" in call("view", path=FILE)


def test_the_model_is_told_when_an_edit_is_masked(call, memory):
    call("create", path=FILE, file_text="DB_PASSWORD=${SECRET}\n")
    assert "masked" in call("str_replace", path=FILE, old_str="${SECRET}", new_str=PASSWORD)
    assert "masked" in call("insert", path=FILE, insert_line=1, insert_text="a <private>word</private>")
    assert "masked" not in call("insert", path=FILE, insert_line=0, insert_text="plain")
    assert PASSWORD not in "".join(revision.content for revision in memory.history(key=FILE))


def test_files_do_not_fade(call, memory):
    call("create", path=FILE, file_text="text")
    memory.sweep(now="20000d")
    assert files(memory) == {FILE: "text"}


def test_concurrent_edits_from_other_handles_are_all_kept(call, memory, location, embedder):
    call("create", path=FILE, file_text="")

    def write(agent):
        with memcore.open(location, project="app", embedder=embedder) as own:
            for n in range(6):
                MemoryTool(own).call({"command": "insert", "path": FILE, "insert_line": 0, "insert_text": agent * n})

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, "abcd"))
    assert sorted(files(memory)[FILE].splitlines()) == sorted(agent * n for agent in "abcd" for n in range(6))


def test_an_edit_during_a_rename_moves_with_the_file(call, memory, monkeypatch):
    call("create", path=FILE, file_text="first\n")
    add = memory.add

    def add_after_an_edit(*arguments, **options):
        call("insert", path=FILE, insert_line=1, insert_text="second")
        return add(*arguments, **options)

    monkeypatch.setattr(memory, "add", add_after_an_edit)
    call("rename", old_path=FILE, new_path="/memories/new.md")
    assert files(memory) == {"/memories/new.md": "first\nsecond\n"}
