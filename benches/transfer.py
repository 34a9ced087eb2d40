"""The time and peak memory of import and export as the rows grow: `transfer.py WORK_FOLDER`."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import built, report


def measured(*arguments: str | Path) -> dict[str, float]:
    start = time.perf_counter()
    command = [built("memcore"), "--project", "rows", "--model", "none", *arguments]
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    assert status == 0, command
    return {"s": round(time.perf_counter() - start, 1), "MB": usage.ru_maxrss // 1024}


def main(work: Path) -> None:
    results = {}
    for rows in [250_000, 1_000_000]:
        with tempfile.TemporaryDirectory(dir=work) as name:
            folder = Path(name)
            with (folder / "rows.csv").open("w") as file:
                file.write("key,content,team\n")
                file.writelines(
                    f"{row},Ticket {row} says that printer {row % 977} is jammed,t{row % 9}\n" for row in range(rows)
                )
            results[f"{rows} rows in"] = measured("import", folder / "rows.csv", "--db", folder / "first.db")
            for kind in ["jsonl", "csv", "md"]:
                results[f"{rows} out as {kind}"] = measured(
                    "export", folder / f"out.{kind}", "--db", folder / "first.db"
                )
            for kind in ["jsonl", "csv"]:
                results[f"{rows} back from {kind}"] = measured(
                    "import", folder / f"out.{kind}", "--db", folder / f"{kind}.db"
                )
    report(work, "transfer", results)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
