"""Embedding speed against the stock export, and the scan's recall on real embeddings: `embedding.py DATA WORK`."""

import sys
import tempfile
from pathlib import Path
from typing import Any, Literal

import memcore
import numpy as np
import onnxruntime
from common import report, seconds
from huggingface_hub import hf_hub_download
from tasks import bug_titles, locomo, xquad
from tokenizers import Tokenizer
from workload import recall

STOCK = "Xenova/all-MiniLM-L6-v2"
TEXTS = 512


def stock_rate(texts: list[str]) -> int:
    tokenizer = Tokenizer.from_file(hf_hub_download(STOCK, "tokenizer.json"))
    tokenizer.enable_padding()
    tokenizer.enable_truncation(256)
    session = onnxruntime.InferenceSession(hf_hub_download(STOCK, "onnx/model.onnx"))

    def embed(batch: list[str]) -> object:
        encoded = tokenizer.encode_batch(batch)
        ids, mask = np.array([each.ids for each in encoded]), np.array([each.attention_mask for each in encoded])
        tokens = session.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)})[0]
        return (tokens * mask[:, :, None]).sum(axis=1)

    embed(texts[:32])
    return round(len(texts) / seconds(lambda: [embed(texts[first : first + 32]) for first in range(0, len(texts), 32)]))


def opened(folder: str, runtime: Literal["ort", "rten"]) -> memcore.MemoryStore:
    return memcore.open(Path(folder) / "store.db", project="bench", model="english", runtime=runtime)


def our_rate(store: memcore.MemoryStore, texts: list[str]) -> int:
    store.embed(texts[:32])
    return round(len(texts) / seconds(lambda: store.embed(texts)))


def scan_recall(store: memcore.MemoryStore, texts: list[str], queries: list[str]) -> dict[str, Any]:
    vectors, probes = np.array(store.embed(texts), dtype=np.float32), np.array(store.embed(queries), dtype=np.float32)
    store.add_many(
        {"key": str(key), "content": text, "vector": vector} for key, (text, vector) in enumerate(zip(texts, vectors))
    )
    exact = [{str(key) for key in np.argsort(-row)[:10]} for row in probes @ vectors.T]
    found = [
        [str(hit.fragment.key) for hit in store.search(vector=probe, limit=10, min_similarity=-1)] for probe in probes
    ]
    return {"rows": len(texts), "queries": len(queries), "recall": recall(found, exact)}


def main(data: Path, work: Path) -> None:
    conversations, articles = list(locomo(data)), next(xquad(data))
    turns = [fragment["content"] for corpus in conversations for fragment in corpus.fragments]
    titles = list(dict.fromkeys(bug_titles(data).values()))
    results = {}
    with tempfile.TemporaryDirectory(dir=work) as folder:
        for name, texts in [("conversation turns", turns[:TEXTS]), ("bug titles", titles[:TEXTS])]:
            rates = {"ort": our_rate(opened(folder, "ort"), texts), "rten": our_rate(opened(folder, "rten"), texts)}
            results[f"{name} per second"] = {"stock": stock_rate(texts), **rates}
        texts = list(dict.fromkeys(turns + titles[200:] + [fragment["content"] for fragment in articles.fragments]))
        queries = titles[:200] + [query for corpus in conversations for query, _ in corpus.questions[:40]]
        results["scan on real embeddings"] = scan_recall(opened(folder, "ort"), texts, queries)
    report(work, "embedding", results)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
