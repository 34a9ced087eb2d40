"""How often an unrelated question gets no hits, by model and store size: `unrelated.py DATA WORK [MODEL]...`.

The stores hold real text about software: bug titles, and then sentences from the bugs' descriptions.
"""

import random
import sys
from pathlib import Path
from statistics import mean

import memcore
from common import HERE, report
from tasks import SENTENCE, locomo, read_csv, read_json

MODELS = ["multilingual", "multilingual-large", "multilingual-v1", "english"]
SIZES = [10, 600, 10_000]
SENTENCE_LENGTHS = range(30, 120)


def texts(data: Path) -> list[str]:
    rows = read_csv(data / "hadoop-bugs.csv")
    random.Random(0).shuffle(rows)
    lines = (line for row in rows for line in row["Description"].splitlines())
    sentences = (text for line in lines for text in SENTENCE.findall(line) if len(text) in SENTENCE_LENGTHS)
    return list(dict.fromkeys([*(row["Summary"] for row in rows), *sentences]))


def main(data: Path, work: Path, models: list[str]) -> None:
    everyday = read_json(HERE / "data", "unrelated.json")["questions"]
    questions = {**everyday, "locomo": [query for query, _ in list(locomo(data))[-1].questions[::2]]}
    corpus, results = texts(data), {}
    for model in models or MODELS:
        store = memcore.open(work / f"unrelated-{model}.db", project="bench", model=model)
        for size in SIZES:
            part = store.scoped(f"size-{size}")
            part.add_many(corpus[:size])
            results[f"{model}, {part.stats().fragments} fragments"] = {
                source: round(mean(not part.search(query, touch=False) for query in queries), 3)
                for source, queries in questions.items()
            }
    report(work, "unrelated", results)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
