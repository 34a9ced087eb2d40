"""How time and memory grow with the store and the input: `growth.py WORK_FOLDER [OPERATION]...`.

Each operation runs in a new process, on a copy of a store of the usual size and then of ten times that. The store has
no model, so that embedding does not hide the rest. The process may use at most 1.5 GB.
"""

import json
import multiprocessing
import random
import re
import resource
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import memcore
from common import report

#: How many notes the usual store has. It has a tenth as many exchanges, verdicts and documents.
USUAL = 2000
MEMORY_CAP = 1_500_000_000
WORDS = [f"{start}{end}" for start in ("cache", "queue", "order", "token", "index") for end in range(400)]

Operation = Callable[[Any, int, Path], object]


def note(number: int) -> str:
    return " ".join(random.Random(number).choices(WORDS, k=12))


def exchanges(size: int) -> list[dict[str, str]]:
    messages = []
    for number in range(size // 10):
        said = f"We decided to use tool{number} for service{number}." if number % 5 == 0 else f"Look at {note(number)}"
        messages += [{"role": "user", "content": said}, {"role": "assistant", "content": note(-number)}]
    return messages


def finding(number: int) -> dict[str, str]:
    return {"finding": f"finding {number}", "path": f"f{number % 50}.py", "rule": "R1", "code": f"x{number} = 1"}


def diff(lines: int) -> str:
    return f"--- a/f1.py\n+++ b/f1.py\n@@ -0,0 +1,{lines} @@\n" + "".join(f"+{note(n)}\n" for n in range(lines))


def linter_log(size: int) -> str:
    def result(number: int) -> dict[str, Any]:
        region = {"startLine": number + 1, "snippet": {"text": f"x{number} = 1"}}
        place = {"artifactLocation": {"uri": f"f{number % 50}.py"}, "region": region}
        return {"ruleId": "R1", "message": {"text": f"finding {number}"}, "locations": [{"physicalLocation": place}]}

    run = {"tool": {"driver": {"name": "linter"}}, "results": [result(number) for number in range(size)]}
    return json.dumps({"version": "2.1.0", "runs": [run]})


def prepare(size: int, folder: Path) -> None:
    store: Any = memcore.open(folder / "store.db", project="p", model="none")
    store.add_many({"content": note(number), "key": str(number), "tags": [f"t{number % 2}"]} for number in range(size))
    store.ingest(exchanges(size), session="long", peer="ada")
    (folder / "docs").mkdir()
    for number in range(size // 10):
        store.record_review(verdict="dismissed", **finding(number))
        (folder / "docs" / f"{number}.md").write_text(f"# Page {number}\n{note(number)}\n")
    lines = ({"type": turn["role"], "message": {"content": turn["content"]}} for turn in exchanges(size))
    (folder / "transcript.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    (folder / "log.sarif").write_text(linter_log(size))
    store.export(folder / "export.jsonl")
    store.close()


def some_id(store: Any, key: str = "7") -> str:
    return str(store.get(key=key).id)


#: These work on a few rows, and may at most load an index or check the store for copies of a deleted text.
ON_FEW_ROWS: dict[str, Operation] = {
    "add": lambda store, *_: store.add("one more note"),
    "update": lambda store, *_: store.update(key="7", content="another text"),
    "pin": lambda store, *_: store.pin(key="7"),
    "supersede": lambda store, *_: store.supersede(key="7", by=some_id(store, "8")),
    "get": lambda store, *_: store.get(key="7"),
    "history": lambda store, *_: store.history(key="7"),
    "mark_used": lambda store, *_: store.mark_used([some_id(store)]),
    "search": lambda store, *_: store.search(note(7)),
    "search_many": lambda store, *_: store.search_many([note(number) for number in range(10)]),
    "context": lambda store, *_: store.context(note(7)),
    "changes": lambda store, *_: store.changes(),
    "delete": lambda store, *_: store.delete(key="7"),
    "ingest": lambda store, *_: store.ingest([{"role": "user", "content": "We decided to use pnpm."}], session="long"),
    "inject": lambda store, *_: store.inject("new", prompt=f"What about {note(7)}?"),
    "search_conversations": lambda store, *_: store.search_conversations(note(7)),
    "record_review": lambda store, *_: store.record_review(verdict="fixed", **finding(7)),
    "feedback": lambda store, *_: store.feedback(key="7", helpful=True),
    "add_example": lambda store, *_: store.add_example(key="7", diff=diff(5)),
    "ask": lambda store, *_: store.ask(note(7)),
}
#: These have ten times as much to do.
ON_ALL_ROWS: dict[str, Operation] = {
    "add_many": lambda store, size, _: store.add_many(note(size + number) for number in range(size)),
    "list": lambda store, *_: sum(1 for _ in store.list()),
    "count": lambda store, *_: store.count(tags="t1"),
    "context without a limit": lambda store, *_: store.context(budget=10**8),
    "tidy": lambda store, *_: store.tidy(),
    "delete_where": lambda store, *_: store.delete_where(tags="t1"),
    "delete_where, captured": lambda store, *_: store.delete_where(types="decision"),
    "wipe": lambda store, *_: store.wipe(),
    "sweep": lambda store, *_: store.sweep(now="600d"),
    "scrub": lambda store, *_: store.scrub("cache17"),
    "ingest_files": lambda store, _, folder: store.ingest_files([folder / "transcript.jsonl"], project="new"),
    "compact": lambda store, *_: store.compact("long"),
    "sessions": lambda store, *_: store.sessions(),
    "session": lambda store, *_: store.session("long"),
    "search_turns": lambda store, *_: store.search_turns("cache17"),
    "delete_session": lambda store, *_: store.delete_session("long"),
    "check_findings": lambda store, size, _: store.check_findings([finding(number) for number in range(size // 10)]),
    "for_diff": lambda store, size, _: store.for_diff(diff(size // 20)),
    "filter_sarif": lambda store, _, folder: store.filter_sarif((folder / "log.sarif").read_text()),
    "learn_rules": lambda store, *_: store.learn_rules(),
    "stale": lambda store, _, folder: store.stale(root=folder),
    "peer_card": lambda store, *_: store.peer_card("ada"),
    "reflect": lambda store, *_: store.reflect("ada", force=True),
    "merge_peers": lambda store, *_: store.merge_peers("ada", "lovelace"),
    "erase_peer": lambda store, *_: store.erase_peer("ada"),
    "retro": lambda store, *_: store.retro("yearly"),
    "sync": lambda store, *_: store.sync(store.path.with_name("target")),
    "import_file": lambda store, _, folder: memcore.open(store.path.with_name("new.db"), model="none").import_file(
        folder / "export.jsonl"
    ),
    "mirror": lambda store, _, folder: store.mirror(folder / "docs"),
    "export": lambda store, *_: store.export(store.path.with_name("export.jsonl")),
    "backup": lambda store, *_: store.backup(store.path.with_name("backup.db")),
    "recover": lambda store, *_: store.recover(store.path.with_name("saved.db")),
    "copy_to": lambda store, *_: store.copy_to(store.path.with_name("copy.db")),
    "check": lambda store, *_: store.check(),
    "stats": lambda store, *_: store.stats(),
    "reindex": lambda store, *_: store.reindex(rebuild=True),
    "merge_projects": lambda store, *_: store.merge_projects("p", "q"),
}
OPERATIONS = ON_FEW_ROWS | ON_ALL_ROWS


def peak_megabytes() -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def measure(name: str, size: int, folder: Path) -> tuple[float, float]:
    """Milliseconds of processor time, and megabytes added to the peak."""
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))
    with tempfile.TemporaryDirectory() as scratch:
        store = memcore.open(shutil.copy(folder / "store.db", scratch), project="p")
        memory, start = peak_megabytes(), time.process_time()
        OPERATIONS[name](store, size, folder)
        return (time.process_time() - start) * 1e3, peak_megabytes() - memory


def main(work: Path, names: list[str]) -> None:
    results = {}
    with tempfile.TemporaryDirectory() as scratch, multiprocessing.Pool(1, maxtasksperchild=1) as pool:
        folders = {size: Path(scratch) / str(size) for size in (USUAL, 10 * USUAL)}
        for size, folder in folders.items():
            folder.mkdir()
            pool.apply(prepare, (size, folder))
        for name in names or OPERATIONS:
            times, memory = zip(*(pool.apply(measure, (name, *each)) for each in folders.items()), strict=True)
            results[name] = {
                "job": "few rows" if name in ON_FEW_ROWS else "all rows",
                "ms": [round(each, 1) for each in times],
                "growth": round(times[1] / times[0], 1),
                "MB": [round(each) for each in memory],
            }
    report(work, "growth", results)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
