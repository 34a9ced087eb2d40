"""`memcore review filter` on what ruff and ESLint really write."""

import json
import subprocess
from pathlib import Path

import jsonschema
import pytest

PACKAGES = Path(__file__).parent / "node_modules"
SCHEMA = json.loads((PACKAGES / "@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json").read_text())
ESLINT = [PACKAGES / ".bin/eslint", "--no-config-lookup", "--rule", "no-eval: error", "--rule", "no-debugger: error"]
LINTERS = {
    "ruff": (
        ["ruff", "check", "--isolated", "--no-cache", "--select", "S307,T100", "--output-format", "sarif"],
        "结算 a.py",
        ("S307", "T100", "breakpoint()", "# moved down"),
    ),
    "eslint": (
        [*ESLINT, "--format", PACKAGES / "@microsoft/eslint-formatter-sarif/sarif.js"],
        "结算 a.js",
        ("no-eval", "no-debugger", "debugger;", "// moved down"),
    ),
}


@pytest.mark.parametrize("linter", LINTERS)
def test_a_dismissal_follows_its_code_and_spares_new_code(linter, program, environment, repository):
    command, name, (evaluating, debugging, stop, comment) = LINTERS[linter]

    def run(*command, **options):
        where = {"cwd": repository, "env": {**environment, "MEMCORE_MODEL": "none"}}
        return subprocess.run(command, capture_output=True, text=True, check=False, **where, **options)

    def lint(*lines):
        (repository / name).write_text("\n".join(lines) + "\n")
        return run(*command, name).stdout

    first = {result["ruleId"]: result for result in json.loads(lint("eval(trusted)", stop))["runs"][0]["results"]}
    for rule, verdict, code in [(evaluating, "dismissed", "eval(trusted)"), (debugging, "fixed", stop)]:
        about = ["--path", name, "--rule", rule, "--code", code, "--reason", "It is our own input"]
        assert run(program, "review", "record", first[rule]["message"]["text"], verdict, *about).returncode == 0

    second = lint(comment, "eval(request)", "", "eval( trusted )", stop)
    filtered = run(program, "review", "filter", input=second)
    assert (filtered.returncode, filtered.stderr) == (0, "3 results: 1 suppressed, 1 regression.\n")
    assert run(program, "review", "filter", input=filtered.stdout).stdout == filtered.stdout
    log = json.loads(filtered.stdout)
    jsonschema.validate(log, SCHEMA)
    new, dismissed, returned = log["runs"][0]["results"]
    assert [each["justification"] for each in dismissed.pop("suppressions")] == ["It is our own input"]
    assert (new.pop("suppressions"), returned.pop("suppressions")) == ([], [])
    assert returned.pop("properties")["memcore"]["regression"]
    assert log == json.loads(second)
