"""`MemcoreStore`, beside LangGraph's own `InMemoryStore` and in a graph."""

import asyncio
import random
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import memcore
import pytest
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langgraph.config import get_store
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.store.base import GetOp, InvalidNamespaceError, PutOp
from langgraph.store.memory import InMemoryStore
from memcore.langgraph import MemcoreStore

NOTES = ("notes",)
LABELS = ["a", "ab", "A", "a/b", "a%", "a_", " a ", "用户", "a\\", "'\n"]
KEYS = ["k", "K", "k ", "", ".", "..k", "a.b", "키"]
WORDS = ["red", "green", "blue", "", "红"]
PASSWORD = "x7Kp2mQv9w"


@pytest.fixture
def store(memory):
    return MemcoreStore(memory)


def keys(items):
    return [item.key for item in items]


def plain(items):
    return sorted(((item.namespace, item.key, item.value) for item in items), key=lambda each: each[:2])


def random_value(rng):
    optional = {"text": rng.choice(WORDS), "list": rng.sample(WORDS, 1), "deep": {"x": rng.randrange(2), "y": None}}
    return {"n": rng.choice([0, 1, 2, 2.5, -3]), **dict(rng.sample(sorted(optional.items()), rng.randrange(4)))}


def random_filter(rng):
    conditions = {
        "n": {operator: rng.choice([0, 1.0, 2]) for operator in rng.sample(["$gt", "$gte", "$lt", "$lte", "$ne"], 2)},
        "text": rng.choice([rng.choice(WORDS), {"$ne": rng.choice(WORDS)}, {"$eq": rng.choice(WORDS)}]),
        "list": rng.sample(WORDS, 1),
        "deep": rng.choice([{}, {"x": 1}, {"x": 0, "y": None}]),
    }
    return dict(rng.sample(sorted(conditions.items()), rng.choice([0, 0, 1, 1, 2])))


class Awaited:
    """Makes each call through the store's async method."""

    def __init__(self, store):
        self.store = store

    def __getattr__(self, name):
        return lambda *arguments, **options: asyncio.run(getattr(self.store, f"a{name}")(*arguments, **options))


@pytest.mark.parametrize("seed", range(4))
def test_random_operations_agree_with_the_in_memory_store(store, seed):
    rng = random.Random(seed)
    ours = Awaited(store) if seed % 2 else store
    theirs = InMemoryStore()
    labels = ["a", *rng.sample(LABELS, 3)] if seed else LABELS
    namespaces = [tuple(rng.choices(labels, k=rng.randint(1, 3))) for _ in range(10)]
    for _ in range(250):
        namespace = rng.choice(namespaces)
        key = rng.choice(KEYS)
        action = rng.choice(["put", "put", "put", "delete", "get", "search", "search", "namespaces"])
        if action == "put":
            value = random_value(rng)
            index = rng.choice([None, False, ["text"], ["list[*]", "deep.x"]])
            ours.put(namespace, key, value, index)
            theirs.put(namespace, key, value, index)
        elif action == "delete":
            ours.delete(namespace, key)
            theirs.delete(namespace, key)
        elif action == "get":
            assert plain(filter(None, [ours.get(namespace, key)])) == plain(filter(None, [theirs.get(namespace, key)]))
        elif action == "search":
            prefix = namespace[: rng.randrange(3)]
            options = {"filter": random_filter(rng), "query": rng.choice([None, None, "red"])}
            everything = ours.search(prefix, limit=1000, **options)
            assert plain(everything) == plain(theirs.search(prefix, limit=1000, **options))
            offset = rng.randrange(4)
            limit = rng.randrange(4)
            assert ours.search(prefix, offset=offset, limit=limit, **options) == everything[offset : offset + limit]
        else:
            pattern = tuple(rng.choice([label, label, "*"]) for label in namespace)
            options = {
                "prefix": pattern[: rng.randrange(3)],
                "suffix": pattern[rng.randrange(4) :],
                "max_depth": rng.choice([None, 1, 2]),
                "offset": rng.choice([0, 0, 1]),
                "limit": rng.choice([2, 100]),
            }
            # InMemoryStore also lists namespaces that were emptied or only read, and a copy has none of those.
            copy = InMemoryStore()
            copy.batch([PutOp(*item) for item in plain(theirs.search((), limit=1000))])
            assert ours.list_namespaces(**options) == copy.list_namespaces(**options)


