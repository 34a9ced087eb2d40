import json

import pytest
from simulated import AGENTS, NAMES, PROJECT, REPLY, Cursor, write

DECISION = "We decided to use pnpm for the storefront."
GROUPED = [{"hooks": [{"type": "command", "command": "notify-send done"}]}]
OTHER_SERVER = {"mcpServers": {"other": {"command": "other"}}}
# The user's own files, which `init` must merge into or leave alone.
ORIGINALS = {
    "claude-code": {".claude/settings.json": {"model": "opus", "hooks": {"Stop": GROUPED}}},
    "codex": {".codex/hooks.json": {"hooks": {"Stop": GROUPED}}, ".codex/config.toml": '# Mine\nmodel = "o9"\n'},
    "gemini": {".gemini/settings.json": {"hooks": {"AfterAgent": GROUPED}, **OTHER_SERVER}},
    "cursor": {
        ".cursor/hooks.json": {"version": 1, "hooks": {"stop": [{"command": "notify-send done"}]}},
        ".cursor/mcp.json": OTHER_SERVER,
    },
    "copilot": {".copilot/hooks/mine.json": {"version": 1, "hooks": {}}, ".copilot/mcp-config.json": OTHER_SERVER},
    "cline": {
        "Documents/Cline/Hooks/PostToolUse": "#!/bin/sh\nnotify-send done\n",
        ".cline/data/settings/cline_mcp_settings.json": OTHER_SERVER,
    },
    "opencode": {".config/opencode/plugins/mine.js": "export const Mine = async () => ({});\n"},
}


def files(machine):
    """The text of each file that is not the store's, git's or Claude Code's state, which is never deleted."""
    found = {str(path.relative_to(machine.home)): path for path in machine.home.rglob("*") if path.is_file()}
    ignored = ("home/", "bin/", "shop/.git/", ".claude/.claude.json")
    return {name: path.read_text() for name, path in found.items() if not name.startswith(ignored)}


def without_backups(found):
    return {name: text for name, text in found.items() if ".memcore-backup" not in name}


def write_originals(machine, client):
    for name, content in ORIGINALS[client].items():
        write(machine.home / name, content if isinstance(content, str) else json.dumps(content, indent=4) + "\n")


@pytest.mark.parametrize("client", NAMES)
def test_init_merges_with_the_users_settings_and_uninstall_restores_them(client, machine):
    write_originals(machine, client)
    before = files(machine)
    machine.run("init", client, "--dry-run")
    assert files(machine) == before
    assert client in {change["client"] for change in machine.json("init")["changes"]}
    after = without_backups(files(machine))
    for kept in ["notify-send done", '"other"', "# Mine", "const Mine"]:
        assert "".join(after.values()).count(kept) == "".join(before.values()).count(kept)
    assert [change for change in machine.json("init")["changes"] if change["outcome"] != "unchanged"] == []
    findings = machine.json("doctor", status=None)["findings"]
    assert {each["status"] for each in findings if each["check"] == client} == {"ok"}
    machine.run("uninstall")
    assert without_backups(files(machine)) == before


@pytest.mark.parametrize("scope", [[], ["--here"]], ids=["user", "project"])
@pytest.mark.parametrize("client", NAMES)
def test_uninstall_leaves_no_file_that_init_made(client, scope, machine):
    machine.run("init", client, *scope)
    assert any("hook" in text for name, text in files(machine).items() if name.startswith("shop/") == bool(scope))
    machine.run("uninstall", client, *scope)
    assert files(machine) == {}


@pytest.mark.parametrize("name", [".codex/hooks.json", ".gemini/settings.json", ".cursor/hooks.json"])
def test_uninstall_keeps_what_the_user_changed_after_init(name, machine):
    client = name.split("/")[0].lstrip(".")
    write_originals(machine, client)
    machine.run("init", client)
    path = machine.home / name
    path.write_text(json.dumps({**json.loads(path.read_text()), "theme": "dark"}))
    machine.run("uninstall", client)
    assert json.loads(path.read_text()) == {**ORIGINALS[client][name], "theme": "dark"}


