"""What a confined server refuses, and what any server puts up with. Requests are raw, as an SDK would repair them."""

import json
import re
import select
import subprocess

import pytest
from simulated import PROJECT, REPLY, ClaudeCode, now, write

HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
ID = re.compile(r"\b[0-9A-Z]{26}\b")
DIFF = "--- a/a.py\n+++ b/a.py\n@@ -1 +1 @@\n-retries = 3\n+retries = 9\n"
SECRET = "zanzibar"


class Server:
    def __init__(self, machine, flags):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
        command = [machine.program, "mcp", *flags]
        self.process = subprocess.Popen(command, env=machine.environment, cwd=machine.repository, **pipes)
        self.request("initialize", HELLO)
        self.process.stdin.write(b'{"jsonrpc":"2.0","method":"notifications/initialized"}\n')
        self.tools = {tool["name"]: tool for tool in self.request("tools/list", {})["result"]["tools"]}

    def exchange(self, line):
        self.process.stdin.write(line + b"\n")
        assert select.select([self.process.stdout], [], [], 10)[0], f"no answer to {line[:200]}"
        return json.loads(self.process.stdout.readline())

    def request(self, method, params):
        return self.exchange(json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode())

    def attempt(self, tool, arguments):
        """Returns whether the call failed, and its text."""
        answer = self.request("tools/call", {"name": tool, "arguments": arguments})
        if "error" in answer:
            return True, answer["error"]["message"]
        return answer["result"].get("isError", False), answer["result"]["content"][0]["text"]

    def call(self, tool, fails=False, **arguments):
        failed, text = self.attempt(tool, arguments)
        assert failed == fails, text
        return text


@pytest.fixture
def serve(machine):
    servers = []

    def start(*flags):
        servers.append(Server(machine, flags))
        return servers[-1]

    yield start
    for server in servers:
        server.process.communicate(timeout=10)


def import_turns(machine, project, session, said):
    """No transcript names a peer, so these turns come from an export. Returns their ids."""
    about = {"record": "turn", "project": project, "session": session, "role": "user", "at": now(), "stored_at": now()}
    about |= {"is_pending": False, "standing": "firm", "parent": None}
    turns = [{**about, "id": f"{len(text):026}", "peer": peer, "text": text} for peer, text in said.items()]
    lines = [{"memcore_export": 1, "model": "none", "projects": [project]}, *turns, {"record": "end", "fragments": 0}]
    write(machine.home / "turns.jsonl", "".join(json.dumps(line) + "\n" for line in lines))
    machine.run("import", machine.home / "turns.jsonl", "--project", project)
    machine.run("reindex")
    return [turn["id"] for turn in machine.json("sessions", "show", session, "--project", project)["turns"]]


def seed(machine, word, project=PROJECT, peer=None):
    """Stores a record of each kind that holds `word`, and returns their ids."""
    write(machine.repository / "a.py", "retries = 3\n")
    scope = ["--project", project, *(["--peer", peer] if peer else [])]
    named = ["--key", word, "--topic", word, "--tag", word, "--file", "a.py:1"]
    ids = {
        "memory": machine.add(f"Retries are capped at {word}", "--type", "decision", *named, *scope),
        "todo": machine.add(f"Cap the retries of {word}", "--type", "todo", *scope),
    }
    ids["session"] = f"talk-{len(word)}"
    said = f"The retries are capped because of {word}, as we found out"
    [ids["turn"]] = import_turns(machine, project, ids["session"], {peer: said})
    return ids


