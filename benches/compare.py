"""Times two builds in alternating rounds: `compare.py DATA_FOLDER WORK_FOLDER OTHER_PYTHON OTHER_TARGET_FOLDER`.

OTHER_PYTHON has the other build's package and numpy installed, and OTHER_TARGET_FOLDER holds its `release/memcore`.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

import memcore
import overhead
import review
import speed
from common import built, latency, report, seconds
from tasks import bug_titles, locomo

ROUNDS = 5
TRANSFER_ROWS = 100_000


def at_scale(data: Path, folder: Path) -> dict[str, float]:
    figures = speed.measure("memcore", data, folder)
    medians = {name: figures[name]["median"] for name in ["cold_ms", "vector_ms", "hybrid_ms", "write_ms"]}
    return {"load_s": figures["load_s"], **medians}


def on_real_text(data: Path, folder: Path) -> dict[str, float]:
    conversation, titles = next(iter(locomo(data))), list(bug_titles(data).values())
    questions = [question for question, _ in conversation.questions[:100]]
    turns = [fragment["content"] for fragment in conversation.fragments]
    with memcore.open(folder / "real.db", project="bench") as store:
        store.warm_up()
        figures = {
            "embed_and_load_s": seconds(lambda: store.add_many(conversation.fragments)),
            "search_ms": latency(store.search, questions)["median"],
            "context_ms": latency(store.context, questions)["median"],
            "for_diff_ms": latency(store.for_diff, [review.large_diff(1000)] * 3)["median"],
            "ingest_ms": latency(
                lambda text: store.ingest([{"role": "user", "content": text}], session="s"), turns[:100]
            )["median"],
        }
    with memcore.open(folder / "plain.db", project="bench", model="none") as store:
        store.add_many({"key": str(key), "content": title} for key, title in enumerate(titles))
        figures["add_100kb_ms"] = latency(store.add, [f"{n} {' '.join(titles)[:90_000]}" for n in range(20)])["median"]
        figures["delete_ms"] = latency(lambda key: store.delete(key=str(key)), range(50))["median"]
    return figures


def transfers(folder: Path) -> dict[str, float]:
    def timed(action: str, file: str, store: str) -> float:
        command = [str(built("memcore")), "--project", "rows", "--model", "none", "--db", store, action, file]
        return seconds(lambda: subprocess.run(command, cwd=folder, check=True, capture_output=True))

    rows = (f"{row},Ticket {row} says that printer {row % 977} is jammed\n" for row in range(TRANSFER_ROWS))
    (folder / "rows.csv").write_text("key,content\n" + "".join(rows))
    return {
        "import_csv_s": timed("import", "rows.csv", "first.db"),
        "export_jsonl_s": timed("export", "out.jsonl", "first.db"),
        "export_csv_s": timed("export", "out.csv", "first.db"),
        "import_jsonl_s": timed("import", "out.jsonl", "second.db"),
    }


def one_round(data: Path, work: Path) -> dict[str, float]:
    with tempfile.TemporaryDirectory(dir=work) as name:
        folder = Path(name)
        small = {f"small_{call}_us": time for call, time in overhead.one_round("python", folder).items()}
        return {**small, **at_scale(data, folder), **on_real_text(data, folder), **transfers(folder)}


def main(data: Path, work: Path, other_python: str, other_target: str) -> None:
    builds = {"other": (other_python, other_target), "this": (sys.executable, os.environ["CARGO_TARGET_DIR"])}
    rounds: dict[str, list[dict[str, float]]] = {name: [] for name in builds}
    for number in range(ROUNDS):
        for name in sorted(builds, reverse=number % 2 == 1):
            python, target = builds[name]
            output = subprocess.check_output(
                [python, __file__, data, work], env={**os.environ, "CARGO_TARGET_DIR": target}
            )
            rounds[name].append(json.loads(output))
    results = {}
    for figure in rounds["this"][0]:
        other, this = ([each[figure] for each in rounds[name]] for name in builds)
        results[figure] = {
            "other": median(other),
            "this": median(this),
            "ratio": round(median(this) / median(other), 2),
            "ratio of the best": round(min(this) / min(other), 2),
        }
    report(work, "compare", results)


if __name__ == "__main__":
    data_folder, work_folder = Path(sys.argv[1]), Path(sys.argv[2])
    if sys.argv[3:]:
        main(data_folder, work_folder, *sys.argv[3:])
    else:
        print(json.dumps(one_round(data_folder, work_folder)))
