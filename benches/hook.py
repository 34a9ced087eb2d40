"""The prompt hook among many stored turns, and how capture grows: `hook.py DATA WORK [OTHER_MEMCORE]`.

`OTHER_MEMCORE` is another build of the program, whose hook is timed in turn on a store with no turns.
"""

import json
import os
import sqlite3
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import memcore
import numpy as np
from common import built, latency, report, seconds
from tasks import read_csv

TURNS = 50_000
TURNS_PER_SESSION = 40
NOTES = 200
PROMPTS = 60
REPLY_CHARACTERS = 1500


def random_vectors(texts: Sequence[str]) -> list[list[float]]:
    vectors: list[list[float]] = np.random.default_rng().standard_normal((len(texts), 384)).tolist()
    return vectors


def fill(path: Path, bugs: list[dict[str, str]]) -> float:
    """Stores bug titles as requests and their descriptions as replies. Returns the seconds taken.

    Embedding them all would take a quarter of an hour, and a hook's time does not depend on what the vectors
    mean. So they are random, and the store is then told that the default model made them.
    """
    exchanges = islice(cycle(bug for bug in bugs if bug["Description"].strip()), TURNS // 2)
    pairs = ((bug["Summary"], bug["Description"][:REPLY_CHARACTERS]) for bug in exchanges)
    turns = [{"role": role, "content": text} for pair in pairs for role, text in zip(["user", "assistant"], pair)]
    with memcore.open(path, project="bench", model="external:384", embedder=random_vectors) as store:
        store.set_config("capture.mode", "explicit")
        starts = range(0, TURNS, TURNS_PER_SESSION)
        taken = seconds(lambda: [store.ingest(turns[at : at + TURNS_PER_SESSION], session=str(at)) for at in starts])
    with sqlite3.connect(path) as sql:
        sql.executescript("UPDATE models SET name = 'multilingual-v2'; DELETE FROM calibrations;")
    sql.close()
    return taken


def run(program: Path, store: Path, arguments: list[str], text: str = "") -> str:
    environment = {**os.environ, "MEMCORE_DB": str(store), "MEMCORE_PROJECT": "bench"}
    return subprocess.run(
        [program, *arguments], input=text, env=environment, capture_output=True, text=True, check=True
    ).stdout


def hook_times(stores: dict[str, tuple[Path, Path]], titles: list[str]) -> dict[str, dict[str, float]]:
    """The builds take turns, so that a noisy host slows them alike."""
    times: dict[str, list[float]] = {name: [] for name in stores}
    notes = "\n".join(json.dumps({"content": text}) for text in titles[-NOTES:])
    for program, store in stores.values():
        run(program, store, ["import", "-", "--format", "jsonl"], notes)
        run(program, store, ["search", "warm up"])
    for number, title in enumerate(titles[:PROMPTS]):
        event = json.dumps({"hook_event_name": "UserPromptSubmit", "session_id": f"new-{number}", "prompt": title})
        for name, (program, store) in stores.items():
            times[name].append(latency(partial(run, program, store, ["hook"]), [event])["median"])
    return {name: {"median ms": round(float(np.median(own)), 1)} for name, own in times.items()}


def growth(folder: Path, exchanges: int) -> dict[str, float]:
    """One long conversation in which every fifth request is a decision, with no model."""
    lines = []
    for number in range(exchanges):
        request = f"Please tidy up the file part{number}.py"
        if number % 5 == 0:
            request = f"We decided to use tool{number} for the unit{number} service."
        edit = {
            "type": "tool_use",
            "id": f"t{number}",
            "name": "Edit",
            "input": {"file_path": f"/gone/part{number}.py"},
        }
        for place, (role, content) in enumerate([("user", request), ("assistant", [edit]), ("assistant", "Done.")]):
            ids = {"uuid": f"{number}-{place}", "parentUuid": f"{number - 1}-2", "sessionId": "s", "cwd": "/gone"}
            lines.append(json.dumps({"type": role, "message": {"content": content}, **ids}) + "\n")
    transcript = folder / f"{exchanges}.jsonl"
    transcript.write_text("".join(lines))
    with memcore.open(folder / f"{exchanges}.db", project="bench", model="none") as store:
        stored = seconds(lambda: store.ingest_files(transcript))
        decisions = len(list(store.list(types="decision")))
        return {
            "store s": stored,
            "decisions": decisions,
            "delete s": seconds(lambda: store.delete_where(types="decision")),
        }


def main(data: Path, work: Path, others: list[str]) -> None:
    bugs = read_csv(data / "hadoop-bugs.csv")
    with tempfile.TemporaryDirectory(dir=work) as name:
        folder = Path(name)
        results = {f"{size} exchanges": growth(folder, size) for size in [1_000, 10_000]}
        results["storing the turns"] = {"s": fill(folder / "full.db", bugs)}
        stores = {
            "with the turns": (built("memcore"), folder / "full.db"),
            "with none": (built("memcore"), folder / "empty.db"),
        }
        if others:
            stores["the other build, with none"] = (Path(others[0]), folder / "other.db")
        results |= hook_times(stores, [bug["Summary"] for bug in bugs])
    report(work, "hook", results)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
