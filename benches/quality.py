"""Recall through the public API, with default settings: `quality.py DATA_FOLDER WORK_FOLDER [TASK]...`.

`MEMCORE_MODEL` picks another model. Stores are kept in the work folder, so a second run embeds only the queries.
"""

import hashlib
import os
import sys
import time
from pathlib import Path
from statistics import mean
from typing import Any

import memcore
from common import report
from tasks import Corpus, all_tasks


def loaded(work: Path, corpus: Corpus) -> memcore.MemoryStore:
    name = hashlib.sha256(repr((os.environ.get("MEMCORE_MODEL"), corpus.fragments)).encode()).hexdigest()[:12]
    store = memcore.open(work / f"{name}.db", project="bench")
    stored = store.add_many(corpus.fragments)
    if stored.failed or store.stats().waiting:
        raise SystemExit(f"a corpus did not load: {stored}")
    return store


def measures(hits: memcore.SearchResult, gold: set[str], answer: str | None) -> dict[str, float]:
    keys = [hit.fragment.key for hit in hits]
    if not gold:
        return {"no hits": not keys}
    rank = next((place for place, key in enumerate(keys, 1) if key in gold), float("inf"))
    recalls = {f"recall@{depth}": len(gold.intersection(keys[:depth])) / len(gold) for depth in [10, 5]}
    figures = {**recalls, "hit@1": rank == 1, "hit@5": rank <= 5, "mrr": 1 / rank}
    if answer is not None:
        passage = hits[0].passage if rank == 1 else None
        figures["answer in the first passage"] = passage is not None and answer in passage.text
    return figures


def evaluate(work: Path, corpora: list[Corpus], every: int = 1, **options: Any) -> dict[str, float]:
    """Asks one in `every` questions."""
    stores = [loaded(work, corpus) for corpus in corpora]
    rows, start = [], time.perf_counter()
    for store, corpus in zip(stores, corpora):
        for query, gold in corpus.questions[::every]:
            rows.append(measures(store.search(query, 10, touch=False, **options), gold, corpus.answers.get(query)))
    cost = {"questions": len(rows), "ms": round((time.perf_counter() - start) * 1e3 / len(rows), 1)}
    return {**{name: round(mean(float(row[name]) for row in rows), 3) for name in rows[0]}, **cost}


def main(data: Path, work: Path, names: list[str]) -> None:
    results: dict[str, Any] = {}
    for task, parts in all_tasks(data).items():
        if not names or task.split(".")[0] in names:
            results |= {f"{task}, {part}": evaluate(work, corpora) for part, corpora in parts.items()}
    report(work, "quality", results)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
