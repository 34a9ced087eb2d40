"""The built-in extractor on utterances that it was not fitted to: `capture.py DATA_FOLDER WORK_FOLDER`."""

import json
import sys
import tempfile
from pathlib import Path
from typing import Any

import memcore
from common import report


def kept_type(store: memcore.MemoryStore, number: int, text: str) -> Any:
    """Each utterance has a project of its own, so that none takes another back."""
    fragments = store.scoped(f"utterance-{number}").ingest([{"role": "user", "content": text}]).fragments
    return next((fragment.type for fragment in fragments if fragment.source.surface == "capture"), None)


def figures(judged: list[tuple[dict[str, Any], Any]]) -> dict[str, float]:
    right = [(utterance, found) for utterance, found in judged if utterance["keep"] and found]
    return {
        "precision": round(len(right) / sum(1 for _, found in judged if found), 3),
        "recall": round(len(right) / sum(utterance["keep"] for utterance, _ in judged), 3),
        "same type": round(sum(utterance["type"] == found for utterance, found in right) / len(right), 3),
    }


def main(data: Path, work: Path) -> None:
    utterances = [json.loads(line) for line in (data / "utterances.jsonl").read_text(encoding="utf-8").splitlines()]
    results = {}
    for model in ["multilingual", "none"]:
        with tempfile.TemporaryDirectory(dir=work) as folder, memcore.open(f"{folder}/store.db", model=model) as store:
            judged = [(each, kept_type(store, number, each["text"])) for number, each in enumerate(utterances)]
        for language in sorted({each["lang"] for each in utterances}):
            results[f"{language}, model {model}"] = figures([pair for pair in judged if pair[0]["lang"] == language])
    report(work, "capture", results)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
