"""Mirrors a package's docs, and prints what changed since last time: `nightly_docs.py STORE DOCS CURSOR_FILE`.

The cursor is saved after its page has been handled, so a run that was killed repeats a page and misses nothing.
"""

import sys
from pathlib import Path

import memcore


def announce(change: memcore.Change) -> None:
    """Stands for whatever follows the store, such as a site's search index or a chat channel."""
    if change.fragment is None:
        print(f"deleted {change.id}")
    else:
        about = change.fragment.metadata
        print(f"{change.fragment.status} {about.get('path')}: {about.get('headings')}")


def follow(store: memcore.MemoryStore, saved: Path) -> None:
    cursor = saved.read_text() if saved.exists() else None
    while (page := store.changes(cursor=cursor)).changes:
        for change in page.changes:
            announce(change)
        cursor = page.cursor
        partial = saved.with_name(saved.name + ".partial")
        partial.write_text(cursor)
        partial.replace(saved)


if __name__ == "__main__":
    with memcore.open(sys.argv[1], project="docs") as opened:
        # Each release is unpacked into another folder, so the name says that it is the same mirror.
        report = opened.mirror(sys.argv[2], name="manual")
        for warning in report.warnings:
            print(warning.message, file=sys.stderr)
        follow(opened, Path(sys.argv[3]))
    print(f"{report.created} created, {report.updated} updated, {report.unchanged} unchanged, {report.removed} removed")
