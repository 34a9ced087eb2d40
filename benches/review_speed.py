"""How review memory grows with its size: `review_speed.py DATA_FOLDER WORK_FOLDER`."""

import json
import os
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import memcore
from common import built, latency, report, seconds


def diff_among_many(rules: list[dict[str, Any]], folder: Path) -> dict[str, float]:
    """A diff of 500 real lines, among 1,000 rules and 20,000 comments that repeat the data set's own."""
    threads = [thread for rule in rules for thread in rule["threads"]]
    comments = [
        {
            "id": number + 1,
            "body": f"{thread['comment'][:300]} ({number})",
            "path": thread["path"],
            "diff_hunk": thread["diff"].split("\n", 2)[2],
            "author_association": "MEMBER",
        }
        for number, thread in enumerate(islice(cycle(threads), 20_000))
    ]
    (folder / "comments.json").write_text(json.dumps(comments))
    hunks: list[str] = []
    for thread in threads[::37]:
        if sum(hunk.count("\n") for hunk in hunks) < 500:
            hunks.append(thread["diff"])
    with memcore.open(folder / "diff.db", project="p") as store:
        texts = (f"{rule['rule']} ({number})" for number, rule in enumerate(islice(cycle(rules), 1000)))
        store.add_many(texts, type="decision")
        imported = seconds(lambda: store.import_file(folder / "comments.json"))
        whole = latency(store.for_diff, ["".join(hunks)] * 9)["median"]
        embedding = latency(store.embed, [hunks] * 9)["median"]
    return {
        "import, s": imported,
        "ms": whole,
        "embedding its hunks, ms": embedding,
        "ratio": round(whole / embedding, 2),
    }


def finding(number: int, titles: list[str]) -> dict[str, str]:
    return {
        "finding": titles[number % len(titles)],
        "path": f"src/part{number % 37}/file{number % 1999}.py",
        "rule": f"R{number % 41}",
        "code": f"value_{number} = compute({number})",
    }


def checks_among_many(titles: list[str], folder: Path, model: str) -> dict[str, float]:
    """100 findings, of which half have a verdict. With a model, only the latest 5,000 verdicts have vectors."""
    figures = {}
    findings = [finding(number if number % 2 else number + 10**6, titles) for number in range(100)]
    for size in (10_000, 100_000):
        with memcore.open(folder / f"{model}-{size}.db", project="p", model=model) as store:
            verdicts = (finding(number, titles) | {"verdict": "dismissed"} for number in range(size))
            store.add_many(
                {"content": each["finding"], "type": "review", "metadata": each, "embed": number >= size - 5000}
                for number, each in enumerate(verdicts)
            )
            figures[f"{size}, ms"] = latency(store.check_findings, [findings] * 7)["median"]
    return figures | {"ratio": round(figures["100000, ms"] / figures["10000, ms"], 2)}


def run(folder: Path, name: str, *arguments: str | Path) -> tuple[float, float]:
    """The seconds and the peak megabytes of one command, in a store with no model."""
    environment = os.environ | {
        "MEMCORE_DB": str(folder / f"{name}.db"),
        "MEMCORE_MODEL": "none",
        "MEMCORE_PROJECT": "p",
    }
    # GNU time measures the program alone. A child of this process would start with its memory.
    command = ["time", "--format=%M", built("memcore"), "review", *arguments]
    start = time.perf_counter()
    done = subprocess.run(
        command, cwd=folder, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True
    )
    return round(time.perf_counter() - start, 2), round(int(done.stderr.split()[-1]) / 1024, 1)


def commands(titles: list[str], folder: Path) -> dict[str, Any]:
    figures: dict[str, Any] = {}
    for size in (300, 3000):
        lines = (json.dumps(finding(number, titles) | {"verdict": "dismissed"}) for number in range(size))
        (folder / "verdicts.jsonl").write_text("\n".join(lines))
        figures[f"recording {size} verdicts, s"] = run(folder, str(size), "record", "--from", "verdicts.jsonl")[0]
    for size in (20_000, 200_000):
        (folder / "a.py").write_text("".join(f"x{number} = foo({number})\n" for number in range(size)))
        places = ({"artifactLocation": {"uri": "a.py"}, "region": {"startLine": line + 1}} for line in range(size))
        message = {"text": "Undefined name `foo`"}
        results = [{"ruleId": "F821", "message": message, "locations": [{"physicalLocation": each}]} for each in places]
        log = folder / "log.sarif"
        log.write_text(json.dumps({"version": "2.1.0", "runs": [{"results": results}]}))
        taken, peak = run(folder, "3000", "filter", log)
        figures[f"filtering {size} results"] = {
            "s": taken,
            "log, MB": round(log.stat().st_size / 2**20, 1),
            "peak, MB": peak,
        }
    return figures


def main(data: Path, work: Path) -> None:
    rules = [json.loads(line) for line in (data / "review-rules.jsonl").read_text(encoding="utf-8").splitlines()]
    titles = [thread["comment"][:100] for rule in rules for thread in rule["threads"] if thread["comment"].strip()]
    with tempfile.TemporaryDirectory(dir=work) as name:
        folder = Path(name).resolve()
        results: dict[str, Any] = commands(titles, folder)
        for model in ("none", "multilingual"):
            results[f"100 findings, model {model}"] = checks_among_many(titles, folder, model)
        results["500-line diff"] = diff_among_many(rules, folder)
    report(work, "review_speed", results)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
