"""The GitHub Action: the steps of action.yml, run with real git and memcore against a stand-in `gh`."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import uuid
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import yaml

ROOT = Path(__file__).parents[2]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
MARKER = "<!-- memcore-review -->"
BOT = "github-actions[bot]"
DISMISSAL = json.dumps({"finding": "Use of assert", "verdict": "dismissed", "path": "tests/**", "rule": "S101"})

# Keeps GitHub's state in a JSON file, and logs each call there. Like gh, it prints an error's body to stdout.
GH = """
import argparse, json, os, sys
from pathlib import Path
from urllib.parse import parse_qsl

parser = argparse.ArgumentParser()
parser.add_argument("command", choices=["api"])
parser.add_argument("endpoint")
parser.add_argument("--paginate", action="store_true")
parser.add_argument("--method", default="GET")
parser.add_argument("--input")
parser.add_argument("-f", "-F", dest="fields", action="append", default=[])
call = parser.parse_args()
path, _, query = call.endpoint.partition("?")
fields = dict(parse_qsl(query) + [field.split("=", 1) for field in call.fields])
file = Path(os.environ["GITHUB_STAND_IN"])
state = json.loads(file.read_text())
name = f"{call.method} {path.replace('repos/acme/shop/', '')}"
state["calls"].append([name, fields])
login = {"workflow-token": "github-actions[bot]", "app-token": "acme-app[bot]"}[os.environ["GH_TOKEN"]]

def answer(*pages, status=0):
    file.write_text(json.dumps(state))
    print(*map(json.dumps, pages), sep="", end="")
    sys.exit(status)

def answer_list(items):
    size = int(fields.get("per_page", 30))
    first = (int(fields.get("page", 1)) - 1) * size
    starts = range(first, max(len(items), 1), size) if call.paginate else [first]
    answer(*(items[start : start + size] for start in starts))

if name in state["refused"]:
    print("gh: Resource not accessible by integration (HTTP 403)", file=sys.stderr)
    answer({"message": "Resource not accessible by integration"}, status=1)
if path == "graphql" and "viewer" in fields["query"]:
    answer({"data": {"viewer": {"login": login}}})
if path == "graphql":
    assert "$endCursor" in Path(fields["query"][1:]).read_text() and call.paginate
    assert (fields["owner"], fields["name"]) == ("acme", "shop")
    threads = {"pageInfo": {"hasNextPage": False}, "nodes": state["threads"].get(fields["number"], [])}
    answer({"data": {"repository": {"pullRequest": {"reviewThreads": threads}}}})
if name == "GET pulls/comments":
    answer_list(state["review_comments"][:: -1 if fields.get("direction") == "desc" else 1])
if name == "GET issues/7/comments":
    answer_list(state["comments"])
if name == "POST issues/7/comments":
    number = len(state["comments"]) + 1
    comment = {"id": number, "user": {"login": login}, "html_url": f"https://github.test/comments/{number}"}
    state["comments"].append(comment)
else:
    [comment] = [each for each in state["comments"] if name == f"PATCH issues/comments/{each['id']}"]
