"""Recall and injection on real transcripts, and the scenarios: `conversations.py DATA_FOLDER WORK_FOLDER [--show]`.

With `--show` it prints what was stored for each transcript, and each case that fails.
"""

import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime, timedelta, timezone
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple

import memcore
from common import HERE, report
from tasks import read_json

DAYS_APART = 3


class Project(NamedTuple):
    """A project that has taken in its conversations, and the questions about them."""

    name: str
    store: memcore.MemoryStore
    questions: list[dict[str, Any]]


def holds(text: str, groups: list[list[str]]) -> bool:
    """Whether the text has one alternative from every group."""
    return all(any(words.lower() in text.lower() for words in group) for group in groups)


def statements(store: memcore.MemoryStore) -> list[memcore.Fragment]:
    return [each for each in store.list() if each.source.surface != "derived" and each.status == "active"]


def score(projects: Iterable[Project], unrelated: list[str], show: bool) -> dict[str, float]:
    """Asks each project its questions and the unrelated prompts, each in a new conversation."""
    found, injected, lengths, silent, kept = [], [], [], [], []
    for name, project, items in projects:
        kept += statements(project)
        for number, item in enumerate(items):
            passages = project.search_conversations(item["question"], limit=5)
            found.append(any(holds(passage.text, item["keys"]) for passage in passages))
            text = project.inject(f"question-{number}", item["question"]).text
            injected.append(holds(text, item["keys"]))
            lengths.append(len(text))
            if show and not (found[-1] and injected[-1]):
                print(
                    f"found {found[-1]} of {len(passages)}, injected {injected[-1]} of {len(text)}: {item['question']}"
                )
                print(*(f"  passage: {passage.text[:200]!r}" for passage in passages), text, sep="\n")
        for number, prompt in enumerate(unrelated):
            text = project.inject(f"unrelated-{number}", prompt).text
            silent.append(not text)
            if show and not silent[-1]:
                print(f"not silent in {name}: {prompt}\n{text}")
    for fragment in kept if show else []:
        print(f"kept: {fragment.type}, {fragment.source.surface}: {fragment.content!r}")
    shares = {"in five passages": mean(found), "injected": mean(injected), "unrelated inject nothing": mean(silent)}
    figures = {name: round(share, 3) for name, share in shares.items()}
    return {**figures, "characters": round(mean(lengths)), "questions": len(found), "statements": len(kept)}


def transcripts(store: memcore.MemoryStore, data: Path, show: bool) -> dict[str, float]:
    questions = read_json(data, "transcript-questions.json")

    def ingested(name: str) -> Project:
        project = store.scoped(name)
        project.ingest_files(data / "transcripts" / name)
        return Project(name, project, [item for item in questions["items"] if item["project"] == name])

    return score(map(ingested, questions["projects"]), questions["unrelated"], show)


def passes(store: memcore.MemoryStore, scenario: dict[str, Any], show: bool) -> bool:
    sessions = scenario["sessions"]
    for number, turns in enumerate(sessions):
        start = datetime.now(timezone.utc) - timedelta(days=DAYS_APART * (len(sessions) - number))
        messages = [{**turn, "at": start + timedelta(minutes=place)} for place, turn in enumerate(turns)]
        store.ingest(messages, session=f"session-{number}")
    text = store.inject("later", scenario["ask"]).text
    leaked = [words for words in scenario["forbid"] if words.lower() in text.lower()]
    has_passed = holds(text, scenario["expect"]) and not leaked
    if show and not has_passed:
        print(
            f"\n{scenario['kind']}, {scenario['name']}: {scenario['ask']} {scenario['expect']}, leaked {leaked}\n{text}"
        )
        for each in store.list(status="all"):
            print(f"  stored: {each.type}, {each.status}: {each.content!r}")
    return has_passed


def scenarios(store: memcore.MemoryStore, name: str, cases: list[dict[str, Any]], show: bool) -> dict[str, str]:
    by_kind = defaultdict(list)
    for number, scenario in enumerate(cases):
        by_kind[scenario["kind"]].append(passes(store.scoped(f"{name}-{number}"), scenario, show))
    return {kind: f"{sum(results)} of {len(results)}" for kind, results in by_kind.items()}


def main(data: Path, work: Path, show: bool) -> None:
    sets = {
        "data": read_json(data, "scenarios.json"),
        "tuning": read_json(HERE / "data", "scenarios.json"),
        "held-out": read_json(HERE / "data", "scenarios-held-out.json"),
    }
    results: dict[str, Any] = {}
    with tempfile.TemporaryDirectory(dir=work) as folder:
        with memcore.open(f"{folder}/transcripts.db") as store:
            results["transcripts"] = transcripts(store, data, show)
        for name, cases in sets.items():
            with memcore.open(f"{folder}/{name}.db") as store:
                results[f"scenarios, {name}"] = scenarios(store, name, cases, show and name != "held-out")
    report(work, "conversations", results)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), "--show" in sys.argv[3:])