@pytest.mark.parametrize(
    ("client", "name"),
    [
        ("cline", "Documents/Cline/Hooks/PreToolUse"),
        ("opencode", ".config/opencode/plugins/memcore.js"),
        ("cursor", ".cursor/hooks.json"),
    ],
)
def test_a_file_that_cannot_be_merged_is_reported_and_left_alone(client, name, machine):
    write(machine.home / name, "#!/bin/sh\necho mine\n")
    assert name in machine.run("init", client, "--json", status=1)
    machine.run("uninstall", client, status=None)
    assert files(machine) == {name: "#!/bin/sh\necho mine\n"}


@pytest.mark.parametrize(
    ("client", "variable", "name"),
    [
        ("gemini", "GEMINI_CLI_HOME", ".gemini/settings.json"),
        ("codex", "CODEX_HOME", "hooks.json"),
        ("copilot", "COPILOT_HOME", "hooks/memcore.json"),
        ("opencode", "XDG_CONFIG_HOME", "opencode/plugins/memcore.js"),
    ],
)
def test_init_follows_a_clients_variable(client, variable, name, machine):
    machine.environment[variable] = str(machine.home / "moved")
    machine.run("init", client)
    assert f"moved/{name}" in files(machine) and all(each.startswith("moved/") for each in files(machine))


def test_antigravity_is_not_taken_for_gemini(machine):
    write(machine.home / ".gemini/config/mcp_config.json", json.dumps(OTHER_SERVER))
    machine.run("init")
    assert set(json.loads(files(machine)[".gemini/config/mcp_config.json"])["mcpServers"]) == {"other", "memcore"}


def test_hermes_is_set_up_in_its_active_profile(machine):
    write(machine.home / ".hermes/active_profile", "work\n")
    changes = machine.json("init", "hermes", "--dry-run", status=None)["changes"]
    assert changes and all("/.hermes/profiles/work/" in change["file"] for change in changes)


@pytest.mark.parametrize("agent", AGENTS)
def test_a_transcript_is_stored_once_in_the_project_that_it_ran_in(agent, machine):
    conversation = agent(machine, hooked=False)
    conversation.converse(DECISION)

    def take_in(way):
        if way == "store":
            return machine.json("store", conversation.transcript, cwd=machine.home)
        return machine.json("init", agent.name, "--backfill", cwd=machine.home)["backfill"]

    report = take_in("backfill")
    assert (report["turns"], report["failed"], report["warnings"]) == (2, 0, [])
    assert take_in("store")["turns"] == 0
    conversation.say("Thanks")
    assert take_in("store")["turns"] == 2
    assert machine.turns() == {conversation.session: [DECISION, REPLY, "Thanks", REPLY]}
    [decision] = machine.json("list", "--type", "decision")
    assert (decision["content"], decision["project"]) == (DECISION, PROJECT)


@pytest.mark.parametrize("agent", AGENTS)
def test_hooks_go_on_from_where_a_backfill_stopped(agent, machine):
    conversation = agent(machine, hooked=False)
    conversation.say(DECISION)
    machine.run("init", agent.name, "--backfill")
    conversation.hooked = True
    conversation.converse("Thanks")
    assert machine.turns() == {conversation.session: [DECISION, REPLY, "Thanks", REPLY]}


def test_a_backfill_for_one_project_leaves_the_others(machine):
    here = Cursor(machine, "here", hooked=False)
    here.say(DECISION)
    shop, machine.repository = machine.repository, machine.home / "blog"
    machine.repository.mkdir()
    for agent in AGENTS:
        agent(machine, hooked=False).say("We decided to write the blog in Markdown.")
    machine.run("init", *NAMES, "--here", "--backfill", cwd=shop)
    assert [each["session"] for each in machine.json("sessions", "list", "--all-projects")] == ["here"]