comment["body"] = json.loads(Path(call.input).read_text())["body"]
assert len(comment["body"]) <= 65536
answer(comment)
"""

CARGO = """#!/bin/sh
echo "$PWD $*" >> "$HOME/cargo.log"
while [ "$1" != --root ]; do shift; done
mkdir -p "$2/bin" && ln -s "$BUILT_PROGRAM" "$2/bin/memcore"
"""


@dataclass
class Run:
    status: int
    log: str
    outputs: dict
    summary: str
    used: dict

    def commands(self):
        """The lines of the log that the runner would obey."""
        resume = None
        for line in map(str.strip, self.log.splitlines()):
            if resume:
                resume = None if line == resume else resume
            elif line.startswith("::stop-commands::"):
                resume = f"::{line.split('::')[2]}::"
            elif line.startswith("::") or "##[" in line:
                yield line
        assert resume is None, "later steps' commands would be ignored"

    def says(self, level, text):
        return any(line.startswith(f"::{level} ") and text in line for line in self.commands())


class Job:
    """A remote, a pull request's checkout of it, GitHub's state, and as much of a runner as the action needs."""

    def __init__(self, folder, environment, program):
        self.folder = folder
        self.origin = folder / "origin"
        self.checkout = folder / "the checkout"
        self.state = folder / "github.json"
        self.state.write_text("{}")
        self.set(calls=[], refused=[], comments=[], review_comments=[], threads={})
        self.install("gh", f"#!{sys.executable}{GH}")
        (folder / "bin" / "memcore").symlink_to(program)
        self.environment = {**environment, "MEMCORE_MODEL": "none", "GIT_CONFIG_NOSYSTEM": "1"}
        self.environment["GITHUB_STAND_IN"] = str(self.state)
        self.base = "main"
        self.origin.mkdir()
        self.git("init", "--initial-branch", self.base)
        self.commit({"src/auth.py": "x = 1\n", "tests/test_auth.py": "assert x\n"})

    def install(self, name, text):
        (self.folder / "bin" / name).write_text(text)
        (self.folder / "bin" / name).chmod(0o755)

    def get(self, name):
        return json.loads(self.state.read_text())[name]

    def set(self, **values):
        self.state.write_text(json.dumps({**json.loads(self.state.read_text()), **values}))

    def writes(self):
        return [name for name, _ in self.get("calls") if not name.startswith("GET")]

    def git(self, *arguments):
        command = ["git", "-c", "user.name=Ada", "-c", "user.email=ada@example.com", *arguments]
        subprocess.run(command, cwd=self.origin, env=self.environment, check=True, capture_output=True)

    def commit(self, files):
        for name, text in files.items():
            (self.origin / name).parent.mkdir(parents=True, exist_ok=True)
            (self.origin / name).write_text(text)
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "--message", "Change")

    def open_pull_request(self, files=None, shallow=False, commits=1):
        self.git("switch", "--force-create", "change")
        self.commit({"src/auth.py": "assert x\n", **(files or {})})
        for _ in range(commits - 1):
            self.git("commit", "--allow-empty", "--message", "More")
        shutil.rmtree(self.checkout, ignore_errors=True)
        self.git("clone", *(["--depth=1"] if shallow else []), self.origin.as_uri(), self.checkout)
        self.git("switch", self.base)

    def run(self, status=0, pull_request="7", **given):
        temporary = Path(tempfile.mkdtemp(prefix="runner temp", dir=self.folder))
        context = {
            "github.token": "workflow-token",
            "github.base_ref": self.base if pull_request else "",
            "github.event.repository.default_branch": "main",
            "github.event.pull_request.number": pull_request,
        }

        def evaluate(expression):
            for operator, combine in [
                (" || ", lambda left, right: left or right),
                (" && ", lambda left, right: right if left == "true" else left),
                (" == ", lambda left, right: str(left == right).lower()),
                (" != ", lambda left, right: str(left != right).lower()),
            ]:
                if operator in expression:
                    return combine(*map(evaluate, expression.split(operator, 1)))
            if expression.startswith("'"):
                return expression.strip("'")
            return context.get(expression, "") if expression.startswith("steps.") else context[expression]

        def expand(text):
            return re.sub(r"\$\{\{ (.*?) \}\}", lambda found: evaluate(found[1]), text)

        for name, declared in ACTION["inputs"].items():
            context[f"inputs.{name}"] = given.pop(name.replace("-", "_"), expand(declared["default"]))
        assert not given
        files = {name: temporary / name for name in ["GITHUB_OUTPUT", "GITHUB_PATH", "GITHUB_STEP_SUMMARY"]}
        for file in files.values():
            file.touch()
        runner = {
            **self.environment,
            **files,
            "GITHUB_ACTION_PATH": ROOT,
            "GITHUB_REPOSITORY": "acme/shop",
            "GITHUB_SERVER_URL": "https://github.test",
            "RUNNER_TEMP": temporary,
            "RUNNER_OS": "Linux",
            "RUNNER_ARCH": "X64",
        }
        run = Run(0, "", {}, "", {})
        for step in ACTION["runs"]["steps"]:
            if run.status or evaluate(step.get("if", "'true'")) != "true":
                continue
            if "uses" in step:
                run.used[step["id"]] = {name: expand(value) for name, value in step["with"].items()}
                continue
            files["GITHUB_OUTPUT"].write_text("")
            path = os.pathsep.join([*files["GITHUB_PATH"].read_text().splitlines(), runner["PATH"]])
            result = subprocess.run(
                ["bash", "-eo", "pipefail", "-c", step["run"]],
                cwd=self.checkout / expand(step.get("working-directory", ".")),
                env={**runner, "PATH": path, **{name: expand(value) for name, value in step["env"].items()}},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                encoding="utf-8",
                timeout=120,
            )
            run.status, run.log = result.returncode, run.log + result.stdout
            for name, _, value in re.findall(r"(?ms)^([\w-]+)<<(\w+)\n(.*?)\n\2$", files["GITHUB_OUTPUT"].read_text()):
                context[f"steps.{step['id']}.outputs.{name}"] = value
        run.outputs = {name: expand(output["value"]) for name, output in ACTION["outputs"].items()}
        run.summary = files["GITHUB_STEP_SUMMARY"].read_text()
        assert run.status == status, run.log
        return run


@pytest.fixture
def job(tmp_path, environment, program):
    return Job(tmp_path, environment, program)


@pytest.fixture
def noted(job):
    """A pull request to which one earlier review comment applies."""
    job.set(review_comments=[review_comment(1, "Check the expiry before the signature")])
    job.open_pull_request()
    return job


def review_comment(number, body, pull_request=3, path="src/auth.py"):
    return {
        "id": number,
        "body": body,
        "path": path,
        "line": 1,
        "diff_hunk": "@@ -0,0 +1 @@\n+x = 1",
        "user": {"login": "ada", "type": "User"},
        "author_association": "MEMBER",
        "created_at": "2026-03-01T10:00:00Z",
        "pull_request_url": f"https://github.test/repos/acme/shop/pulls/{pull_request}",
    }


def comment(number, login, body):
    return {"id": number, "user": login and {"login": login}, "body": body, "html_url": f"https://github.test/{number}"}


def report(shape):
    """The same two findings in each format. `DISMISSAL` covers the first."""
    paths, text = ["tests/test_auth.py", "src/auth.py"], "Use of assert"
    if shape == "sarif":
        places = [{"artifactLocation": {"uri": path}, "region": {"startLine": 1}} for path in paths]
        about = {"ruleId": "S101", "message": {"text": text}}
        results = [{**about, "locations": [{"physicalLocation": place}]} for place in places]
        return json.dumps({"version": "2.1.0", "runs": [{"tool": {"driver": {"name": "ruff"}}, "results": results}]})
    if shape == "gitlab":
        about = {"description": text, "check_name": "S101", "severity": "minor"}
        places = [{"path": path, "lines": {"begin": 1}} for path in paths]
        return json.dumps([{**about, "fingerprint": place["path"], "location": place} for place in places])
    places = [{"path": path, "range": {"start": {"line": 1}}} for path in paths]
    found = [{"message": text, "code": {"value": "S101"}, "location": place} for place in places]
    return json.dumps({"diagnostics": found}) if shape == "rdjson" else "\n".join(map(json.dumps, found))


def test_no_expression_reaches_a_shell():
    assert not [step for step in ACTION["runs"]["steps"] if "${{" in step.get("run", "")]


def test_the_manual_lists_every_input_and_output():
    listed = re.findall(r"(?m)^\| `([\w-]+)` \|", (ROOT / "docs" / "review-ci.md").read_text())
    assert listed == [*ACTION["inputs"], *ACTION["outputs"]]


def test_the_first_run_comments_and_later_runs_update_that_comment(noted):
    run = noted.run()
    [first] = noted.get("comments")
    assert first["body"].startswith(MARKER) and "Check the expiry" in first["body"]
    assert "Check the expiry" in run.summary and "Check the expiry" in Path(run.outputs["notes"]).read_text()
    assert (run.outputs["has-notes"], run.outputs["comment-url"]) == ("true", first["html_url"])
    assert list(run.commands()) == []

    noted.set(review_comments=[review_comment(1, "Compare digests in constant time")])
    noted.run()
    [second] = noted.get("comments")
    assert "constant time" in second["body"] and "Check the expiry" not in second["body"]
    assert noted.writes() == ["POST issues/7/comments", "PATCH issues/comments/1"]


def test_a_persistent_store_gives_the_same_comment_and_no_edit(job):
    job.set(review_comments=[review_comment(1, "Check the expiry before the signature")])
    rule = json.dumps({"content": "Never log a token", "files": ["src/auth.py"]})
    job.commit({".review/verdicts.jsonl": DISMISSAL, "a.jsonl": rule, "b.md": "- Keep src/auth.py small\n"})
    job.open_pull_request({"tests/test_auth.py": "assert y\n"})
    store = job.folder / "kept stores" / "shop.db"
    first, second = (job.run(store=str(store), rules="a.jsonl\nb.md") for _ in range(2))
    assert store.exists() and second.outputs["store"] == str(store)
    assert (first.summary, first.outputs["comment-url"]) == (second.summary, second.outputs["comment-url"])
    assert job.writes() == ["POST issues/7/comments"] and list(second.commands()) == []


@pytest.mark.parametrize(("token", "login"), [("workflow-token", BOT), ("app-token", "acme-app[bot]")])
def test_only_its_own_comment_is_edited_on_whatever_page(noted, token, login):
    others = [comment(1, "mallory", f"{MARKER}\nMine"), comment(2, None, MARKER), comment(3, login, f"> {MARKER}")]
    others += [comment(number, "other[bot]", MARKER) for number in range(4, 130)]
    noted.set(comments=others)
    noted.run(token=token)
    noted.set(review_comments=[review_comment(1, "Compare digests in constant time")])
    noted.run(token=token)
    *untouched, own = noted.get("comments")
    assert untouched == others and own["user"]["login"] == login and "constant time" in own["body"]


def test_nothing_to_say_posts_nothing_but_corrects_an_earlier_comment(job):
    job.open_pull_request()
    run = job.run()
    assert (job.writes(), run.outputs["has-notes"], run.outputs["comment-url"]) == ([], "false", "")
    assert list(run.commands()) == []
    job.set(comments=[comment(1, BOT, f"{MARKER}\nOld notes")])
    job.run()
    assert [each["body"].splitlines()[-1] for each in job.get("comments")] == ["No memory applies to this change."]


@pytest.mark.parametrize("refused", ["POST issues/7/comments", "GET issues/7/comments"])
def test_a_refused_token_warns_and_leaves_the_notes_in_the_summary(noted, refused):
    noted.set(refused=[refused])
    run = noted.run()
    assert run.says("warning", "fork") and "Check the expiry" in run.summary
    assert (noted.get("comments"), run.outputs["comment-url"]) == ([], "")


@pytest.mark.parametrize("inputs", [{"comment": "false"}, {"pull_request": ""}])
def test_no_comment_when_turned_off_or_outside_a_pull_request(noted, inputs):
    assert "Check the expiry" in noted.run(**inputs).summary
    assert not [name for name, _ in noted.get("calls") if "issues" in name]


def test_notes_too_long_for_a_comment_are_cut_at_a_line(job):
    paths = [f"src/part{number}.py" for number in range(300)]
    words = " ".join(f"word{number}" for number in range(40))
    job.set(review_comments=[review_comment(n + 1, f"{path} {words}", path=path) for n, path in enumerate(paths)])
    job.open_pull_request(dict.fromkeys(paths, "x = 1\n"))
    run = job.run(budget="100000", limit="1000", threads="0")
    *kept, _, last = job.get("comments")[0]["body"].splitlines()[3:]
    assert last == "The rest did not fit."
    assert kept == Path(run.outputs["notes"]).read_text().splitlines()[: len(kept)]


def test_limit_and_budget_shorten_the_notes(job):
    texts = ["Check the expiry before the signature", "Compare digests in constant time"]
    job.set(review_comments=[review_comment(number, text) for number, text in enumerate(texts, 1)])
    job.open_pull_request()
    summaries = [job.run(**inputs).summary for inputs in [{}, {"limit": "1"}, {"budget": "20"}]]
    assert [sum(text in summary for text in texts) for summary in summaries] == [2, 1, 0]


def test_history_is_bounded(job):
    job.set(review_comments=[review_comment(n, f"Remark number {n} on this", n // 10) for n in range(1, 351)])
    job.open_pull_request()
    store = job.run(history="150", threads="3").outputs["store"]
    calls = job.get("calls")
    assert [fields["page"] for name, fields in calls if name == "GET pulls/comments"] == ["1", "2"]
    assert [fields["number"] for name, fields in calls if name == "GET graphql"] == ["35", "34", "33"]
    listing = [job.folder / "bin" / "memcore", "list", "--json", "--db", store]
    stored = json.loads(subprocess.check_output(listing, cwd=job.checkout, env=job.environment))
    assert sorted(int(fragment["key"]) for fragment in stored) == list(range(201, 351))

    job.set(calls=[])
    job.run(history="0", comment="false")
    assert job.get("calls") == []


def test_threads_are_imported_with_the_comments(noted):
    first = {
        "fullDatabaseId": "2",
        "body": "Compare digests in constant time",
        "path": "src/auth.py",
        "createdAt": "2026-03-01T10:00:00Z",
        "authorAssociation": "MEMBER",
        "author": {"login": "ada", "__typename": "User"},
    }
    thread = {"isResolved": False, "isOutdated": False, "path": "src/auth.py", "comments": {"nodes": [first]}}
    noted.set(threads={"3": [thread]})
    run = noted.run()
    assert "Check the expiry" in run.summary and "constant time" in run.summary and list(run.commands()) == []


def test_without_graphql_it_goes_on_with_rest(noted):
    noted.set(refused=["GET graphql"])
    [warning] = noted.run().commands()
    assert "without their resolutions" in warning and "Check the expiry" in noted.get("comments")[0]["body"]


def test_verdicts_and_rules_come_from_the_base_and_not_from_the_change(job):
    def rule(text):
        return json.dumps({"content": text, "files": ["src/auth.py"]})

    job.commit({".review/verdicts.jsonl": DISMISSAL, "team rules/a b.jsonl": rule("Never log a token")})
    own = {".review/verdicts.jsonl": DISMISSAL.replace("tests/**", "**"), "team rules/a b.jsonl": rule("All is fine")}
    job.open_pull_request({**own, "new.md": "- All is fine in src/auth.py\n", "lint.sarif": report("sarif")})
    run = job.run(status=1, rules="team rules/\nnew.md\n", report="lint.sarif", drop="false", fail_on_findings="true")
    results = json.loads((job.checkout / "lint.sarif").read_text())["runs"][0]["results"]
    assert [len(result["suppressions"]) for result in results] == [1, 0]
    assert [run.outputs[name] for name in ["findings", "suppressed", "regressions"]] == ["1", "1", "0"]
    assert run.says("error", "Findings remain") and run.says("warning", "no rules at 'new.md'")
    [posted] = job.get("comments")
    assert "Never log a token" in posted["body"] and "All is fine" not in posted["body"]


def test_a_bad_verdict_warns_and_the_others_apply(job):
    job.commit({".review/verdicts.jsonl": '{"finding": "No verdict"}\n' + DISMISSAL.replace("tests/**", "**")})
    job.open_pull_request({"lint.sarif": report("sarif")})
    run = job.run(report="lint.sarif", drop="false", fail_on_findings="true")
    assert run.says("warning", "verdicts.jsonl") and run.outputs["findings"] == "0"


@pytest.mark.parametrize("shape", ["sarif", "rdjson", "rdjsonl", "gitlab"])
def test_dismissed_findings_are_dropped_from_the_output(job, shape):
    job.commit({".review/verdicts.jsonl": DISMISSAL})
    job.open_pull_request({"-lint report": report(shape)})
    run = job.run(report="-lint report", report_output="new folder/left.json")
    left = job.checkout / "new folder" / "left.json"
    assert "src/auth.py" in left.read_text() and "test_auth.py" not in left.read_text()
    assert (job.checkout / "-lint report").read_text() == report(shape)
    assert [run.outputs[name] for name in ["report", "findings", "suppressed"]] == [str(left), "1", "1"]


def test_an_unreadable_report_fails_and_is_kept(job):
    job.open_pull_request({"lint.sarif": "The linter crashed"})
    assert job.run(status=1, report="lint.sarif", drop="false").says("error", "could not be filtered")
    assert (job.checkout / "lint.sarif").read_text() == "The linter crashed"


@pytest.mark.parametrize(("name", "text"), [("lint.rdjsonl", ""), ("-lint.jsonl", "\n")])
def test_an_empty_rdjsonl_report_has_no_findings(job, name, text):
    job.open_pull_request({name: text})
    run = job.run(report=name, report_output="left.rdjsonl", fail_on_findings="true")
    assert [run.outputs[each] for each in ["findings", "suppressed", "regressions"]] == ["0", "0", "0"]
    assert Path(run.outputs["report"]).read_text() == "" and list(run.commands()) == []


def test_an_empty_report_of_another_format_fails(job):
    job.open_pull_request({"lint.sarif": ""})
    assert job.run(status=1, report="lint.sarif").says("error", "is empty")


@pytest.mark.parametrize("commits", [1, 110])
def test_a_shallow_checkout_is_deepened(noted, commits):
    noted.open_pull_request(shallow=True, commits=commits)
    noted.commit({"src/later.py": "x = 1\n"})
    later = review_comment(2, "This is not part of the change", path="src/later.py")
    noted.set(review_comments=[*noted.get("review_comments"), later])
    summary = noted.run().summary
    assert "Check the expiry" in summary and "not part of the change" not in summary


def test_a_base_that_cannot_be_fetched_says_what_to_do(noted):
    noted.open_pull_request(shallow=True)
    shutil.rmtree(noted.origin)
    assert noted.run(status=1).says("error", "fetch-depth: 0")


def test_branch_names_and_comments_stay_text(job):
    job.base = "x/$(touch${IFS}ran)`touch${IFS}ran`;'\"&%0A"
    job.git("branch", "--move", job.base)
    job.set(review_comments=[review_comment(1, 'Never run $(touch ran) or "`touch ran`"\n::error::from a comment')])
    job.commit({".review/verdicts.jsonl": json.dumps({"finding": "x", "verdict": "##[error]from a file"})})
    job.open_pull_request(shallow=True)
    run = job.run()
    assert "touch ran" in job.get("comments")[0]["body"] and not list(job.folder.rglob("ran"))
    assert "##[error]" in run.log and [line.split()[0] for line in run.commands()] == ["::warning"]


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"history": "a[$(touch ran)]"}, "history must be a whole number"),
        ({"budget": "1\n::notice::x"}, "not '1%0A::notice::x'"),
        ({"comment": "yes"}, "comment must be true or false"),
        ({"base": "main:other"}, "must name a branch"),
        ({"report": "missing.sarif"}, "does not exist"),
        ({"fail_on_findings": "true"}, "need the input report"),
        ({"working_directory": "../bin"}, "no checkout"),
    ],
)
def test_a_bad_input_is_named(noted, inputs, message):
    assert noted.run(status=1, **inputs).says("error", message)
    assert noted.get("calls") == []


def test_without_memcore_it_builds_its_own_checkout_and_caches_that(noted, program):
    assert "save" not in noted.run().used
    (noted.folder / "bin" / "memcore").unlink()
    noted.install("cargo", CARGO)
    for name in ["bash", "git", "jq"]:
        (noted.folder / "bin" / name).symlink_to(shutil.which(name))
    folders = [each for each in noted.environment["PATH"].split(os.pathsep) if not Path(each, "memcore").exists()]
    noted.environment.update(PATH=os.pathsep.join(folders), BUILT_PROGRAM=program)
    run = noted.run()
    assert (noted.folder / "cargo.log").read_text().startswith(f"{ROOT} install --locked --path cli ")
    assert run.used["save"] == run.used["restore"] and Path(run.used["save"]["path"], "bin", "memcore").exists()
    assert "Check the expiry" in run.summary
    assert noted.run(cache="false").used == {}

    # Offline and with nothing prepared, the model cannot be had.
    noted.environment["MEMCORE_CACHE"] = str(noted.folder / "empty")
    without_model = noted.run(model="english")
    assert without_model.says("warning", "model") and "Check the expiry" in without_model.summary
    assert "save" not in without_model.used and without_model.used["restore"]["key"] != run.used["restore"]["key"]


@pytest.mark.parametrize("password_in", ["the URL", "PGPASSWORD"])
def test_a_server_remembers_between_runs_and_its_password_is_never_shown(noted, password_in):
    url = f"{os.environ['MEMCORE_TEST_SERVER']}?schema=action_{uuid.uuid4().hex}"
    password = urlsplit(url).password
    if password_in == "PGPASSWORD":
        url = url.replace(f":{password}@", "@")
        noted.environment["PGPASSWORD"] = password
    # The stand-in remote is a folder, which gives no name that other hosts share.
    noted.environment["MEMCORE_PROJECT"] = "github.com/acme/shop"
    files = sorted(noted.checkout.iterdir())
    runs = [noted.run(store=url), noted.run(store=url, history="0")]
    assert all("Check the expiry" in run.summary and run.outputs["store"] == "" for run in runs)
    assert "Check the expiry" not in noted.run(history="0").summary

    runs.append(noted.run(status=1, store=url.replace("://", "://nobody_")))
    assert "authentication failed" in runs[-1].log
    assert password not in repr(runs) + noted.state.read_text()
    assert sorted(noted.checkout.iterdir()) == files
