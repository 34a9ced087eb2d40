"""Whether a real review hunk brings up the rule that its reviewer applied: `review_rules.py DATA_FOLDER WORK_FOLDER`.

The repositories are sorted by name. The weights were fitted on those at even places, and the others are held out.
"""

import json
import math
import re
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import mean
from typing import Any

import memcore
from common import report

Rule = dict[str, Any]
Thread = dict[str, Any]
FIRST = 4


def words(text: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", text)]


def bm25(texts: dict[str, str], query: str) -> list[str]:
    """The keys of the best texts by plain BM25."""
    counts = {key: Counter(words(text)) for key, text in texts.items()}
    frequency = Counter(word for own in counts.values() for word in own)
    mean_length = mean(own.total() for own in counts.values())
    asked = set(words(query))

    def score(own: Counter[str]) -> float:
        damping = 1.2 * (0.25 + 0.75 * own.total() / mean_length)
        idf = {word: math.log(1 + (len(texts) - frequency[word] + 0.5) / (frequency[word] + 0.5)) for word in own}
        return sum(idf[word] * own[word] * 2.2 / (own[word] + damping) for word in asked & own.keys())

    return sorted(counts, key=lambda key: -score(counts[key]))[:FIRST]


def pull_requests(rules: list[Rule]) -> Iterator[list[tuple[str, Thread]]]:
    """Each pull request's threads with the keys of their rules, in the order in which the reviews began."""
    threads = sorted(((rule["key"], thread) for rule in rules for thread in rule["threads"]), key=lambda t: t[1]["at"])
    grouped = defaultdict(list)
    for key, thread in threads:
        grouped[thread["pr"]].append((key, thread))
    yield from grouped.values()


def ask(store: memcore.MemoryStore, rules: list[Rule], with_examples: bool) -> list[dict[str, float]]:
    """A thread never sees an example from its own pull request, or from a later time."""
    store.add_many(({"content": rule["rule"], "key": rule["key"]} for rule in rules), type="decision")
    texts = {rule["key"]: rule["rule"] for rule in rules}
    waiting: list[tuple[str, Thread]] = []
    results: list[dict[str, float]] = []
    for threads in pull_requests(rules):
        for key, example in [each for each in waiting if each[1]["at"] < threads[0][1]["at"]]:
            waiting.remove((key, example))
            store.add_example(key=key, diff=example["diff"], comment=example["comment"])
            texts[key] += "\n" + example["diff"]
        for key, thread in threads:
            found = store.for_diff(thread["diff"], 100_000).files[0].memories
            keys = [memory.fragment.key for memory in found]
            results.append(
                {"hit@4": key in keys[:FIRST], "BM25": key in bm25(texts, thread["diff"]), "shown": len(keys)}
            )
        waiting += threads if with_examples else []
    return results


def summary(results: list[dict[str, float]]) -> dict[str, float]:
    return {"hunks": len(results)} | {name: round(mean(each[name] for each in results), 3) for name in results[0]}


def main(data: Path, work: Path) -> None:
    by_repository = defaultdict(list)
    for line in (data / "review-rules.jsonl").read_text(encoding="utf-8").splitlines():
        rule = json.loads(line)
        by_repository[rule["repo"]].append(rule)
    results: dict[str, Any] = {}
    for label, with_examples in [("rules alone", False), ("with examples", True)]:
        parts: list[list[dict[str, float]]] = [[], []]
        for place, name in enumerate(sorted(by_repository)):
            with tempfile.TemporaryDirectory(dir=work) as folder, memcore.open(f"{folder}/s.db", project="p") as store:
                parts[place % 2] += ask(store, by_repository[name], with_examples)
        results |= {f"{label}, fitted": summary(parts[0]), f"{label}, held out": summary(parts[1])}
    report(work, "review_rules", results)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
