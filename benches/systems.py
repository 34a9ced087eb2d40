"""memcore and its peers behind one interface. Each imports its library late, so that a new process loads only one.

Run as a program, it answers one query from a new process: `systems.py NAME FOLDER`.
"""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from workload import Floats

    Batch = tuple[list[str], list[str], Floats]

os.environ["ANONYMIZED_TELEMETRY"] = "False"


class System(Protocol):
    def load(self, batches: Iterable[Batch]) -> None:
        """Returns once the rows are searchable at full speed."""

    def write(self, batch: Batch) -> None: ...
    def nearest(self, vector: Any) -> list[str]: ...


class Memcore:
    """It has the default model, so that the command line can embed a query, and takes the workload's vectors."""

    def __init__(self, folder: Path) -> None:
        import memcore

        self.store = memcore.open(folder / "store.db", project="bench", model="multilingual")

    def load(self, batches: Iterable[Batch]) -> None:
        rows = (row for batch in batches for row in zip(*batch))
        items = (
            {"key": key, "content": text, "vector": vector, "peer": "rare" if int(key) % 1000 == 0 else None}
            for key, text, vector in rows
        )
        if self.store.add_many(items).failed:
            raise SystemExit("memcore refused some rows")

    def write(self, batch: Batch) -> None:
        self.store.add(batch[1][0], key=batch[0][0], vector=batch[2][0])

    def nearest(self, vector: Any, **filters: Any) -> list[str]:
        return [
            str(hit.fragment.key) for hit in self.store.search(vector=vector, limit=10, min_similarity=-1, **filters)
        ]

    def hybrid(self, text: str, vector: Any) -> object:
        return self.store.search(text, 10, vector=vector)


class Chroma:
    def __init__(self, folder: Path) -> None:
        import chromadb

        client = chromadb.PersistentClient(str(folder))
        self.collection = client.get_or_create_collection(
            "bench", metadata={"hnsw:space": "cosine"}, embedding_function=None
        )

    def load(self, batches: Iterable[Batch]) -> None:
        for batch in batches:
            self.write(batch)

    def write(self, batch: Batch) -> None:
        self.collection.add(ids=batch[0], documents=batch[1], embeddings=batch[2])

    def nearest(self, vector: Any) -> list[str]:
        return list(self.collection.query(query_embeddings=[vector], n_results=10)["ids"][0])


class LanceDb:
    def __init__(self, folder: Path) -> None:
        import lancedb

        self.database = lancedb.connect(folder)
        self.table = self.database.open_table("bench") if (folder / "bench.lance").exists() else None

    def arrow(self, batch: Batch) -> Any:
        import pyarrow

        vectors = pyarrow.FixedSizeListArray.from_arrays(batch[2].ravel(), batch[2].shape[1])
        return pyarrow.table({"key": batch[0], "text": batch[1], "vector": vectors})

    def load(self, batches: Iterable[Batch]) -> None:
        import pyarrow

        table = self.table = self.database.create_table("bench", pyarrow.concat_tables(map(self.arrow, batches)))
        table.create_index(metric="cosine", index_type="IVF_HNSW_SQ")
        table.create_fts_index("text")

    def write(self, batch: Batch) -> None:
        self.opened().add(self.arrow(batch))

    def opened(self) -> Any:
        return self.table

    def nearest(self, vector: Any) -> list[str]:
        # With its default `ef` the recall is under the 0.97 that the comparison asks for.
        query = self.opened().search(vector).distance_type("cosine").ef(100).select(["key", "text", "_distance"])
        return list(query.limit(10).to_arrow()["key"].to_pylist())

    def hybrid(self, text: str, vector: Any) -> object:
        query = self.opened().search(query_type="hybrid").vector(vector).text(" ".join(re.findall(r"\w+", text)))
        return query.distance_type("cosine").limit(10).to_arrow()


class SqliteVec:
    def __init__(self, folder: Path) -> None:
        import pysqlite3
        import sqlite_vec

        self.sql = pysqlite3.connect(str(folder / "store.db"))
        self.sql.enable_load_extension(True)
        sqlite_vec.load(self.sql)
        self.sql.executescript("""
            pragma journal_mode = wal; pragma synchronous = full;
            create virtual table if not exists vectors using vec0(vector float[384] distance_metric=cosine);
            create virtual table if not exists texts using fts5(text, tokenize = 'porter unicode61');""")

    def load(self, batches: Iterable[Batch]) -> None:
        for batch in batches:
            self.write(batch)

    def write(self, batch: Batch) -> None:
        with self.sql:
            self.sql.executemany("insert into texts (rowid, text) values (?, ?)", zip(map(int, batch[0]), batch[1]))
            self.sql.executemany(
                "insert into vectors (rowid, vector) values (?, ?)", zip(map(int, batch[0]), map(bytes, batch[2]))
            )

    def nearest(self, vector: Any) -> list[str]:
        from array import array

        query = "select rowid from vectors where vector match ? and k = 10"
        return [str(key) for (key,) in self.sql.execute(query, [bytes(array("f", vector))])]

    def hybrid(self, text: str, vector: Any) -> object:
        words = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", text))
        query = "select rowid, text from texts where texts match ? order by rank limit 10"
        return self.sql.execute(query, [words]).fetchall(), self.nearest(vector)


SYSTEMS: dict[str, Any] = {"memcore": Memcore, "Chroma": Chroma, "LanceDB": LanceDb, "sqlite-vec": SqliteVec}

if __name__ == "__main__":
    print(SYSTEMS[sys.argv[1]](Path(sys.argv[2])).nearest([0.05] * 384))
