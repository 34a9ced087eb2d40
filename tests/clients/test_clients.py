"""What a person settles in one real client reaches the model in every other. Run with scripts/test-clients."""

import itertools
import json
import os
import time

import pytest
from endpoint import REPLY, Endpoint
from machine import CLIENTS, Machine

PROJECT = "example.com/acme/shop"
DECISIONS = {
    "codex": "We decided to use pnpm for the storefront, because its installs are faster.",
    "gemini": "We decided to use ULIDs for order numbers, because they sort by time.",
    "opencode": "We decided to use Valkey for the basket cache, because of its licence.",
    "copilot": "We decided to use Playwright for checkout tests, because it covers Safari.",
    "cline": "We decided to use Terraform for the warehouse servers, because operations know it.",
}
QUESTION = "What should I know before I begin?"
HISTORIES = {
    "codex": ".codex/sessions",
    "gemini": ".gemini/tmp",
    "opencode": ".local/share/opencode/opencode.db",
    "copilot": ".copilot/session-state",
    "cline": ".cline/data/sessions",
}


def set_up(home, clients):
    machine = Machine(home, Endpoint())
    machine.run(os.environ["MEMCORE_TEST_CLI"], "init", *clients)
    if "codex" in clients:
        machine.trust_codex_hooks()
    return machine


def conversations(machine, **variables):
    """The project's conversations, each a list of (role, text). `opencode run` puts a prompt in quotes."""
    sessions = machine.memcore("sessions", "list", **variables)
    shown = [machine.memcore("sessions", "show", session["session"], **variables) for session in sessions]
    return sorted([(turn["role"], turn["text"].strip('"')) for turn in one["turns"]] for one in shown)


def exchange(prompt):
    return [("user", prompt), ("assistant", REPLY)]


def wait_for_capture(machine, count):
    """Some clients exit without waiting for their last hook."""
    deadline = time.monotonic() + 5
    while sum(map(len, conversations(machine))) < 2 * count and time.monotonic() < deadline:
        time.sleep(0.2)


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    """Each client has been told its decision, and then asked the question in a new conversation."""
    machine = set_up(tmp_path_factory.mktemp("home"), CLIENTS)
    for client in CLIENTS:
        machine.say(client, DECISIONS[client])
    wait_for_capture(machine, len(CLIENTS))
    machine.asked = {client: machine.say(client, QUESTION) for client in CLIENTS}
    wait_for_capture(machine, 2 * len(CLIENTS))
    machine.captured = conversations(machine)
    return machine


@pytest.mark.parametrize("client", CLIENTS)
def test_the_hooks_capture_the_words_that_were_said_and_nothing_else(machine, client):
    assert [turns for turns in machine.captured if DECISIONS[client] in turns[0][1]] == [exchange(DECISIONS[client])]


@pytest.mark.parametrize(("source", "target"), list(itertools.permutations(CLIENTS, 2)))
def test_a_decision_in_one_client_is_sent_once_by_another(machine, source, target):
    assert machine.asked[target].count(DECISIONS[source]) == 1


@pytest.mark.parametrize("client", CLIENTS)
def test_the_model_is_offered_the_tools(machine, client):
    assert "memory_search" in json.dumps(json.loads(machine.asked[client])["tools"])


@pytest.mark.parametrize("client", CLIENTS)
def test_storing_the_history_adds_no_second_copy(machine, client):
    before = conversations(machine)
    report = machine.memcore("store", str(machine.home / HISTORIES[client]))
    assert report["files"] and (report["turns"], report["failed"]) == (0, 0)
    assert conversations(machine) == before


@pytest.mark.parametrize("client", CLIENTS)
def test_a_new_store_reads_the_history_into_its_project(machine, client, tmp_path):
    store = {"MEMCORE_HOME": str(tmp_path)}
    machine.memcore("store", str(machine.home / HISTORIES[client]), cwd=tmp_path, **store)
    assert [project["name"] for project in machine.memcore("project", "list", **store)] == [PROJECT]
    assert conversations(machine, **store) == sorted([exchange(DECISIONS[client]), exchange(QUESTION)])


def test_opencode_keeps_its_memories_when_a_conversation_is_resumed(tmp_path):
    machine = set_up(tmp_path, ["opencode"])
    machine.memcore("add", DECISIONS["codex"], "--type", "decision")
    assert machine.say("opencode", QUESTION).count(DECISIONS["codex"]) == 1
    assert machine.say("opencode", "Please go on.", "--continue").count(DECISIONS["codex"]) == 1


def test_opencode_does_not_take_a_subagents_task_for_the_users_words(tmp_path):
    machine = set_up(tmp_path, ["opencode"])
    task = {"description": "Look around", "prompt": DECISIONS["codex"], "subagent_type": "general"}
    machine.endpoint.tool_calls.append(("task", task))
    assert "task_result" in machine.say("opencode", QUESTION)
    machine.memcore("store", str(tmp_path / HISTORIES["opencode"]))
    assert conversations(machine) == [exchange(QUESTION)]


def test_copilot_does_not_repeat_what_claude_codes_hooks_in_the_project_do(tmp_path):
    machine = set_up(tmp_path, ["copilot"])
    machine.run(os.environ["MEMCORE_TEST_CLI"], "init", "claude-code", "--here")
    machine.write(".copilot/config.json", json.dumps({"trustedFolders": [str(machine.repository)]}))
    machine.memcore("add", DECISIONS["codex"], "--type", "decision")
    assert machine.say("copilot", QUESTION).count(DECISIONS["codex"]) == 1
    wait_for_capture(machine, 1)
    assert conversations(machine) == [exchange(QUESTION)]