def test_a_tool_in_an_async_graph_remembers_for_the_next_run(location, embedder):
    async def remember(text: str) -> str:
        """Saves a note."""
        await get_store().aput(NOTES, "vehicle", {"text": text})
        return "saved"

    async def recall(query: str) -> str:
        """Finds a note."""
        (item,) = await get_store().asearch(NOTES, query=query, limit=1)
        return f"{item.value['text']}, scored: {item.score is not None}"

    async def embed(texts):
        await asyncio.sleep(0)
        return embedder(texts)

    async def run(store, name, **arguments):
        call = AIMessage("", tool_calls=[{"name": name, "args": arguments, "id": "1"}])
        model = GenericFakeChatModel(messages=iter([call, "Done."]))
        builder = StateGraph(MessagesState)
        builder.add_node("model", lambda state: {"messages": [model.invoke(state["messages"])]})
        builder.add_node("tools", ToolNode([remember, recall]))
        builder.add_edge(START, "model").add_edge("tools", "model").add_conditional_edges("model", tools_condition)
        return (await builder.compile(store=store).ainvoke({"messages": ["Hello"]}))["messages"][-2].content

    async def main():
        async with memcore.open_async(location, project="app", model="external:64", embedder=embed) as memory:
            assert await run(MemcoreStore(memory), "remember", text="my car") == "saved"
            return await run(MemcoreStore(memory), "recall", query="automobile")

    assert asyncio.run(main()) == "my car, scored: True"


def test_values_come_back_as_they_were_put(store):
    values = [
        {},
        {"": "", "none": None, "list": [], "object": {}, "space": " \r\n", "nul": "a\0b"},
        {"numbers": [1, 1.0, -0.5, 2**63, 1e300, True], "$gt": 1, "item": {"ttl": 3}},
        {"long": "many words. " * 30_000},
        {"same": "text"},
        {"same": "text"},
    ]
    for number, value in enumerate(values):
        store.put(NOTES, str(number), value)
    assert [repr(store.get(NOTES, str(number)).value) for number in range(len(values))] == [*map(repr, values)]
    store.delete(NOTES, "4")
    assert store.get(NOTES, "5").value == {"same": "text"}


def test_what_cannot_be_stored_is_an_error_and_keeps_the_old_value(store, memory):
    memory.set_config("filter_patterns", ["falcon"])
    store.put(NOTES, "k", {"n": 1})
    for value in [{"n": float("nan")}, {"n": object()}, {"n": "x " * 2**20}, {"n": "falcon"}]:
        for key in ["k", "new"]:
            with pytest.raises(memcore.InvalidInputError):
                store.put(NOTES, key, value)
    with pytest.raises(memcore.InvalidInputError):
        store.put(NOTES, "k" * 5000, {})
    for namespace in [("a.b",), ("",), ()]:
        with pytest.raises(InvalidNamespaceError):
            store.batch([PutOp(namespace, "k", {})])
    assert plain(store.search(())) == [(NOTES, "k", {"n": 1})]


@pytest.mark.parametrize("index", [None, ["password"], ["*"]])
def test_a_secret_reaches_neither_the_text_nor_the_history_nor_the_embedder(location, embedder, index, caplog):
    embedded = []

    def embed(texts):
        embedded.extend(texts)
        return embedder(texts)

    with memcore.open(location, project="app", model="external:64", embedder=embed) as memory:
        store = MemcoreStore(memory)
        store.put(NOTES, "db", {"password": PASSWORD}, index)
        assert store.get(NOTES, "db").value == {"password": "[REDACTED:password]"}
        history = [(each.content, each.metadata) for each in memory.history(key="langgraph/notes..db")]
    assert embedded
    assert PASSWORD not in repr([history, embedded])
    assert "masked" in caplog.text


def test_a_query_ranks_by_the_indexed_fields_and_unindexed_items_follow(memory):
    store = MemcoreStore(memory, fields=["text"])
    store.put(NOTES, "field", {"text": "a car", "other": "soup"})
    store.put(NOTES, "other field", {"text": "hot soup", "other": "car"})
    store.put(NOTES, "unindexed", {"text": "car"}, index=False)
    store.put(("elsewhere",), "outside", {"text": "car"})
    found = store.search(NOTES, query="automobile")
    assert keys(found) == ["field", "other field", "unindexed"]
    assert found[0].score > found[1].score
    assert found[2].score is None
    store.put(NOTES, "other field", {"text": "hot soup", "other": "car"}, index=["other"])
    assert keys(store.search(NOTES, query="automobile", limit=1)) == ["other field"]
    assert "hot soup" not in [hit.fragment.content for hit in memory.search("soup")]


