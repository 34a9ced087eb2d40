"""memcore alone, as it grows and under load: `scale.py DATA_FOLDER WORK_FOLDER`."""

import itertools
import multiprocessing
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from multiprocessing.synchronize import Event
from pathlib import Path
from typing import Any

import numpy as np
from common import built, latency, report, seconds
from speed import from_new_process, in_new_process, private_megabytes, queries, search_command
from systems import Memcore
from workload import BATCH, Workload, recall

SIZES = [100_000, 1_000_000]
GROWN_ROWS = 2000


def load(data: Path, folder: Path, rows: int) -> dict[str, Any]:
    """The time includes making the rows, since a million would not fit beside the store's own memory."""
    workload, system, memory = Workload(data, rows), Memcore(folder), []

    def batches() -> Iterator[Any]:
        for batch in workload.batches():
            yield batch
            memory.append(private_megabytes())

    took = seconds(lambda: system.load(batches()))
    system.store.close()
    return {
        "load_s": took,
        "load_private_mb": round(max(memory)),
        "disk_mb": round((folder / "store.db").stat().st_size / 1e6),
    }


def search(data: Path, folder: Path, rows: int) -> dict[str, Any]:
    workload, system = Workload(data, rows), Memcore(folder)
    system.store.set_config("index", "scan")
    figures = queries(system, workload)
    rare = [system.nearest(vector, peer="rare") for vector in workload.query_vectors]
    figures["recall_with_0.1%_filter"] = recall(rare, workload.exact(every=1000))
    figures["filtered_ms"] = latency(lambda vector: system.nearest(vector, peer="rare"), workload.query_vectors)
    figures["cold_ms"] = from_new_process(search_command(folder, workload.query_texts[0]), 10)
    return figures


def with_graph(data: Path, folder: Path, rows: int) -> dict[str, Any]:
    workload, system = Workload(data, rows), Memcore(folder)
    system.store.set_config("index", "hnsw")
    start = time.perf_counter()
    system.nearest(workload.query_vectors[0])
    # A new thread takes a moment to name itself.
    time.sleep(0.2)
    while any((task / "comm").read_text().startswith("memcore-hnsw") for task in Path("/proc/self/task").iterdir()):
        time.sleep(0.2)
    return {
        "build_s": round(time.perf_counter() - start),
        "private_mb": round(private_megabytes()),
        **queries(system, workload),
    }


def keep_loading(data: Path, folder: Path, first: int, started: Event, stop: Event) -> None:
    workload, system = Workload(data, 0), Memcore(folder)
    for start in itertools.takewhile(lambda _: not stop.is_set(), itertools.count(first, BATCH)):
        system.load([workload.batch(start, BATCH)])
        started.set()


def beside_a_load(data: Path, folder: Path, rows: int) -> dict[str, Any]:
    workload, system, context = Workload(data, rows), Memcore(folder), multiprocessing.get_context("spawn")
    system.store.set_config("index", "auto")
    system.hybrid(workload.query_texts[0], workload.query_vectors[0])
    started, stop = context.Event(), context.Event()
    loader = context.Process(target=keep_loading, args=(data, folder, 2 * rows, started, stop))
    loader.start()
    started.wait()
    figures = {
        "vector_ms": latency(system.nearest, np.tile(workload.query_vectors, (5, 1))),
        "hybrid_ms": latency(
            lambda pair: system.hybrid(*pair), list(zip(workload.query_texts, workload.query_vectors)) * 3
        ),
    }
    waits = []
    for number in range(60):
        # Spaced out, so that each write meets the load at another point of its cycle.
        time.sleep(0.03)
        waits.append(latency(system.write, [workload.batch(rows + number, 1)])["median"])
    stop.set()
    loader.join()
    return {
        **figures,
        "write_ms": {
            "median": float(np.median(waits)),
            "p95": round(float(np.percentile(waits, 95)), 1),
            "max": max(waits),
        },
    }


def grown(data: Path, folder: Path) -> dict[str, Any]:
    """The same rows, loaded in bulk, and added by one short-lived process each."""
    workload, figures = Workload(data, GROWN_ROWS), {}
    for name in ["bulk", "single"]:
        system = Memcore(folder / name)
        if name == "bulk":
            system.load(workload.batches())
        else:
            for key, text, vector in zip(*workload.batch(0, GROWN_ROWS)):
                add = [
                    "add",
                    "--content",
                    text,
                    "--key",
                    key,
                    "--vector",
                    ",".join(map(str, vector)),
                    "--project",
                    "bench",
                ]
                subprocess.run([built("memcore"), *add, "--db", system.store.path], check=True, capture_output=True)
        figures[name] = queries(system, workload)
    return figures


def main(data: Path, work: Path) -> None:
    results = {}
    for rows in SIZES:
        with tempfile.TemporaryDirectory(dir=work) as name:
            folder = Path(name)
            results[f"{rows} rows"] = in_new_process(load, data, folder, rows) | in_new_process(
                search, data, folder, rows
            )
            results[f"{rows} rows, hnsw"] = in_new_process(with_graph, data, folder, rows)
            if rows == SIZES[0]:
                results[f"{rows} rows, beside a bulk load"] = beside_a_load(data, folder, rows)
    with tempfile.TemporaryDirectory(dir=work) as name:
        results[f"{GROWN_ROWS} rows, grown"] = grown(data, Path(name))
    report(work, "scale", results)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
