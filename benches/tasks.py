"""The retrieval tasks. Each reads a whole upstream file, or any part of one; docs/benchmarks.md names the sources."""

import csv
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

from common import HERE

PARAGRAPHS = 150
# Up to closing punctuation; a Latin full stop ends a sentence only before white space.
SENTENCE = re.compile(r"\S.*?(?:[。！？]+[”」』）]*|[.!?]+[\"”')]*(?=\s)|$)", re.DOTALL)


@dataclass
class Corpus:
    """The fragments of one store, and its questions, each with the keys of its answers."""

    fragments: list[dict[str, Any]] = field(default_factory=list)
    questions: list[tuple[str, set[str]]] = field(default_factory=list)


def read_json(folder: Path, pattern: str) -> Any:
    files = sorted(folder.glob(pattern))
    if not files:
        raise SystemExit(f"{folder} has no file {pattern}; docs/benchmarks.md says what it needs")
    return json.loads(files[0].read_text(encoding="utf-8"))


def locomo(folder: Path) -> Iterator[Corpus]:
    for sample in read_json(folder, "locomo*.json"):
        corpus, conversation = Corpus(), sample["conversation"]
        for session in (name for name in conversation if re.fullmatch(r"session_\d+", name)):
            at = datetime.strptime(conversation[f"{session}_date_time"], "%I:%M %p on %d %B, %Y")
            for turn in conversation[session]:
                photo = f" [photo: {turn['blip_caption']}]" if turn.get("blip_caption") else ""
                values = {"key": turn["dia_id"], "session": session, "peer": turn["speaker"], "created_at": at}
                corpus.fragments.append({"content": f"{turn['speaker']}: {turn['text']}{photo}", **values})
        keys = {fragment["key"] for fragment in corpus.fragments}
        for question in sample["qa"]:
            if gold := keys.intersection(re.findall(r"D\d+:\d+", " ".join(question.get("evidence", [])))):
                corpus.questions.append((question["question"], gold))
        yield corpus


def paragraphs(data: Any) -> list[Any]:
    if isinstance(data, dict):
        return [paragraph for article in data["data"] for paragraph in article["paragraphs"]]
    # CMRC's own layout, which has no offsets.
    return [
        {
            "context": item["context_text"],
            "qas": [
                {
                    "question": qa["query_text"],
                    "answers": [{"answer_start": item["context_text"].find(str(qa["answers"][0]))}],
                }
                for qa in item["qas"]
            ],
        }
        for item in data
    ]


def sentences(source: list[Any], asked: list[Any]) -> Iterator[Corpus]:
    """A fragment per sentence. The answer to a question is the sentence in which its span starts."""
    corpus = Corpus()
    for number, (paragraph, translation) in enumerate(zip(source, asked)):
        spans = {f"{number}/{found.start()}": found for found in SENTENCE.finditer(paragraph["context"])}
        corpus.fragments += [{"key": key, "content": found.group()} for key, found in spans.items()]
        for qa, question in zip(paragraph["qas"], translation["qas"]):
            start = qa["answers"][0]["answer_start"]
            if gold := {key for key, found in spans.items() if found.start() <= start < found.end()}:
                corpus.questions.append((question["question"], gold))
    yield corpus


def one_language(folder: Path, pattern: str, first: int) -> Iterator[Corpus]:
    chosen = paragraphs(read_json(folder, pattern))[first : first + PARAGRAPHS]
    return sentences(chosen, chosen)


def xquad(folder: Path) -> Iterator[Corpus]:
    return sentences(paragraphs(read_json(folder, "xquad*.en.json")), paragraphs(read_json(folder, "xquad*.zh.json")))


def read_csv(path: Path) -> list[dict[str, str]]:
    csv.field_size_limit(1 << 30)
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def bug_titles(folder: Path) -> dict[str, str]:
    return {row["Issue id"]: row["Summary"] for row in read_csv(folder / "hadoop-bugs.csv")}


def hadoop(folder: Path) -> Iterator[Corpus]:
    """The later report of each duplicate pair is a query, and is not stored."""
    titles, earlier = bug_titles(folder), dict[str, set[str]]()
    for row in read_csv(folder / "hadoop-duplicates.csv"):
        for other in re.findall(r"\d+", row["Duplicate id"]):
            if {row["Issue id"], other} <= titles.keys() and other != row["Issue id"]:
                first, later = sorted([row["Issue id"], other], key=int)
                earlier.setdefault(later, set()).add(first)
    fragments = [{"key": key, "content": title} for key, title in titles.items() if key not in earlier]
    questions = [(titles[later], gold - earlier.keys()) for later, gold in earlier.items()]
    yield Corpus(fragments, [(query, gold) for query, gold in questions if gold])


def notes(project: str, kind: str) -> Iterator[Corpus]:
    for found in (each for each in read_json(HERE / "data", "notes.json")["projects"] if each["name"] == project):
        fragments = [{name: note[name] for name in ["key", "type", "content"]} for note in found["notes"]]
        yield Corpus(
            fragments, [(asked["query"], set(asked["gold"])) for asked in found["questions"] if asked["kind"] == kind]
        )


def all_tasks(folder: Path) -> dict[str, list[Corpus]]:
    tasks = {
        "locomo": locomo(folder),
        "chinese": one_language(folder, "cmrc2018*.json", 0),
        "korean": one_language(folder, "KorQuAD*.json", 0),
        "korean-next": one_language(folder, "KorQuAD*.json", PARAGRAPHS),
        "chinese-english": xquad(folder),
        "hadoop": hadoop(folder),
    }
    for project in ["shop", "telemetry"]:
        for kind in ["paraphrase", "cross_language", "exact_term", "unanswerable"]:
            tasks[f"notes-{project}.{kind}"] = notes(project, kind)
    return {name: list(corpora) for name, corpora in tasks.items()}
