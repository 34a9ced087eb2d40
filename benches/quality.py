"""Recall through the public API, with default settings: `quality.py DATA_FOLDER WORK_FOLDER`.

Stores are kept in the work folder, so a second run embeds only the queries.
"""

import sys
import time
from pathlib import Path
from statistics import mean
from typing import Any

import memcore
from common import report
from tasks import Corpus, all_tasks

#: Searches to set beside the default one. "Vectors alone" has no threshold, so that it is at its best.
VARIANTS: dict[str, dict[str, dict[str, Any]]] = {
    "chinese-english": {"vectors alone": {"mode": "vector", "min_similarity": -1}},
    "locomo": {"rerank": {"rerank": True}},
    "hadoop": {"rerank": {"rerank": True}},
}
#: The reranker is slow, so it and its baseline get only this many questions of each store.
RERANK_QUESTIONS = 40


def loaded(work: Path, task: str, number: int, corpus: Corpus) -> memcore.MemoryStore:
    store = memcore.open(work / f"{task.split('.')[0]}-{number}.db", project="bench", model="multilingual")
    stored = store.add_many(corpus.fragments)
    if stored.failed or store.stats().waiting:
        raise SystemExit(f"{task} did not load: {stored}")
    return store


def measures(keys: list[Any], gold: set[str]) -> dict[str, float]:
    if not gold:
        return {"no hits": not keys}
    rank = next((place for place, key in enumerate(keys, 1) if key in gold), float("inf"))
    recalls = {f"recall@{depth}": len(gold.intersection(keys[:depth])) / len(gold) for depth in [10, 5]}
    return {**recalls, "hit@1": rank == 1, "hit@5": rank <= 5, "mrr": 1 / rank}


def evaluate(
    stores: list[tuple[memcore.MemoryStore, Corpus]], options: dict[str, Any], most: Any = None
) -> dict[str, float]:
    rows, start = [], time.perf_counter()
    for store, corpus in stores:
        for query, gold in corpus.questions[:most]:
            rows.append(measures([hit.fragment.key for hit in store.search(query, 10, touch=False, **options)], gold))
    cost = {"questions": len(rows), "ms": round((time.perf_counter() - start) * 1e3 / len(rows), 1)}
    return {**{name: round(mean(float(row[name]) for row in rows), 3) for name in rows[0]}, **cost}


def main(data: Path, work: Path) -> None:
    results = {}
    for task, corpora in all_tasks(data).items():
        stores = [(loaded(work, task, number, corpus), corpus) for number, corpus in enumerate(corpora)]
        results[task] = evaluate(stores, {})
        for name, options in VARIANTS.get(task, {}).items():
            most = RERANK_QUESTIONS if "rerank" in options else None
            if most:
                results[f"{task}, without {name}"] = evaluate(stores, {}, most)
            results[f"{task}, {name}"] = evaluate(stores, options, most)
    report(work, "quality", results)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
