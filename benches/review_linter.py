"""Whether dismissals hide anything new, over real releases with a real linter: `review_linter.py WORK_FOLDER`.

Every finding of one release is dismissed, and the next release is checked. A line diff of the two says which findings
are old. The releases are downloaded with pip.
"""

import difflib
import json
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import memcore
from common import report

RELEASES = {
    "requests": ["2.25.1", "2.26.0", "2.27.1", "2.28.2", "2.31.0", "2.32.3"],
    "click": ["7.1.2", "8.0.0", "8.0.4", "8.1.3", "8.1.7"],
}
RULES = "B,BLE,C4,E7,F,PERF,PLW,RET,S,SIM,TRY,UP"


@dataclass(frozen=True)
class Finding:
    path: str
    rule: str
    text: str
    lines: range
    code: str


def lint(folder: Path) -> tuple[str, list[Finding]]:
    command = [sys.executable, "-m", "ruff", "check", "--isolated", "--no-cache", "--exit-zero", "--select", RULES]
    log = subprocess.run([*command, "--output-format", "sarif"], cwd=folder, capture_output=True, text=True, check=True)
    findings = []
    for result in json.loads(log.stdout)["runs"][0]["results"]:
        place = result["locations"][0]["physicalLocation"]
        file = Path(place["artifactLocation"]["uri"].removeprefix("file://"))
        lines = range(place["region"]["startLine"] - 1, place["region"]["endLine"])
        code = "\n".join(file.read_text().splitlines()[lines.start : lines.stop])
        findings.append(
            Finding(str(file.relative_to(folder)), result["ruleId"], result["message"]["text"], lines, code)
        )
    return log.stdout, findings


def unchanged_lines(old: Path, new: Path) -> set[int]:
    if not old.exists():
        return set()
    matcher = difflib.SequenceMatcher(None, old.read_text().splitlines(), new.read_text().splitlines(), autojunk=False)
    return {line for _, start, size in matcher.get_matching_blocks() for line in range(start, start + size)}


def identity(finding: Finding) -> tuple[str, str, str]:
    return finding.path, finding.rule, "".join(c for c in finding.code if c.isalnum())


def compare(old: Path, new: Path, store: memcore.MemoryStore) -> Counter[str]:
    dismissed = lint(old)[1]
    for each in dismissed:
        store.record_review(each.text, "dismissed", path=each.path, rule=each.rule, code=each.code)
    log, findings = lint(new)
    filtered = json.loads(store.filter_sarif(log, root=new).sarif)["runs"][0]["results"]
    asked = [{"finding": each.text, "path": each.path, "rule": each.rule, "code": each.code} for each in findings]
    unchanged = {path: unchanged_lines(old / path, new / path) for path in {each.path for each in findings}}
    known = {identity(each) for each in dismissed}
    counts: Counter[str] = Counter()
    for finding, result, checked in zip(findings, filtered, store.check_findings(asked), strict=True):
        path, rule, code = identity(finding)
        if (path, rule, code) not in known:
            # The line of a dismissed finding has only grown, as by `from error` or a comment.
            grew = any(
                identity(each)[:2] == (path, rule) and each.text == finding.text and code.startswith(identity(each)[2])
                for each in dismissed
            )
            kind = "same code, with more after it" if grew else "new"
        else:
            kind = "old" if unchanged[finding.path].issuperset(finding.lines) else "same code, moved or reformatted"
        counts[kind] += 1
        counts[f"{kind}, hidden by the filter"] += bool(result.get("suppressions"))
        counts[f"{kind}, hidden by check_findings"] += checked.suppress
    return counts


def download(package: str, version: str, folder: Path) -> Path:
    target = folder / f"{package}-{version}"
    command = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile", "--only-binary=:all:"]
    subprocess.run([*command, "--target", target, f"{package}=={version}"], check=True)
    shutil.rmtree(next(target.glob("*.dist-info")))
    return target


def main(work: Path) -> None:
    counts: Counter[str] = Counter()
    with (
        tempfile.TemporaryDirectory(dir=work) as name,
        memcore.open(f"{name}/s.db", project="p", model="none") as store,
    ):
        for package, versions in RELEASES.items():
            folders = [download(package, version, Path(name).resolve()) for version in versions]
            for old, new in pairwise(folders):
                counts.update(compare(old, new, store.scoped(new.name)))
    report(work, "review_linter", dict(sorted(counts.items())))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
