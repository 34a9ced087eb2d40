"""The retrieval tasks. Each reads a whole upstream file, or any part of one; docs/benchmarks.md names the sources."""

import csv
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from common import HERE

PARAGRAPHS = 150
TUNING_CONVERSATIONS = 3
REPORTS, REPORT_LENGTHS = 300, range(1000, 6000)
# Up to closing punctuation; a Latin full stop ends a sentence only before white space.
SENTENCE = re.compile(r"\S.*?(?:[。！？]+[”」』）]*|[.!?]+[\"”')]*(?=\s)|$)", re.DOTALL)


@dataclass
class Corpus:
    """The fragments of one store, and its questions, each with the keys of its answers."""

    fragments: list[dict[str, Any]] = field(default_factory=list)
    questions: list[tuple[str, set[str]]] = field(default_factory=list)
    #: The words that answer a question, where a hit's passage should hold them.
    answers: dict[str, str] = field(default_factory=dict)


Parts = dict[str, list[Corpus]]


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


def reports(folder: Path) -> Iterator[Corpus]:
    """Long texts: a bug's title is the query, and its description, stored without the title, is the answer."""
    rows = [row for row in read_csv(folder / "hadoop-bugs.csv") if len(row["Description"]) in REPORT_LENGTHS][:REPORTS]
    fragments = [{"key": row["Issue id"], "content": row["Description"]} for row in rows]
    yield Corpus(fragments, [(row["Summary"], {row["Issue id"]}) for row in rows])


def articles(folder: Path) -> Iterator[Corpus]:
    """Long texts: each XQuAD article is one fragment."""
    corpus = Corpus()
    for number, article in enumerate(read_json(folder, "xquad*.en.json")["data"]):
        content = "\n\n".join(paragraph["context"] for paragraph in article["paragraphs"])
        corpus.fragments.append({"key": str(number), "content": content})
        for qa in (qa for paragraph in article["paragraphs"] for qa in paragraph["qas"]):
            corpus.questions.append((qa["question"], {str(number)}))
            corpus.answers[qa["question"]] = qa["answers"][0]["text"]
    yield corpus


def halves(corpora: Iterator[Corpus]) -> Parts:
    """One store, with the first half of its questions for tuning."""
    (corpus,) = corpora
    middle = len(corpus.questions) // 2
    tuning, held_out = (
        replace(corpus, questions=part) for part in (corpus.questions[:middle], corpus.questions[middle:])
    )
    return {"tuning": [tuning], "held out": [held_out]}


def all_tasks(folder: Path) -> dict[str, Parts]:
    """Each task's part for tuning the ranking, and the part that is only measured."""
    conversations = list(locomo(folder))
    tasks = {
        "locomo": {"tuning": conversations[:TUNING_CONVERSATIONS], "held out": conversations[TUNING_CONVERSATIONS:]},
        "chinese": halves(one_language(folder, "cmrc2018*.json", 0)),
        "korean": {
            "tuning": list(one_language(folder, "KorQuAD*.json", 0)),
            "held out": list(one_language(folder, "KorQuAD*.json", PARAGRAPHS)),
        },
        "chinese-english": halves(xquad(folder)),
        "hadoop": halves(hadoop(folder)),
        "reports": {"held out": list(reports(folder))},
        "articles": {"held out": list(articles(folder))},
    }
    for kind in ["paraphrase", "cross_language", "exact_term", "unanswerable"]:
        tasks[f"notes.{kind}"] = {"tuning": list(notes("shop", kind)), "held out": list(notes("telemetry", kind))}
    return tasks