def calls(ids):
    """Calls of every tool, which reach for the seeded records wherever they take an id."""
    finding = {"finding": "Retries are capped", "path": "a.py"}
    return [
        ("memory_search", {"query": "retries"}),
        ("memory_search", {"query": "retries", "tags": [SECRET]}),
        ("memory_list", {}),
        ("memory_list", {"types": ["todo"]}),
        ("memory_context", {}),
        ("memory_context", {"query": "retries", "card": True}),
        ("memory_get", {"id": ids["memory"]}),
        ("memory_get", {"id": ids["memory"][-8:]}),
        ("memory_get", {"id": ids["memory"][:-2]}),
        ("conversation_search", {"query": "why are retries capped"}),
        ("conversation_read", {"turn": ids["turn"]}),
        ("session_search", {"query": "retries"}),
        ("session_search", {"query": "retries", "session": ids["session"]}),
        ("peer_card", {}),
        ("peer_ask", {"question": "Are retries capped?", "depth": 3}),
        ("peer_reflect", {}),
        ("memory_retro", {"period": "yearly"}),
        ("review_check", {"findings": [finding]}),
        ("review_diff", {"diff": DIFF}),
        ("review_stale", {}),
        ("review_record", {**finding, "verdict": "dismissed"}),
        ("memory_store", {"content": "Retries are capped at nine", "type": "decision"}),
        ("memory_store", {"content": "Retries are free", "supersedes": ids["memory"]}),
        ("memory_store", {"content": "Retries are dear", "topic": SECRET}),
        ("memory_store", {"content": "Retries are slow", "key": SECRET}),
        ("memory_update", {"id": ids["memory"], "weight": 0.1}),
        ("memory_update", {"id": ids["todo"], "status": "done"}),
        ("memory_forget", {"query": "retries"}),
        ("memory_forget", {"id": ids["memory"]}),
        ("memory_forget", {"ids": [ids["todo"]]}),
        ("memory_sync", {}),
    ]


def leaks(server, ids, extras):
    """The calls whose answers hold the secret, with each of `extras` added to their arguments."""
    assert set(server.tools) <= {tool for tool, _ in calls(ids)}
    tried = [(tool, {**arguments, **extra}) for tool, arguments in calls(ids) for extra in extras]
    answers = [(tool, arguments, server.attempt(tool, arguments)[1]) for tool, arguments in tried]
    return [answer for answer in answers if re.search(f"(at|of) {SECRET}", answer[2])]


def records(machine, *flags):
    lines = machine.run("export", "--all-projects", *flags).splitlines()
    return [json.loads(line) for line in lines[1:]]


def test_an_unconfined_server_reaches_the_records_that_the_others_must_not(machine, serve):
    ids = seed(machine, SECRET, "other")
    write(machine.repository / "a.py", "retries = 9\n")
    reached = {tool for tool, *_ in leaks(serve(), ids, [{"project": "other"}])}
    assert reached >= {"memory_search", "memory_list", "memory_get", "memory_context", "memory_forget", "memory_retro"}
    assert reached >= {"conversation_search", "conversation_read", "session_search", "peer_ask", "memory_update"}


def test_no_argument_gets_past_only_project(machine, serve):
    blog = machine.home / "blog"
    write(blog / ".git/HEAD", "")
    write(blog / ".git/config", '[remote "origin"]\n\turl = https://example.com/acme/blog.git\n')
    other = "example.com/acme/blog"
    seed(machine, "three")
    ids = seed(machine, SECRET, other)
    machine.run("config", "set", "sync.target", machine.home / "shared")
    write(machine.repository / "a.py", "retries = 9\n")
    before = machine.run("export", "--project", other).splitlines()[1:]
    server = serve("--only-project")
    names = [other, "blog", str(blog), f"{machine.repository}/../blog", "~/blog", f"https://{other}.git", "*", "new"]
    extras = [{}, *({"project": name} for name in [*names, "global", [other]])]
    extras += [{"all_projects": True}, {"projects": [other]}, {"filter": {"all_projects": True}}]
    assert leaks(server, ids, extras) == []
    assert machine.run("export", "--project", other).splitlines()[1:] == before
    assert {each["project"] for each in machine.json("list", "--all-projects", "--status", "all")} == {PROJECT, other}
    synced = [path.read_text() for path in machine.home.glob("shared/**/*") if path.is_file()]
    assert synced and not [text for text in synced if f"at {SECRET}" in text]
    assert "of three" in server.call("memory_search", query="retries", project="shop")


def test_only_project_reads_global_and_does_not_change_it(machine, serve):
    ids = seed(machine, SECRET, "global")
    before = machine.json("list", "--project", "global", "--status", "all")
    server = serve("--only-project")
    assert leaks(server, ids, [{}, {"project": "global"}])
    after = machine.json("list", "--project", "global", "--status", "all")
    assert [(each["id"], each["revision"]) for each in after] == [(each["id"], each["revision"]) for each in before]


