"""The tools, the session and the filter, in the SDK's runner with its scripted model."""

import asyncio
import json

import memcore
from agents import Agent, RunConfig, Runner, Session, SQLiteSession
from agents.testing import ScriptedModel, assistant_message, function_call
from memcore.openai_agents import MemcoreSession, memory_filter, memory_tools

DECISION = "We decided to use PostgreSQL as the billing database."
PASSWORD = "x7Kp2mQv9w"


def run(message, *steps, tools=(), recall=None, **options):
    """Returns the calls that the model got."""
    model = ScriptedModel([[step] for step in [*steps, assistant_message("Understood.")]])
    agent = Agent(name="Assistant", instructions="Be brief.", model=model, tools=[*tools])
    config = RunConfig(tracing_disabled=True, call_model_input_filter=recall)
    asyncio.run(Runner.run(agent, message, run_config=config, **options))
    return model.calls


def use(memory, peer, name, **arguments):
    calls = run("Hello", function_call(name, arguments, call_id="1"), tools=memory_tools(memory, peer=peer))
    return json.loads(calls[-1].input[-1]["output"])


def turns(memory):
    return [(turn.role, turn.text) for turn in memory.session("chat").turns]


def test_the_tools_remember_and_find_for_one_peer(memory):
    added = use(memory, "mina", "memcore_remember", content=f"Staging needs DB_PASSWORD={PASSWORD}", type="insight")
    assert added["outcome"] == "created"
    assert "masked" in added["warnings"][0]
    (hit,) = use(memory, "mina", "memcore_search", query="staging")["hits"]
    assert hit["content"] == "Staging needs DB_PASSWORD=[REDACTED:password]"
    assert use(memory, "omar", "memcore_search", query="staging")["hits"] == []
    assert "empty" in use(memory, "mina", "memcore_remember", content=" ", type="todo")["error"]


def test_a_session_keeps_the_exact_history_and_captures_only_messages(memory):
    session = MemcoreSession(SQLiteSession("chat"), memory, peer="mina")
    assert isinstance(session, Session)
    search = function_call("memcore_search", {"query": "billing"}, call_id="1")
    run(DECISION, search, tools=memory_tools(memory), session=session)
    parts = [{"type": "input_text", "text": f"Try DB_PASSWORD={PASSWORD}"}, {"type": "input_image", "file_id": "1"}]
    (call,) = run([{"role": "developer", "content": "Be kind."}, {"role": "user", "content": parts}], session=session)
    assert len(call.input) == 6
    assert PASSWORD in repr(asyncio.run(session.get_items(2)))
    assert turns(memory) == [
        ("user", DECISION),
        ("assistant", "Understood."),
        ("user", "Try DB_PASSWORD=[REDACTED:password]"),
        ("assistant", "Understood."),
    ]
    assert [each.peer for each in memory.list(types="decision")] == ["mina"]
    assert asyncio.run(session.pop_item())["role"] == "assistant"
    asyncio.run(session.clear_session())
    assert asyncio.run(session.get_items()) == []
    assert len(turns(memory)) == 4


def test_a_streamed_run_is_captured(memory):
    async def stream():
        agent = Agent(name="Assistant", model=ScriptedModel([[assistant_message("Understood.")]]))
        session = MemcoreSession(SQLiteSession("chat"), memory)
        result = Runner.run_streamed(agent, DECISION, session=session, run_config=RunConfig(tracing_disabled=True))
        return [event async for event in result.stream_events()]

    assert asyncio.run(stream())
    assert turns(memory) == [("user", DECISION), ("assistant", "Understood.")]


def test_the_wrapped_session_still_gets_the_context_and_is_compacted(memory):
    seen = []

    class Tenants(SQLiteSession):
        async def add_items(self, items, *, wrapper=None):
            seen.append(wrapper.context)
            await super().add_items(items)

        async def run_compaction(self, args=None):
            seen.append("compacted")

    run("Hello", session=MemcoreSession(Tenants("chat"), memory), context="acme")
    assert set(seen) == {"acme", "compacted"}


def test_the_filter_gives_each_call_the_memories_that_its_peer_may_see(memory):
    memory.add(DECISION, type="decision")
    memory.add("Omar dislikes the billing database", peer="omar")
    search = function_call("memcore_search", {"query": "other"}, call_id="1")
    recall = memory_filter(memory, peer="mina")
    calls = run("Which billing database?", search, tools=memory_tools(memory), recall=recall)
    assert len(calls) == 2
    for call in calls:
        assert call.system_instructions.startswith("Be brief.\n\n")
        assert call.system_instructions.count(DECISION) == 1
        assert "Omar" not in call.system_instructions
    assert run("Sing!", recall=recall)[0].system_instructions == "Be brief."


def test_a_store_that_fails_does_not_fail_the_run(tmp_path, caplog):
    memory = memcore.open(tmp_path / "store.db", project="app", model="none")
    memory.close()
    session = MemcoreSession(SQLiteSession("chat"), memory)
    run(DECISION, session=session, recall=memory_filter(memory))
    assert len(asyncio.run(session.get_items())) == 2
    assert "not captured" in caplog.text
    assert "no memories were recalled" in caplog.text
