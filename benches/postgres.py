"""memcore on PostgreSQL beside a plain pgvector table: `postgres.py DATA_FOLDER WORK_FOLDER [ROWS]… [--alone]`."""

import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import memcore
import psycopg
from common import HERE, built, latency, report, seconds
from pgvector.psycopg import register_vector
from workload import WIDTH, Floats, Workload, recall

sys.path.append(str(HERE.parent / "tests" / "postgres"))
from servers import Proxy, Server

SETTINGS = ("shared_buffers = 2GB", "maintenance_work_mem = 2GB", "max_wal_size = 8GB")
SMALL_PROJECT = 1000
QUERIES = 100

#: Each half takes its best 40, as pgvector's own example of hybrid search does, and any word may match.
FUSED = """
    WITH near AS (
        SELECT key, row_number() OVER () AS place
        FROM (SELECT key FROM plain ORDER BY vector <=> %(vector)s LIMIT 40) AS best
    ), matching AS (
        SELECT key, row_number() OVER () AS place FROM (
            SELECT key FROM plain,
                CAST(replace(plainto_tsquery('english', %(text)s)::text, '&', '|') AS tsquery) AS query
            WHERE words @@ query ORDER BY ts_rank(words, query) DESC LIMIT 40
        ) AS best
    )
    SELECT key, content FROM (
        SELECT key, sum(1.0 / (60 + place)) AS score FROM (TABLE near UNION ALL TABLE matching) AS found GROUP BY key
    ) AS fused JOIN plain USING (key) ORDER BY score DESC LIMIT 10
"""
Batch = tuple[list[str], list[str], Floats]


class Plain:
    def __init__(self, url: str) -> None:
        self.sql = psycopg.connect(url, autocommit=True)
        register_vector(self.sql)

    def load(self, batches: Iterable[Batch]) -> None:
        words = "words tsvector GENERATED ALWAYS AS (to_tsvector('english', content)) STORED"
        self.sql.execute(f"CREATE TABLE plain (key text PRIMARY KEY, content text, vector vector({WIDTH}), {words})")
        with self.sql.cursor().copy("COPY plain (key, content, vector) FROM STDIN (FORMAT BINARY)") as copy:
            copy.set_types(["text", "text", "vector"])
            for batch in batches:
                for row in zip(*batch):
                    copy.write_row(row)
        self.sql.execute("CREATE INDEX ON plain USING hnsw (vector vector_cosine_ops)")
        self.sql.execute("CREATE INDEX ON plain USING gin (words)")

    def write(self, batch: Batch) -> None:
        self.sql.execute("INSERT INTO plain VALUES (%s, %s, %s)", [column[0] for column in batch])

    def nearest(self, vector: Any) -> list[str]:
        return [key for (key,) in self.sql.execute("SELECT key FROM plain ORDER BY vector <=> %s LIMIT 10", [vector])]

    def hybrid(self, text: str, vector: Any) -> object:
        return self.sql.execute(FUSED, {"text": text, "vector": vector}).fetchall()


class Memcore:
    def __init__(self, url: str, project: str = "bench") -> None:
        self.store = memcore.open(url, project=project, model=f"external:{WIDTH}")

    def load(self, batches: Iterable[Batch]) -> None:
        rows = (row for batch in batches for row in zip(*batch))
        if self.store.add_many({"key": key, "content": text, "vector": vector} for key, text, vector in rows).failed:
            raise SystemExit("memcore refused some rows")

    def write(self, batch: Batch) -> None:
        self.store.add(batch[1][0], key=batch[0][0], vector=batch[2][0])

    def nearest(self, vector: Any) -> list[str]:
        return [str(hit.fragment.key) for hit in self.store.search(vector=vector, limit=10, min_similarity=-1)]

    def hybrid(self, text: str, vector: Any) -> object:
        return self.store.search(text, 10, vector=vector)


def hybrid_ms(system: Any, workload: Workload) -> dict[str, float]:
    pairs = list(zip(workload.query_texts, workload.query_vectors))
    latency(lambda pair: system.hybrid(*pair), pairs[-10:])
    return latency(lambda pair: system.hybrid(*pair), pairs[:QUERIES])


def write_ms(system: Any, workload: Workload, first: int) -> dict[str, float]:
    return latency(system.write, [workload.batch(first + number, 1) for number in range(50)])


def cold_ms(url: str, project: str) -> dict[str, float]:
    command = [str(built("memcore")), "search", "--db", url, "--project", project, "--mode", "keyword", "jar timestamp"]
    return latency(lambda _: subprocess.run(command, check=True, capture_output=True), range(20))


def measure(kind: Any, server: Any, workload: Workload) -> dict[str, Any]:
    def size() -> int:
        return int(server.sql("SELECT pg_database_size('memcore')"))

    system, batches, before = kind(server.url()), list(workload.batches()), size()
    figures: dict[str, Any] = {"load_s": seconds(lambda: system.load(batches))}
    server.sql("VACUUM ANALYZE", "CHECKPOINT")
    figures["disk_mb"] = round((size() - before) / 1e6)
    vectors = workload.query_vectors[:QUERIES]
    figures["recall"] = recall([system.nearest(vector) for vector in vectors], workload.exact()[:QUERIES])
    figures["vector_ms"] = latency(system.nearest, vectors)
    figures["hybrid_ms"] = hybrid_ms(system, workload)
    figures["write_ms"] = write_ms(system, workload, workload.rows)
    with Proxy(server.port) as proxy:
        distant = kind(server.url(port=proxy.port))
        proxy.delay = 0.005
        figures["hybrid_ms_at_5ms"] = hybrid_ms(distant, workload)
        figures["write_ms_at_5ms"] = write_ms(distant, workload, workload.rows + 100)
    return figures


def main(data: Path, work: Path, rows: int, with_plain: bool) -> None:
    workload = Workload(data, rows)
    with Server(*SETTINGS) as server:
        small = Memcore(server.url(), "small")
        small.load([workload.batch(2 * rows, SMALL_PROJECT)])
        results = {"small project alone": {"hybrid_ms": hybrid_ms(small, workload)}}
        results["memcore"] = measure(Memcore, server, workload)
        results["small project beside it"] = {"hybrid_ms": hybrid_ms(small, workload)}
        results["new process"] = {name: cold_ms(server.url(), name) for name in ("small", "bench")}
        if with_plain:
            results["plain"] = measure(Plain, server, workload)
    report(work, f"postgres_{rows}", results)


if __name__ == "__main__":
    sizes = [int(size) for size in sys.argv[3:] if size.isdigit()] or [100_000, 1_000_000]
    for size in sizes:
        main(Path(sys.argv[1]), Path(sys.argv[2]), size, "--alone" not in sys.argv)
