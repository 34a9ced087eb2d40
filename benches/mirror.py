"""Mirroring documents: `mirror.py WORK_FOLDER [releases|rerun]`. Without a part's name it runs both.

`releases` takes two packages' docs through five releases each, which pip downloads, and compares the result with a
fresh mirror of each release. `rerun` times a first run and a second over 10,000 small files, with the default model.
"""

import random
import subprocess
import sys
import tarfile
import tempfile
from collections import Counter
from pathlib import Path

import memcore
from common import report, seconds

RELEASES = {
    "click": ["7.1.2", "8.0.4", "8.1.7", "8.2.1", "8.3.0"],
    "markdown": ["3.3.7", "3.4.4", "3.5.2", "3.7", "3.8.2"],
}
FILES = 10_000
WORDS = ["cache", "queue", "request", "timeout", "index", "worker", "retry", "schema", "token", "session", "backup"]


def docs_of(package: str, version: str, work: Path, into: Path) -> Path:
    release = f"{package}-{version}"
    saved = work / "sdists" / release
    if not any(saved.glob("*.tar.gz")):
        download = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--no-binary", package]
        subprocess.run([*download, "--dest", str(saved), f"{package}=={version}"], check=True)
    with tarfile.open(next(saved.glob("*.tar.gz"))) as tar:
        tar.extractall(into / release, filter="data")
    [docs] = (into / release).glob("*/docs")
    return docs


def sections(store: memcore.MemoryStore) -> Counter[tuple[str, ...]]:
    """Each current section's text, status, file and lines."""
    return Counter((each.content, each.status, repr(each.files)) for each in store.list())


def releases(work: Path) -> None:
    results = {}
    for package, versions in RELEASES.items():
        with tempfile.TemporaryDirectory(dir=work) as name:
            folder = Path(name)
            with memcore.open(folder / "kept.db", project=package, model="none") as kept:
                for version in versions:
                    docs = docs_of(package, version, work, folder)
                    paths = {each.id: each.metadata["path"] for each in kept.list()}
                    done = kept.mirror(docs, name="docs")
                    with memcore.open(folder / f"{version}.db", project=package, model="none") as fresh:
                        fresh.mirror(docs, name="docs")
                        wanted, found = sections(fresh), sections(kept)
                    moved = [each for each in kept.list() if paths.get(each.id) not in (None, each.metadata["path"])]
                    results[f"{package} {version}"] = {
                        "sections": sum(wanted.values()),
                        "created": done.created,
                        "updated": done.updated,
                        "removed": done.removed,
                        "kept their id in another file": len(moved),
                        "stale": sum((found - wanted).values()),
                        "missing": sum((wanted - found).values()),
                    }
    report(work, "mirror_releases", results)


def rerun(work: Path) -> None:
    words = random.Random(0)
    with tempfile.TemporaryDirectory(dir=work) as name:
        docs = Path(name) / "docs"
        for number in range(FILES):
            file = docs / str(number // 100) / f"{number}.md"
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(f"# Note {number}\n\nThe {' '.join(words.choices(WORDS, k=40))}.\n")
        runs: list[memcore.Mirrored] = []
        with memcore.open(Path(name) / "rerun.db", project="docs") as store:
            store.warm_up()
            first, second = (seconds(lambda: runs.append(store.mirror(docs))) for _ in range(2))
            assert (runs[0].created, runs[1].unchanged, store.stats().waiting) == (FILES, FILES, 0)
    figures = {"first s": first, "rerun s": second, "rerun %": round(100 * second / first, 2)}
    report(work, "mirror_rerun", {f"{FILES} files": figures})


if __name__ == "__main__":
    parts = {"releases": releases, "rerun": rerun}
    for part in sys.argv[2:] or parts:
        parts[part](Path(sys.argv[1]))
