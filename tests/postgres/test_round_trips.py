"""How often each call waits for the server."""

import memcore
import pytest


@pytest.fixture(params=["external:4", "multilingual"])
def distant(request, server, schema, proxy):
    url = server.url(schema=schema, port=proxy.port, sslmode="disable")
    embedder = {"embedder": lambda texts: [[1, len(text) % 7, len(text) % 3, 0] for text in texts]}
    with memcore.open(url, project="shop", model=request.param, **(embedder if "4" in request.param else {})) as store:
        store.add_many({"content": f"Retry policy {n} backs off", "session": "s", "peer": "ada"} for n in range(50))
        store.scoped("global").add("Retry politely everywhere")
        store.search("retry policy")
        yield store


def test_an_add_takes_five(distant, proxy):
    assert proxy.count(lambda: distant.add("Orders use ULIDs")) <= 5
    assert proxy.count(lambda: distant.add("Orders use ULIDs")) <= 5
    assert proxy.count(lambda: distant.add("Deploys are on Tuesdays", key="k", topic="deploys", tags=["ops"])) <= 5
    assert proxy.count(lambda: distant.add("Deploys are on Fridays", topic="deploys")) <= 5


@pytest.mark.parametrize(
    "options", [{}, {"mode": "keyword"}, {"mode": "vector", "min_similarity": -1}, {"types": ["insight"], "limit": 30}]
)
def test_a_search_takes_five(distant, proxy, options):
    hits = []
    assert proxy.count(lambda: hits.extend(distant.search("retry policy", **options).hits)) <= 5
    assert hits


def test_a_batch_takes_eight(distant, proxy):
    items = [{"content": f"Note {n}", **({"key": f"k{n}", "topic": f"t{n}"} if n % 2 else {})} for n in range(256)]
    assert proxy.count(lambda: distant.add_many(items)) <= 8
    assert proxy.count(lambda: distant.add_many(items)) <= 8
    assert distant.stats().fragments == 306


def test_a_page_of_a_list_takes_three(distant, proxy):
    fragments = distant.list()
    assert proxy.count(lambda: next(fragments)) <= 3
