"""Whether chores bring up no rule: `review_chores.py DATA_FOLDER WORK_FOLDER [--show]`.

The chores are what a real formatter and import sorter do to real packages, and those packages' version bumps. With
`--show` it prints each one that brings up a rule, except those that are held out.
"""

import difflib
import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import memcore
from common import report
from review_linter import RELEASES as TUNED_ON
from review_linter import download

HELD_OUT = {
    "jinja2": ["2.10.3"],
    "urllib3": ["1.24.3", "1.26.5", "1.26.12", "1.26.18"],
    "httpx": ["0.13.3", "0.18.2", "0.23.3", "0.27.2"],
}
TOOLS = {
    "formatting": ["format"],
    "a new line length": ["format", "--line-length", "120"],
    "sorted imports": ["check", "--select", "I", "--fix"],
}


def diffs(old: Path, new: Path, pattern: str) -> Iterator[str]:
    for file in sorted(old.rglob(pattern)):
        path = str(file.relative_to(old))
        before, after = (each.read_text(encoding="utf-8").splitlines(True) for each in (file, new / path))
        if before != after:
            yield "".join(difflib.unified_diff(before, after, f"a/{path}", f"b/{path}"))


def rewritten(release: Path, arguments: list[str]) -> list[str]:
    with tempfile.TemporaryDirectory(dir=release.parent) as name:
        shutil.copytree(release, name, dirs_exist_ok=True)
        command = [sys.executable, "-m", "ruff", *arguments, "--isolated", "--no-cache", "--quiet"]
        subprocess.run(command, cwd=name, check=True)
        return list(diffs(release, Path(name), "*.py"))


def chores(folder: Path, packages: dict[str, list[str]]) -> dict[str, list[str]]:
    """Each chore is the diff of one file."""
    releases = {name: [download(name, version, folder) for version in versions] for name, versions in packages.items()}
    found = {
        kind: [diff for oldest, *_ in releases.values() for diff in rewritten(oldest, arguments)]
        for kind, arguments in TOOLS.items()
    }
    pairs = (pair for versions in releases.values() for pair in pairwise(versions))
    bumps = [diff for old, new in pairs for diff in diffs(old, new, "_*version*.py")]
    return found | {"version bumps": bumps}


def main(data: Path, work: Path, show: bool) -> None:
    rules = [json.loads(line) for line in (data / "review-rules.jsonl").read_text(encoding="utf-8").splitlines()]
    results = {}
    with tempfile.TemporaryDirectory(dir=work) as name, memcore.open(f"{name}/s.db", project="p") as store:
        store.add_many((rule["rule"] for rule in rules), type="decision")
        for part, packages in {"tuned on": TUNED_ON, "held out": HELD_OUT}.items():
            for kind, changes in chores(Path(name).resolve(), packages).items():
                noisy = [diff for diff in changes if store.for_diff(diff).files[0].memories]
                results[f"{part}, {kind}"] = f"{len(changes) - len(noisy)} of {len(changes)}"
                for diff in noisy if show and packages is TUNED_ON else []:
                    print(f"{kind}:\n{diff}")
    report(work, "review_chores", results)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), "--show" in sys.argv[3:])
