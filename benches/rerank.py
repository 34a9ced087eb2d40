"""Search without and with the cross-encoder, on a sample of the held-out questions: `rerank.py DATA WORK`."""

import sys
from pathlib import Path

from common import report
from quality import evaluate, loaded
from tasks import all_tasks

TASKS = ["locomo", "chinese", "korean", "chinese-english", "hadoop", "notes.paraphrase", "notes.cross_language"]
#: The cross-encoder is slow, so each task gets about this many questions.
QUESTIONS = 50


def main(data: Path, work: Path) -> None:
    tasks, results = all_tasks(data), {}
    for task in TASKS:
        corpora = tasks[task]["held out"]
        every = max(1, sum(len(corpus.questions) for corpus in corpora) // QUESTIONS)
        loaded(work, corpora[0]).search(corpora[0].questions[0][0], rerank=True, touch=False)
        results[f"{task}, without"] = evaluate(work, corpora, every)
        results[f"{task}, with"] = evaluate(work, corpora, every, rerank=True)
    report(work, "rerank", results)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
