import asyncio
import gc
import multiprocessing
import pickle
import random
import weakref

import memcore
import numpy as np
import pytest

OPTIONS = {"project": "test", "model": "external:32"}
MEANINGS = [("Puppies need walks", "canine exercise"), ("The cache is Redis", "volatile storage")]


def vector(text):
    """Texts with one meaning share an axis. Any other text points somewhere else."""
    shared = [float(text in texts) for texts in MEANINGS]
    noise = random.Random(text)
    return shared + [0.0 if any(shared) else noise.uniform(-1, 1) for _ in range(30)]


def toy(texts):
    return [vector(text) for text in texts]


async def async_toy(texts):
    return await asyncio.to_thread(toy, texts)


def best(store, query):
    return store.search(query)[0].fragment.content


@pytest.fixture
def path(tmp_path):
    return tmp_path / "store.db"


@pytest.mark.parametrize(
    "shape",
    [
        list,
        np.float16,
        np.float32,
        np.float64,
        np.asfortranarray,
        lambda vectors: [np.float32(each) for each in vectors],
    ],
)
def test_a_text_is_found_by_its_meaning(path, shape):
    with memcore.open(path, embedder=lambda texts: shape(toy(texts)), **OPTIONS) as store:
        assert store.add("Puppies need walks").warnings == []
        store.add_many(["The cache is Redis"])
        assert [best(store, query) for _, query in MEANINGS] == [text for text, _ in MEANINGS]


@pytest.mark.parametrize(
    ("broken", "message"),
    [
        (lambda texts: 1 / 0, "ZeroDivisionError: division by zero"),
        (lambda texts: None, "one vector of numbers for each text"),
        (lambda texts: vector(texts[0]), "one vector of numbers for each text"),
        (async_toy, "open_async"),
    ],
)
def test_after_a_failure_the_write_waits_for_reindex(path, broken, message):
    embedders = [broken]
    with memcore.open(path, embedder=lambda texts: embedders[-1](texts), **OPTIONS) as store:
        (warning,) = store.add("Puppies need walks").warnings
        assert warning.code == "model_unavailable"
        assert message in warning.message
        assert (store.stats().fragments, store.stats().waiting) == (1, 1)
        embedders.append(toy)
        store.reindex()
        assert store.stats().waiting == 0
        assert best(store, "canine exercise") == "Puppies need walks"


@pytest.mark.parametrize(("model", "embedder"), [("none", toy), ("external:32", "toy")])
def test_another_model_or_what_is_no_function_is_refused(path, model, embedder):
    with pytest.raises(memcore.InvalidInputError, match="embedder"):
        memcore.open(path, project="test", model=model, embedder=embedder)


@pytest.mark.parametrize("exception", [KeyboardInterrupt, SystemExit])
def test_an_exit_in_the_embedder_stops_the_call(path, exception):
    def stop(texts):
        raise exception

    with memcore.open(path, embedder=stop, **OPTIONS) as store:
        with pytest.raises(exception):
            store.add("Puppies need walks")
        assert store.stats().fragments == 0


def test_the_embedder_survives_a_pickle_a_fork_and_its_first_handle(path):
    store = memcore.open(path, embedder=toy, **OPTIONS).scoped("other")
    child = multiprocessing.get_context("fork").Process(target=store.add, args=["Puppies need walks"])
    child.start()
    child.join()
    assert (child.exitcode, store.stats().waiting) == (0, 0)
    assert best(pickle.loads(pickle.dumps(store)), "canine exercise") == "Puppies need walks"


def test_an_embedder_that_holds_its_store_is_collected(path):
    class Bot:
        def __init__(self):
            self.store = memcore.open(path, embedder=self.embed, **OPTIONS)

        def embed(self, texts):
            return toy(texts)

    bot = weakref.ref(Bot())
    gc.collect()
    assert bot() is None


def test_an_async_embedder_runs_on_the_loop_and_may_use_its_executor(path):
    loops = set()

    async def embed(texts):
        loops.add(asyncio.get_running_loop())
        return await async_toy(texts)

    async def main():
        async with memcore.open_async(path, embedder=embed, **OPTIONS) as store:
            # More calls than the default executor has threads.
            texts = ["Puppies need walks", *(f"note {number}" for number in range(40))]
            added = await asyncio.wait_for(asyncio.gather(*map(store.add, texts)), 120)
            assert not any(each.warnings for each in added)
            assert (await store.search("canine exercise"))[0].fragment.content == "Puppies need walks"
        assert loops == {asyncio.get_running_loop()}

    asyncio.run(main())


def test_cancelling_a_task_cancels_its_embedder(path):
    async def main():
        started, ended = asyncio.Event(), asyncio.Event()

        async def hang(texts):
            started.set()
            try:
                await asyncio.sleep(600)
            finally:
                ended.set()

        async with memcore.open_async(path, embedder=hang, **OPTIONS) as store:
            adding = asyncio.ensure_future(store.add("Puppies need walks"))
            await started.wait()
            adding.cancel()
            with pytest.raises(asyncio.CancelledError):
                await adding
            await asyncio.wait_for(ended.wait(), 60)
            assert (await store.stats()).fragments == 0

    asyncio.run(main())
