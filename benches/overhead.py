"""What a call costs through Python and Node beyond what it costs in Rust: `overhead.py WORK_FOLDER`."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

import memcore
from common import HERE, built, latency, report

ROUNDS = 5


def in_python(path: Path) -> dict[str, float]:
    with memcore.open(path, project="bench") as store:
        calls = {
            "search": lambda number: store.search(f"service {number % 100}"),
            "add": lambda number: store.add(f"A new note, number {number}"),
        }
        figures = {}
        for name, call in calls.items():
            latency(call, range(1000))
            figures[name] = latency(call, range(1000, 3000))["median"] * 1e3
        return figures


def one_round(language: str, work: Path) -> dict[str, float]:
    """No model runs, since its milliseconds would hide the difference. Each search returns five hits."""
    with tempfile.TemporaryDirectory(dir=work) as folder:
        path = Path(folder) / "store.db"
        with memcore.open(path, project="bench", model="none") as store:
            store.add_many(f"Service {number % 100} retries call n{number} after a pause" for number in range(1000))
        if language == "python":
            return in_python(path)
        command = [str(built("bench-overhead"))] if language == "rust" else ["node", str(HERE / "overhead.mjs")]
        figures: dict[str, float] = json.loads(subprocess.check_output([*command, path]))
        return figures


def main(work: Path) -> None:
    languages = ["rust", "python", "node"]
    rounds = [{language: one_round(language, work) for language in languages} for _ in range(ROUNDS)]
    results = {
        language: {f"{call}_us": round(median(each[language][call] for each in rounds)) for call in ["search", "add"]}
        for language in languages
    }
    report(work, "overhead", results)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
