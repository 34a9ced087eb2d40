"""The texts and vectors that every system gets."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tasks import bug_titles

Floats = NDArray[np.float32]
WIDTH, LATENT, CLUSTERS, BATCH, QUERIES = 384, 32, 200, 5000, 200


class Workload:
    """Each text is three bug titles and each query one. Vectors are clustered, with 32 latent dimensions."""

    def __init__(self, data: Path, rows: int) -> None:
        self.rows, self.titles = rows, list(bug_titles(data).values())
        rng = np.random.default_rng(0)
        self.centres, self.axes = rng.normal(size=(CLUSTERS, LATENT)), rng.normal(size=(LATENT, WIDTH))
        self.query_vectors = self.vectors(rng, QUERIES)
        self.query_texts = [self.titles[index] for index in rng.integers(len(self.titles), size=QUERIES)]

    def vectors(self, rng: np.random.Generator, count: int) -> Floats:
        latent = self.centres[rng.integers(CLUSTERS, size=count)] + rng.normal(size=(count, LATENT))
        vectors = (latent @ self.axes + rng.normal(size=(count, WIDTH))).astype(np.float32)
        unit: Floats = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
        return unit

    def batch(self, first: int, count: int) -> tuple[list[str], list[str], Floats]:
        """Keys, texts and vectors, the same for the same arguments."""
        rng = np.random.default_rng(first + 1)
        texts = [
            ". ".join(self.titles[index] for index in three)
            for three in rng.integers(len(self.titles), size=(count, 3))
        ]
        return [str(key) for key in range(first, first + count)], texts, self.vectors(rng, count)

    def batches(self) -> Iterator[tuple[list[str], list[str], Floats]]:
        return (self.batch(first, min(BATCH, self.rows - first)) for first in range(0, self.rows, BATCH))

    def exact(self, every: int = 1) -> list[set[str]]:
        """Each query's ten nearest, among the rows whose number is a multiple of `every`."""
        scores = np.hstack([self.query_vectors @ vectors[::every].T for _, _, vectors in self.batches()])
        return [{str(index * every) for index in np.argpartition(-row, 10)[:10]} for row in scores]


def recall(found: list[list[str]], exact: list[set[str]]) -> float:
    return round(sum(len(gold.intersection(keys)) for keys, gold in zip(found, exact)) / (10 * len(exact)), 3)
