"""Recall and injection on held-out real chats: `chats.py DATA_FOLDER WORK_FOLDER [--show]`.

The chats are Paul Gauthier's, with aider (Apache-2.0). Put `tests/fixtures/chat-history.md` from the source
distribution of aider-chat 0.86.2 into the data folder, as `aider-chat-history.md`. With `--show` it prints the
statements that were kept, and each case that fails.
"""

import hashlib
import re
import sys
import tempfile
from collections.abc import Iterator
from datetime import datetime, timedelta, timezone
from pathlib import Path

import memcore
from common import HERE, report
from conversations import DAYS_APART, Project, score
from tasks import read_json

HISTORY = "aider-chat-history.md"
SHA256 = "a9a89dfd830af253103f86ff25dcba55364b22db779664d2fb36a3c2fd058710"
# The questions are about the sessions that started before this.
END = datetime(2024, 8, 9, tzinfo=timezone.utc)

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


def read_sessions(data: Path) -> list[tuple[datetime, list[Message]]]:
    """The start and the messages of each session before `END` in which something was said."""
    file = data / HISTORY
    if not file.is_file() or hashlib.sha256(file.read_bytes()).hexdigest() != SHA256:
        raise SystemExit(f"{file} is missing, or is of another version; docs/benchmarks.md says what it needs")
    _, *parts = SESSION_START.split(file.read_text(encoding="utf-8"))
    starts = (datetime.fromisoformat(start).replace(tzinfo=timezone.utc) for start in parts[::2])
    sessions = ((start, list(messages(log))) for start, log in zip(starts, parts[1::2], strict=True) if start < END)
    return [(start, turns) for start, turns in sessions if turns]


def main(data: Path, work: Path, show: bool) -> None:
    questions = read_json(HERE / "data", "chat-questions.json")
    sessions = read_sessions(data)
    # The chats end a few days ago, so that the figures do not depend on when they are measured.
    shift = datetime.now(timezone.utc) - timedelta(days=DAYS_APART) - END
    with tempfile.TemporaryDirectory(dir=work) as folder, memcore.open(f"{folder}/chats.db") as store:
        project = store.scoped("aider")
        for number, (start, turns) in enumerate(sessions):
            # The history has no time for a message.
            timed = [{**turn, "at": start + shift + timedelta(seconds=place)} for place, turn in enumerate(turns)]
            project.ingest(timed, session=f"session-{number}")
        figures = score([Project("aider", project, questions["items"])], questions["unrelated"], show)
    size = {"sessions": len(sessions), "turns": sum(len(turns) for _, turns in sessions)}
    report(work, "chats", {"aider": {**figures, **size}})


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), "--show" in sys.argv[3:])
