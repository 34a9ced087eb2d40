"""Recall and injection on real chats: `chats.py DATA_FOLDER WORK_FOLDER [--show] [PART]`.

The chats are Paul Gauthier's, with aider (Apache-2.0). Put `tests/fixtures/chat-history.md` from the source
distribution of aider-chat 0.86.2 into the data folder, as `aider-chat-history.md`.

It measures the parts `tuning` and `held-out`, or only the one that is named. With `--show` it prints the statements
that were kept, and each case of `tuning` that fails.
"""

import argparse
import hashlib
import re
import tempfile
from collections.abc import Iterator
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import Any

import memcore
from common import HERE, report
from conversations import DAYS_APART, Project, score, statements
from tasks import read_json

HISTORY = "aider-chat-history.md"
SHA256 = "a9a89dfd830af253103f86ff25dcba55364b22db779664d2fb36a3c2fd058710"
# The name of each part on the command line, and in the file of questions.
PARTS = {"tuning": "tuned on", "held-out": "held out"}

SESSION_START = re.compile(r"^# aider chat started at (.+)$", re.MULTILINE)
# aider ends each line of the user's, and each output of its own, with two spaces. The rest is the model's.
USER_OR_TOOL = re.compile(r"((?:^#### .*  \n)+)|^>(?= )(?s:.*?)  \n(?=> |\n|\Z)", re.MULTILINE)
# Commands to aider, and the prompts that it writes itself. The question of an `/ask` is logged again on its own.
NOT_SAID = ("/", "!", "<blank>", "# Fix any errors below")

Message = dict[str, str]


def messages(log: str) -> Iterator[Message]:
    for place, part in enumerate(USER_OR_TOOL.split(log)):
        if not part or part.isspace():
            continue
        if place % 2 == 0:
            yield {"role": "assistant", "content": part.strip()}
            continue
        text = "\n".join(line.removeprefix("#### ").rstrip() for line in part.splitlines()).strip()
        if text and not text.startswith(NOT_SAID):
            yield {"role": "user", "content": text}


def utc(time: str) -> datetime:
    return datetime.fromisoformat(time).replace(tzinfo=timezone.utc)


def read_sessions(data: Path, since: datetime, end: datetime) -> list[tuple[datetime, list[Message]]]:
    """The start and the messages of each session from `since` to before `end` in which something was said."""
    file = data / HISTORY
    if not file.is_file() or hashlib.sha256(file.read_bytes()).hexdigest() != SHA256:
        raise SystemExit(f"{file} is missing, or is of another version; docs/benchmarks.md says what it needs")
    _, *parts = SESSION_START.split(file.read_text(encoding="utf-8"))
    logs = zip(map(utc, parts[::2]), parts[1::2], strict=True)
    sessions = ((start, list(messages(log))) for start, log in logs if since <= start < end)
    return [(start, turns) for start, turns in sessions if turns]


def measure(data: Path, work: Path, part: dict[str, Any], *, show_kept: bool, show_all: bool) -> dict[str, float]:
    """Scores one part in a store of its own."""
    end = utc(part["before"])
    sessions = read_sessions(data, utc(part["from"]), end)
    # The chats end a few days ago, so that the figures do not depend on when they are measured.
    shift = datetime.now(timezone.utc) - timedelta(days=DAYS_APART) - end
    with tempfile.TemporaryDirectory(dir=work) as folder, memcore.open(f"{folder}/chats.db") as store:
        project = store.scoped("aider")
        for number, (start, turns) in enumerate(sessions):
            # The history has no time for a message.
            timed = [{**turn, "at": start + shift + timedelta(seconds=place)} for place, turn in enumerate(turns)]
            project.ingest(timed, session=f"session-{number}")
        # `score` prints the kept statements only together with the failing cases.
        if show_kept and not show_all:
            for fragment in statements(project):
                print(f"kept: {fragment.type}, {fragment.source.surface}: {fragment.content!r}")
        figures = score([Project("aider", project, part["items"])], part["unrelated"], show_all)
    return {**figures, "sessions": len(sessions), "turns": sum(len(turns) for _, turns in sessions)}


def main(data: Path, work: Path, show: bool, only: str | None) -> None:
    questions = read_json(HERE / "data", "chat-questions.json")
    results = {
        name: measure(data, work, questions[PARTS[name]], show_kept=show, show_all=show and name == "tuning")
        for name in ([only] if only else PARTS)
    }
    report(work, "chats", results)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--show", action="store_true")
    parser.add_argument("part", nargs="?", choices=PARTS)
    # `parse_args` rejects a part that follows `--show` in older Pythons.
    arguments = parser.parse_intermixed_args()
    main(arguments.data, arguments.work, arguments.show, arguments.part)
