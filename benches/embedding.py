"""Embedding speed against sentence-transformers, and the scan's recall on real embeddings: `embedding.py DATA WORK`.

`REFERENCE_PYTHON` names an interpreter that has sentence-transformers.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, Literal

import memcore
import numpy as np
from common import HERE, report, seconds
from tasks import bug_titles, locomo, xquad
from workload import recall

RUNTIMES: list[Literal["native", "ort", "rten"]] = ["native", "ort", "rten"]
TEXTS = 512


def reference(texts: list[str]) -> dict[str, Any]:
    command = [os.environ["REFERENCE_PYTHON"], str(HERE / "reference.py")]
    output = subprocess.run(command, input=json.dumps(texts), stdout=subprocess.PIPE, text=True, check=True).stdout
    return dict(json.loads(output))


def compare(path: Path, texts: list[str]) -> dict[str, Any]:
    expected = reference(texts)
    figures: dict[str, Any] = {"sentence-transformers": {"per second": expected["per second"]}}
    for runtime in RUNTIMES:
        figures[runtime] = measure(memcore.open(path, project="bench", runtime=runtime), texts, expected["vectors"])
    return figures


def measure(store: memcore.MemoryStore, texts: list[str], expected: list[list[float]]) -> dict[str, float]:
    store.embed(texts[:32])
    vectors: list[list[float]] = []
    rate = round(len(texts) / seconds(lambda: vectors.extend(store.embed(texts))))
    return {"per second": rate, "lowest cosine": round(float((np.array(vectors) * expected).sum(axis=1).min()), 5)}


def scan_recall(store: memcore.MemoryStore, texts: list[str], queries: list[str]) -> dict[str, Any]:
    """A search scores eight vectors exactly for each hit that it is asked for, so a large limit makes it exact."""
    store.add_many({"key": str(key), "content": text} for key, text in enumerate(texts))

    def nearest(query: str, limit: int) -> list[str]:
        hits = store.search(query, limit, mode="vector", min_similarity=-1, touch=False)
        return [str(hit.fragment.key) for hit in hits[:10]]

    exact = [set(nearest(query, len(texts) // 8 + 1)) for query in queries]
    return {"rows": len(texts), "queries": len(queries), "recall": recall([nearest(q, 10) for q in queries], exact)}


def main(data: Path, work: Path) -> None:
    conversations, articles = list(locomo(data)), next(xquad(data))
    turns = [fragment["content"] for corpus in conversations for fragment in corpus.fragments]
    titles = list(dict.fromkeys(bug_titles(data).values()))
    with tempfile.TemporaryDirectory(dir=work) as folder:
        path = Path(folder) / "store.db"
        results = {"conversation turns": compare(path, turns[:TEXTS]), "bug titles": compare(path, titles[:TEXTS])}
        texts = list(dict.fromkeys(turns + titles[200:] + [fragment["content"] for fragment in articles.fragments]))
        queries = titles[:200] + [query for corpus in conversations for query, _ in corpus.questions[:40]]
        results["scan on real embeddings"] = scan_recall(memcore.open(path, project="bench"), texts, queries)
    report(work, "embedding", results)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
