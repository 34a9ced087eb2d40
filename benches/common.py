"""Timing, and the results folder."""

import json
import os
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")
HERE = Path(__file__).parent


def built(program: str) -> Path:
    return Path(os.environ["CARGO_TARGET_DIR"]) / "release" / program


def latency(call: Callable[[T], object], inputs: Iterable[T]) -> dict[str, float]:
    """The median and the 95th percentile, in milliseconds."""
    times = []
    for value in inputs:
        start = time.perf_counter()
        call(value)
        times.append((time.perf_counter() - start) * 1e3)
    return {"median": round(float(np.median(times)), 3), "p95": round(float(np.percentile(times, 95)), 3)}


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return round(time.perf_counter() - start, 2)


def report(folder: Path, name: str, results: dict[str, Any]) -> None:
    (folder / f"{name}.json").write_text(json.dumps(results, indent=1))
    for label, figures in results.items():
        print(f"{name}: {label}: {json.dumps(figures)}", flush=True)
