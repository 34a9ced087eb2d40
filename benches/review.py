"""What reworded findings and changes bring up, and how long a large diff takes: `review.py WORK_FOLDER`."""

import difflib
import json
import sys
import tempfile
from itertools import chain, cycle, islice
from pathlib import Path
from statistics import mean
from typing import Any

import memcore
from common import HERE, latency, report

FINDINGS: list[dict[str, str]] = json.loads((HERE / "data" / "findings.json").read_text(encoding="utf-8"))["findings"]
REASONS = [None, "Out of scope for this change", "The caller handles it, and tests cover that", "已在网关层处理"]


def rewordings(store: memcore.MemoryStore, path: str | None) -> dict[str, Any]:
    """With a `path`, all findings are in that one file, so that paths tell nothing."""
    for each, reason in zip(FINDINGS, cycle(REASONS)):
        store.record_review(each["finding"], "dismissed", path=path or each["path"], reason=reason)
    reworded = [{"finding": each["reworded"], "path": path or each["path"]} for each in FINDINGS]
    checked = store.check_findings(reworded, lambda *_: None)
    related = [[earlier.finding for earlier in result.related] for result in checked]
    return {
        "in related": round(sum(each["finding"] in own for each, own in zip(FINDINGS, related)) / len(FINDINGS), 3),
        "first": round(sum([each["finding"]] == own[:1] for each, own in zip(FINDINGS, related)) / len(FINDINGS), 3),
        "suppressed": sum(result.suppress for result in checked),
        "ms": latency(lambda finding: store.check_findings([finding], lambda *_: None), reworded),
    }


def changes(store: memcore.MemoryStore) -> dict[str, float]:
    hunks = json.loads((HERE / "data" / "hunks.json").read_text(encoding="utf-8"))
    store.add_many((pair["note"] for pair in hunks["pairs"]), type="decision")

    def brought_up(change: dict[str, Any]) -> list[str]:
        diff = "\n".join(difflib.unified_diff([], change["added"], "/dev/null", change["path"], lineterm=""))
        return [bearing.fragment.content for bearing in store.for_diff(diff).files[0].memories]

    found = [(pair["note"], brought_up(pair)) for pair in hunks["pairs"]]
    return {
        "its decision": round(mean(note in own for note, own in found), 3),
        "others with it": round(mean(len(set(own) - {note}) for note, own in found), 2),
        "none for an unrelated change": round(mean(not brought_up(change) for change in hunks["unrelated"]), 3),
    }


def large_diff(lines: int) -> str:
    """This project's own source, as new files."""
    files = sorted((HERE.parent / "core").rglob("*.rs"))
    diffs = (difflib.unified_diff([], file.read_text().splitlines(True), "/dev/null", file.name) for file in files)
    return "".join(islice(chain.from_iterable(diffs), lines))


def main(work: Path) -> None:
    with tempfile.TemporaryDirectory(dir=work) as folder, memcore.open(f"{folder}/store.db", project="own") as store:
        results = {"own paths": rewordings(store, None), "one path": rewordings(store.scoped("one"), "a.py")}
        results["changes"] = changes(store.scoped("decisions"))
        results["5,000-line diff, ms"] = latency(store.for_diff, [large_diff(5000)] * 5)
    report(work, "review", results)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
