"""Mirrors a ticket export into a store: `nightly_ingest.py STORE TICKETS.csv`.

It keeps no checkpoint. Each ticket has a key, so a run that was killed is finished by running it again.
"""

import csv
import sys
from collections.abc import Iterator

import memcore

PREFIX = "ticket/"


def mirror(store: memcore.MemoryStore, export: str) -> int:
    exported: set[str] = set()

    def tickets() -> Iterator[memcore.Item]:
        with open(export, newline="", encoding="utf-8") as file:
            for row in csv.DictReader(file):
                exported.add(PREFIX + row["id"])
                yield {"key": PREFIX + row["id"], "content": row["title"], "created_at": row["created"]}

    def show(progress: memcore.Progress) -> None:
        print(progress.stage, progress.done, file=sys.stderr, flush=True)

    report = store.add_many(tickets(), on_conflict="update", progress=show)
    for note in report.errors + report.warnings:
        print(f"{note.key}: {note.message}", file=sys.stderr)

    # Only after the whole export has been read is a missing ticket known to be removed.
    removed = [old.id for old in store.list(key_prefix=PREFIX, status="all") if old.key not in exported]
    for fragment_id in removed:
        store.delete(fragment_id)
    print(f"{report.created} created, {report.updated} updated, {report.duplicate} unchanged, {len(removed)} removed")
    return 1 if report.failed else 0


if __name__ == "__main__":
    with memcore.open(sys.argv[1], project="tickets") as opened:
        sys.exit(mirror(opened, sys.argv[2]))
