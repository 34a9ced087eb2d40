import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from simulated import (
    AGENTS,
    NAMES,
    REPLY,
    ClaudeCode,
    Cline,
    ClineExtension,
    Codex,
    Copilot,
    Cursor,
    CursorWithoutTranscripts,
    Gemini,
    Opencode,
)

DECISION = "We decided to use pnpm for the storefront."
OTHER = "We decided to render invoices with Typst."
QUESTION = "How are invoices rendered with Typst?"
VARIANTS = [*AGENTS, CursorWithoutTranscripts, ClineExtension]


def test_a_decision_captured_in_each_client_is_injected_in_every_other(machine):
    decisions = [
        DECISION,
        OTHER,
        "We decided to keep sessions in Redis.",
        "We decided to deploy on Tuesdays only.",
        "We decided to store prices as integer cents.",
        "We decided to send mail through Postmark.",
        "We decided to write migrations in plain SQL.",
    ]
    machine.run("init", *NAMES)
    for agent, decision in zip(AGENTS, decisions):
        agent(machine).converse(decision)
    assert machine.memories("--type", "decision") == sorted(decisions)
    for agent in AGENTS:
        given = agent(machine, f"{agent.name}-2").converse("Good morning")
        assert [decision for decision in decisions if decision not in given] == [], agent.name


@pytest.mark.parametrize("agent", VARIANTS)
def test_a_prompt_is_given_what_bears_on_it_once(agent, machine):
    machine.run("init", agent.name)
    conversation = agent(machine)
    conversation.start()
    conversation.say("Good morning")
    machine.add(OTHER, "--type", "decision")
    assert conversation.say(QUESTION).count(OTHER) == 1
    assert OTHER not in conversation.say(QUESTION)
    assert machine.turns() == {conversation.session: ["Good morning", REPLY, QUESTION, REPLY, QUESTION, REPLY]}
    assert "no recent failure" in machine.run("doctor", status=None)


@pytest.mark.parametrize("agent", AGENTS)
def test_what_was_injected_is_not_captured_and_store_adds_no_second_copy(agent, machine):
    machine.run("init", agent.name)
    machine.add(OTHER, "--type", "decision")
    conversation = agent(machine)
    assert conversation.converse(DECISION, "Thanks").count(OTHER) == 1
    captured = {conversation.session: [DECISION, REPLY, "Thanks", REPLY]}
    assert machine.turns() == captured
    assert machine.json("store", conversation.transcript, cwd=machine.home)["turns"] == 0
    assert machine.json("init", agent.name, "--backfill")["backfill"]["turns"] == 0
    assert machine.turns() == captured and len(machine.json("sessions", "list", "--all-projects")) == 1
    assert machine.memories("--type", "decision") == [OTHER, DECISION]


@pytest.mark.parametrize(
    ("agent", "files"),
    [
        (Cursor, ["claude"]),
        (Cursor, ["own", "claude"]),
        (CursorWithoutTranscripts, ["claude", "own"]),
        (Copilot, ["claude"]),
        (Copilot, ["own", "claude"]),
    ],
)
def test_a_client_that_also_runs_claude_codes_hooks_is_answered_once_in_its_own_format(agent, files, machine):
    machine.run("init", "claude-code", agent.name)
    machine.add("Prices are integer cents", "--type", "decision")
    conversation = agent(machine)
    conversation.hook_files = files
    assert conversation.start().count("integer cents") == 1
    machine.add(OTHER, "--type", "decision")
    assert conversation.say(QUESTION).count(OTHER) == 1
    conversation.say(DECISION)
    conversation.end()
    [turns] = machine.turns().values()
    assert [text for text in turns if text != REPLY] == [QUESTION, DECISION] and len(turns) <= 4
    assert machine.memories().count(DECISION) == 1
    assert clients_that_captured(machine) == {agent.name}


def test_two_hooks_that_run_at_once_inject_once(machine):
    machine.run("init", "claude-code", "cursor")
    machine.add(OTHER, "--type", "decision")
    for attempt in range(5):
        cursor = Cursor(machine, f"race-{attempt}")
        cursor.hook_files = ("own", "claude")
        with ThreadPoolExecutor() as pool:
            answers = pool.map(cursor.send, cursor.commands("sessionStart"), [cursor.payload("sessionStart")] * 2)
        assert json.dumps(list(answers)).count(OTHER) == 1