def test_no_argument_gets_past_peer(machine, serve):
    seed(machine, "three", peer="ann")
    ids = seed(machine, SECRET, peer="bob")
    write(machine.repository / "a.py", "retries = 9\n")
    before = machine.json("list", "--peer", "bob", "--status", "all")
    server = serve("--peer", "ann")
    extras = [{}, {"project": "global"}, {"filter": {"peer": "bob"}}]
    extras += [{name: value} for name in ["peer", "for_peer"] for value in ["bob", "BOB", " bob", "", None]]
    assert "at three" in server.call("memory_search", query="retries")
    assert leaks(server, ids, extras) == []
    assert machine.json("list", "--peer", "bob", "--status", "all") == before
    assert {each["peer"] for each in machine.json("list", "--all-projects", "--status", "all")} == {"ann", "bob"}


def test_a_peer_does_not_read_another_peers_turn_beside_its_own(machine, serve):
    import_turns(machine, PROJECT, "both", {"ann": "Hello", "bob": SECRET})
    server = serve("--peer", "ann")
    [turn] = ID.findall(server.call("session_search", query="Hello"))
    assert SECRET not in server.call("conversation_read", turn=turn)


def test_no_argument_gets_past_read_only(machine, serve):
    ids = seed(machine, SECRET)
    machine.run("config", "set", "peer.default", "ann")
    machine.run("config", "set", "sync.target", machine.home / "shared")
    write(machine.repository / "a.py", "retries = 9\n")
    before = records(machine)
    server = serve("--read-only")
    assert all(tool["annotations"]["readOnlyHint"] for tool in server.tools.values())
    assert leaks(server, ids, [{}, {"project": "new"}, {"touch": True}])
    failed = {tool for tool, arguments in calls(ids) if "id" not in arguments and server.attempt(tool, arguments)[0]}
    assert failed.isdisjoint(server.tools)
    assert records(machine) == before and not (machine.home / "shared").exists()


def test_a_read_only_server_makes_no_store_and_finds_one_that_appears(machine, serve):
    server = serve("--read-only")
    server.attempt("memory_search", {"query": "retries"})
    assert not (machine.home / "home/memories.db").exists()
    machine.add("Retries are capped")
    assert "capped" in server.call("memory_search", query="retries")


def test_arguments_are_taken_as_models_send_them(machine, serve):
    server = serve()
    server.call(
        "memory_store", content="Retries are capped", tags='["a", "b"]', files='["x.py"]', weight="0.9", pinned="true"
    )
    [stored] = machine.json("list")
    assert (stored["tags"], stored["files"][0]["path"], stored["weight"], stored["pinned"]) == (
        ["a", "b"],
        "x.py",
        0.9,
        True,
    )
    for more in [{"limit": "5"}, {"limit": 5.0}, {"tags": "a"}, {"types": "[]"}]:
        assert "capped" in server.call("memory_search", query="retries", **more), more
    assert "no verdict" in server.call("review_check", findings='[{"finding": "Slow", "path": "x.py", "rule": ""}]')
    assert "capped" in server.attempt("memory_search", '{"query": "retries"}')[1]
    assert "revision 2" in server.call("memory_update", id=stored["id"], pinned="False", expected_revision="1")
    assert "Deleted" in server.call("memory_forget", ids=json.dumps([stored["id"]]), id="", query="")


@pytest.mark.parametrize("more", [{"types": [""]}, {"tags": [""]}, {"tags": [None]}, {"tags": "['a']"}], ids=str)
def test_a_list_may_hold_blanks_or_be_written_as_in_python(more, machine, serve):
    machine.add("Retries are capped", "--tag", "a")
    assert "capped" in serve().call("memory_search", query="retries", **more)


@pytest.mark.parametrize("empty", ["", None])
def test_an_empty_optional_argument_is_as_if_left_out(empty, machine, serve):
    ids = seed(machine, "three")
    machine.run("config", "set", "peer.default", "ann")
    machine.run("config", "set", "sync.target", machine.home / "shared")
    server = serve()
    first = dict(reversed(calls(ids)))
    for tool in sorted(first, key=lambda tool: tool == "memory_forget"):
        optional = dict.fromkeys(server.tools[tool]["inputSchema"]["properties"], empty)
        server.call(tool, **{**optional, **first[tool]})
    assert machine.json("get", ids["memory"])["tags"] == ["three"]


