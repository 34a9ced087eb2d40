"""memcore and its peers on the same 100,000 rows, each in a process of its own: `speed.py DATA_FOLDER WORK_FOLDER`."""

import multiprocessing
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from common import HERE, built, latency, report, seconds
from systems import SYSTEMS
from workload import Workload, recall

ROWS = 100_000
#: sqlite-vec scans every row, so it gets fewer queries.
SLOW_QUERIES = 30


def private_megabytes(pid: object = "self") -> float:
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return int(status.get("RssAnon", "0 kB").split()[0]) / 1000


def peak_private_megabytes(command: list[Any]) -> int:
    peak = 0.0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, private_megabytes(process.pid))
    return round(peak)


def search_command(folder: Path, query: str) -> list[Any]:
    return [built("memcore"), "search", "--db", folder / "store.db", "--project", "bench", "-n", "10", "--", query]


def from_new_process(command: list[Any], runs: int) -> dict[str, float]:
    return latency(lambda _: subprocess.run(command, check=True, capture_output=True), range(runs))


def queries(system: Any, workload: Workload, most: Any = None) -> dict[str, Any]:
    vectors, texts = workload.query_vectors[:most], workload.query_texts[:most]
    figures: dict[str, Any] = {
        "recall": recall([system.nearest(vector) for vector in vectors], workload.exact()[:most])
    }
    figures["vector_ms"] = latency(system.nearest, vectors)
    if hasattr(system, "hybrid"):
        latency(lambda pair: system.hybrid(*pair), zip(texts[:20], vectors))
        figures["hybrid_ms"] = latency(lambda pair: system.hybrid(*pair), zip(texts, vectors))
    return figures


def load(name: str, data: Path, folder: Path) -> float:
    batches, system = list(Workload(data, ROWS).batches()), SYSTEMS[name](folder)
    return seconds(lambda: system.load(batches))


def use(name: str, data: Path, folder: Path) -> dict[str, Any]:
    workload, system = Workload(data, ROWS), SYSTEMS[name](folder)
    figures = queries(system, workload, SLOW_QUERIES if name == "sqlite-vec" else None)
    return {**figures, "write_ms": latency(system.write, [workload.batch(ROWS + number, 1) for number in range(200)])}


def in_new_process(work: Any, *arguments: object) -> Any:
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        result = pool.apply(work, arguments)
        pool.close()
        pool.join()
    return result


def measure(name: str, data: Path, folder: Path) -> dict[str, Any]:
    figures = {"load_s": in_new_process(load, name, data, folder)}
    figures["disk_mb"] = round(sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()) / 1e6)
    if name == "memcore":
        command = search_command(folder, "jar timestamp check fails the application master")
        from_new_process(command, 1)
        figures |= {"cold_ms": from_new_process(command, 30), "cold_private_mb": peak_private_megabytes(command)}
    else:
        figures["cold_ms"] = from_new_process([sys.executable, HERE / "systems.py", name, folder], 5)
    return {**figures, **in_new_process(use, name, data, folder)}


def main(data: Path, work: Path, names: list[str]) -> None:
    results = {}
    for name in names or SYSTEMS:
        with tempfile.TemporaryDirectory(dir=work) as folder:
            results[name] = measure(name, data, Path(folder))
    report(work, "speed", results)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