@pytest.mark.parametrize("agent", AGENTS)
def test_a_hook_never_blocks_whatever_it_is_sent(agent, machine):
    machine.run("init", agent.name)
    conversation = agent(machine)
    [command] = conversation.commands(agent.prompt_event)
    event = {**conversation.payload(agent.prompt_event), "prompt": "hello"}
    garbage = [b"", b"\xff\xfe\x00", b"[]", b"{}", b'{"prompt": "cut', b'{"a":' * 5000 + b"1" + b"}" * 5000]
    garbage += [dict.fromkeys(event, wrong) for wrong in [None, 7, [[]], "\ud83d\x00"]]
    garbage += [
        {**event, "prompt": "长" * 200_000},
        {**event, "messages": [{"role": 7}]},
        {**event, "transcript_path": str(machine.home), "cwd": str(machine.home / "gone")},
    ]
    for sent in garbage:
        assert conversation.context(agent.prompt_event, conversation.send(command, sent)) == ""
    (machine.home / "home/memories.db").write_bytes(b"not a database" * 100)
    assert conversation.context(agent.prompt_event, conversation.send(command, event)) == ""


@pytest.mark.parametrize("flags", [["--client", "teleporter"], ["--client"], ["--from-a-later-version"]], ids=" ".join)
def test_a_hook_with_a_wrong_command_line_does_not_block(flags, machine):
    assert "memcore" in json.loads(machine.run("hook", *flags, input="{}"))["systemMessage"]


def clients_that_captured(machine):
    findings = machine.json("doctor", status=None)["findings"]
    return {each["check"] for each in findings if "last captured at" in each["message"]}


def test_doctor_says_when_each_client_last_captured(machine):
    machine.run("init", *NAMES)
    assert machine.run("doctor", status=None).count("captured nothing yet") == len(NAMES)
    for count, agent in enumerate(AGENTS, 1):
        agent(machine).say(DECISION)
        assert clients_that_captured(machine) == set(NAMES[:count])


@pytest.mark.parametrize("agent", [ClaudeCode, Codex, Gemini, Cursor, Copilot])
def test_a_conversation_without_a_prompt_is_no_failure(agent, machine):
    machine.run("init", *{"claude-code", agent.name})
    assert agent(machine).converse() == ""
    later = ClaudeCode(machine, "later")
    assert later.answers("SessionStart", {"source": "startup"}) == [{}]


def test_clines_own_prompts_and_subagents_are_not_the_user(machine):
    machine.run("init", "cline")
    cline = Cline(machine)
    nudge = {"hookName": "prompt_submit", "userPromptSubmit": {"prompt": f"[SYSTEM] {DECISION}"}}
    subagent = {"hookName": "prompt_submit", "userPromptSubmit": {"prompt": DECISION}, "parent_agent_id": "agent_0"}
    for fields in [nudge, subagent]:
        cline.send(*cline.commands("UserPromptSubmit"), {**cline.payload("TaskStart"), **fields})
    assert machine.turns() == {}


def test_cursors_first_prompt_is_captured_though_its_transcript_is_not_there_yet(machine):
    class EarlyCursor(Cursor):
        def payload(self, event):
            return {**super().payload(event), "transcript_path": str(self.transcript)}

    machine.run("init", "cursor")
    cursor = EarlyCursor(machine)
    cursor.fire("beforeSubmitPrompt", prompt=DECISION)
    cursor.fire("afterAgentResponse", text=REPLY)
    cursor.record("user", DECISION)
    cursor.record("assistant", REPLY)
    cursor.fire("stop")
    cursor.end()
    assert machine.turns() == {cursor.session: [DECISION, REPLY]}


def test_a_prompt_that_cline_both_tells_and_writes_is_captured_once(machine):
    machine.run("init", "cline")
    cline = Cline(machine)
    for prompt in [DECISION, "Thanks"]:
        told = {"hookName": "prompt_submit", "userPromptSubmit": {"prompt": prompt}}
        cline.send(*cline.commands("UserPromptSubmit"), {**cline.payload("TaskStart"), **told})
        cline.say(prompt)
    assert machine.turns() == {cline.session: [DECISION, REPLY, "Thanks", REPLY]}


@pytest.mark.parametrize("agent", [Gemini, Cursor])
def test_a_resumed_conversation_is_not_captured_again(agent, machine):
    machine.run("init", agent.name)
    conversation = agent(machine)
    conversation.converse(DECISION)
    conversation.converse("Thanks")
    assert machine.turns() == {conversation.session: [DECISION, REPLY, "Thanks", REPLY]}


def test_a_decision_is_captured_from_the_quotes_that_opencode_run_puts_around_it(machine):
    # The plugin's own handling of them is tested with the real program, in tests/clients.
    conversation = Opencode(machine)
    conversation.write_message("1", "user", f'"{DECISION}"')
    machine.run("store", str(conversation.transcript))
    assert machine.memories("--type", "decision") == [DECISION]


@pytest.mark.parametrize("agent", [Gemini, Cursor, Cline, Opencode])
def test_a_forgotten_decision_is_not_captured_again(agent, machine):
    machine.run("init", agent.name)
    conversation = agent(machine)
    conversation.say(DECISION)
    [decision] = machine.json("list", "--type", "decision")
    machine.run("rm", decision["id"])
    conversation.say("Thanks")
    conversation.end()
    machine.run("init", agent.name, "--backfill")
    assert "pnpm" not in machine.run("export")
