"""Draws the README's chart from speed.py's results: `chart.py WORK_FOLDER PICTURE`."""

import json
import sys
from pathlib import Path

from matplotlib.figure import Figure

PANELS = {
    "cold_ms": "New process to first answer (ms)",
    "vector_ms": "Vector query (ms)",
    "hybrid_ms": "Hybrid query (ms)",
    "write_ms": "One durable write (ms)",
    "load_s": "Bulk load (s)",
    "disk_mb": "Disk (MB)",
}


def main(work: Path, picture: Path) -> None:
    results = json.loads((work / "speed.json").read_text())
    figure = Figure(figsize=(10.5, 4.2), layout="constrained")
    figure.suptitle("100,000 memories on 2 cores; medians, and shorter is better")
    for axes, (measure, title) in zip(figure.subplots(2, 3).flat, PANELS.items()):
        values = [figures.get(measure, 0) for figures in results.values()]
        values = [value["median"] if isinstance(value, dict) else value for value in values]
        bars = axes.barh(
            list(results), values, color=["#0969da" if name == "memcore" else "#afb8c1" for name in results]
        )
        axes.bar_label(
            bars, [f"{value:,.{0 if value >= 10 else 2}f}" if value else "none" for value in values], padding=3
        )
        axes.set(xticks=[], xlim=(0, max(values) * 1.25))
        axes.set_title(title, fontsize=10, loc="left")
        axes.invert_yaxis()
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    figure.savefig(picture, dpi=110)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