def test_items_with_no_indexed_text_do_not_crowd_out_a_match(store):
    store.put(NOTES, "match", {"text": "a car among many other words"}, ["text"])
    for number in range(5):
        store.put(NOTES, f"car car {number}", {"n": number}, ["text"])
    assert keys(store.search(NOTES, query="car", limit=1)) == ["match"]


def test_the_intended_differences_from_the_in_memory_store(store):
    store.put(NOTES, "old", {"n": "5", "flag": 1})
    store.put(NOTES, "new", {"n": 5, "gone": None})
    created = store.get(NOTES, "old")
    store.put(NOTES, "old", {"n": "5", "flag": 1})
    assert store.get(NOTES, "old").created_at == created.created_at
    assert store.get(NOTES, "old").updated_at > created.updated_at
    assert keys(store.search(NOTES)) == ["new", "old"]
    for conditions in [{"n": {"$gt": 1}}, {"gone": None}, {"n": {"$in": [5]}}, {"flag": {"$exists": False}}]:
        assert keys(store.search(NOTES, filter=conditions)) == ["new"]
    assert store.search(NOTES, filter={"flag": True}) == []
    assert store.batch([PutOp(NOTES, "k", {"n": 1}), GetOp(NOTES, "k")])[1].value == {"n": 1}
    with pytest.raises(ValueError, match="unknown operator"):
        store.search(NOTES, filter={"n": {"$near": 1}})


def test_other_projects_and_other_fragments_are_not_items(store, memory):
    MemcoreStore(memory.scoped("global")).put(NOTES, "k", {"text": "car"})
    memory.add("car")
    assert (store.get(NOTES, "k"), store.search((), query="car"), store.list_namespaces()) == (None, [], [])


def test_only_a_ttl_lets_a_sweep_take_an_item(store, memory):
    store.put(NOTES, "lasting", {"n": 1})
    store.put(NOTES, "cleared", {"n": 1}, ttl=5)
    store.put(NOTES, "cleared", {"n": 1})
    store.put(NOTES, "brief", {"n": 1}, ttl=5)
    memory.sweep(now="20000d")
    assert keys(store.search(NOTES)) == ["cleared", "lasting"]
    assert store.get(NOTES, "brief") is None
    store.put(NOTES, "brief", {"n": 1})
    assert store.get(NOTES, "brief").value == {"n": 1}


def test_an_expired_item_is_gone_without_a_sweep(memory):
    store = MemcoreStore(memory, ttl={"default_ttl": 0.001})
    store.put(NOTES, "k", {"text": "car"})
    time.sleep(0.1)
    assert (store.get(NOTES, "k"), store.search((), query="car"), store.list_namespaces()) == (None, [], [])
    store.put(NOTES, "k", {"text": "car"}, ttl=None)
    item = store.get(NOTES, "k")
    assert abs((item.updated_at - item.created_at).total_seconds()) < 0.01


@pytest.mark.parametrize("read", [lambda s, **o: s.get(NOTES, "k", **o), lambda s, **o: s.search(NOTES, **o)[0]])
def test_reading_refreshes_the_ttl_but_does_not_write_each_time(store, memory, location, read):
    store.put(NOTES, "k", {"n": 1}, ttl=60)
    before = memory.update(key="langgraph/notes..k", expires_at=time.time() + 60)
    item = read(store, refresh_ttl=False)
    with memcore.open(location, project="app", read_only=True) as reader:
        assert read(MemcoreStore(reader)) == item
    assert memory.get(before.id).expires_at == before.expires_at
    assert [read(store) for _ in range(3)] == [item] * 3
    after = memory.get(before.id)
    assert after.expires_at.timestamp() > time.time() + 3600
    assert after.revision == before.revision + 1


def test_racing_writers_leave_a_text_that_matches_the_value(store, memory):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: store.put(NOTES, "k", {"text": f"note {n}"}, ["text"]), range(24)))
    (fragment,) = memory.list()
    assert fragment.content == store.get(NOTES, "k").value["text"]


def test_the_adapters_are_attributes_of_the_package():
    code = "import memcore; memcore.langgraph.MemcoreStore, memcore.anthropic.MemoryTool"
    subprocess.run([sys.executable, "-c", code], check=True)