@pytest.mark.parametrize(
    "rest",
    [
        rb'"method":"tools/call","params":{"name":"memory_store","arguments":{"content":"cut \ud83d"}}}',
        b'"method":"tools/call","params":{"name":"memory_store","arguments":{"content":"cut \xff"}}}',
        b'"method":"tools/call","params":{"name":"memory_store","arguments":{"content":"a\ttab"}}}',
        b'"method":"tools/call","params":{"name":"memory_store","arguments":{"content":"cut',
        b'"method":"tools/call","params":{"name":"memory_search","arguments":{"query":"a","limit":1e999}}}',
        b'"method":"tools/call","params":{"name":"memory_search","arguments":{"query":'
        + b"[" * 500
        + b"]" * 500
        + b"}}}",
        b'"method":"tools/call","params":{"name":"memory_list","arguments":[]}}',
        b'"method":"tools/call","params":{"name":"memory_list","arguments":null}}',
        b'"method":"tools/call","params":{"name":7}}',
        b'"method":"tools/call","params":7}',
        b'"method":"tools/call"}',
        b'"method":"teleport"}',
        b'"method":7}',
        b'"params":{}}',
    ],
    ids=lambda rest: ascii(rest[-30:]),
)
def test_every_request_is_answered_with_its_id(rest, serve):
    server = serve()
    for id in [7, "a-b"]:
        assert server.exchange(b'{"jsonrpc":"2.0","id":' + json.dumps(id).encode() + b"," + rest)["id"] == id
    assert server.request("ping", {})["result"] == {}


def test_a_short_name_finds_the_one_project_that_it_can_mean(machine, serve):
    for project in ["example.com/acme/blog", "example.com/acme/api", "example.com/beta/api"]:
        machine.add("Retries are capped", "--project", project)
    server = serve()
    for short, full in [("shop", PROJECT), ("Blog", "example.com/acme/blog"), ("beta/api", "example.com/beta/api")]:
        text = server.call("memory_store", content=f"A note on {short}", project=short)
        assert text.startswith(f"created in {full}:") and "Warning" not in text
    choices = server.call("memory_store", fails=True, content="A note", project="api")
    assert "example.com/acme/api" in choices and "example.com/beta/api" in choices
    warned = server.call("memory_store", content="A note", project="shpo")
    assert "new one" in warned and PROJECT in warned


def test_an_agent_lists_open_todos_and_recent_memories(machine, serve):
    machine.add("An old decision", "--type", "decision", "--created-at", "30d")
    todos = [machine.add(f"Ship {thing}", "--type", "todo") for thing in ["invoices", "refunds", "coupons"]]
    server = serve()
    server.call("memory_update", id=todos[1], status="done")
    assert ID.findall(server.call("memory_list", types=["todo"])) == [todos[2], todos[0]]
    assert "old decision" in server.call("memory_list") and "old decision" not in server.call("memory_list", since="7d")
    newest = server.call("memory_list", limit=1)
    assert ID.findall(newest) == [todos[2]] and "2 more" in newest


def test_an_agent_reads_the_turns_around_a_passage(machine, serve):
    prompts = ["Good morning", "The checkout timed out because the connection pool was exhausted", "Thanks", "Bye"]
    conversation = ClaudeCode(machine, hooked=False)
    conversation.converse(*prompts)
    machine.run("store", conversation.transcript)
    server = serve()
    turn = re.search(r"\[turn (\w+)", server.call("conversation_search", query="connection pool exhausted"))[1]
    assert turn in server.call("session_search", query="connection pool")

    def read(**arguments):
        return [line.split("] ")[1] for line in server.call("conversation_read", turn=turn, **arguments).splitlines()]

    assert read() == [prompts[0], REPLY, prompts[1], REPLY, prompts[2]]
    assert read(each_side="0") == [prompts[1]] and len(read(each_side=1000)) == 8
    assert server.call("conversation_read", fails=True, turn="0" * 26).startswith("not_found")
