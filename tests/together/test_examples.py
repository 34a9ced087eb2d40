import re
import shutil
import subprocess
import sys

import memcore
import pytest
from programs import BUILT, ROOT, output, swift

EXAMPLES = ROOT / "examples"


@pytest.fixture
def node_examples(tmp_path):
    folder = shutil.copytree(EXAMPLES / "node", tmp_path / "node", ignore=shutil.ignore_patterns("node_modules"))
    (folder / "node_modules").mkdir()
    (folder / "node_modules" / "memcore").symlink_to(ROOT / "bindings-node")
    return folder


def test_each_quick_start_finds_its_decision_and_they_share_it(tmp_path, node_examples):
    for command in [
        [BUILT / "quick-start"],
        [sys.executable, EXAMPLES / "python" / "quick_start.py"],
        ["node", node_examples / "quick-start.mjs"],
        swift("sample", "Sample"),
    ]:
        assert re.fullmatch(r"0\.\d+ Outbound requests time out after 5 s\n", output(command, cwd=tmp_path))


def test_the_readme_quotes_only_code_that_runs():
    sources = [
        file
        for pattern in ["rust/*", "python/*.py", "node/*.mjs", "swift/Sources/*/*"]
        for file in EXAMPLES.glob(pattern)
    ]
    snippets = re.findall(r"```(?:rust|python|js|swift)\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    assert len(snippets) == 4
    for snippet in snippets:
        assert any(snippet in source.read_text() for source in sources), snippet


def test_the_review_bot_recalls_within_each_repository(tmp_path, node_examples):
    events = (node_examples / "events.jsonl").read_text()
    for stored in [1, 0]:
        assert output(["node", node_examples / "review-bot.mjs", tmp_path / "bot.db"], input=events).splitlines() == [
            f"github.com/acme/gateway#812: stored {stored} conclusions",
            f"github.com/acme/billing#40: stored {stored} conclusions",
            "github.com/acme/gateway#830: see #812: Every outbound HTTP request must set a timeout",
            "github.com/acme/billing#41: nothing on record",
        ]


def test_the_nightly_job_survives_a_kill_and_mirrors_the_next_night(tmp_path):
    export, path = tmp_path / "tickets.csv", tmp_path / "tickets.db"
    job = [sys.executable, EXAMPLES / "python" / "nightly_ingest.py", path, export]
    store = memcore.open(path, project="tickets", model="english")

    def write(titles):
        export.write_text("id,title,created\n" + "".join(f"{n},{title},2015-03-01\n" for n, title in titles.items()))

    def stored():
        return sorted((int(fragment.key.removeprefix("ticket/")), fragment.content) for fragment in store.list())

    titles = {number: f"Printer {number} is jammed" for number in range(1000)}
    write(titles)
    with subprocess.Popen(job, stderr=subprocess.PIPE, text=True) as killed:
        next(line for line in killed.stderr if line.startswith("write") and int(line.split()[1]) >= 400)
        killed.kill()
    landed = len(stored())
    assert 400 <= landed < 1000
    assert output(job) == f"{1000 - landed} created, 0 updated, {landed} unchanged, 0 removed\n"
    assert stored() == sorted(titles.items())

    del titles[3], titles[4]
    titles.update({7: "Puppies are loose in the office", 1000: "The lift is stuck"})
    write(titles)
    assert output(job) == "1 created, 1 updated, 997 unchanged, 2 removed\n"
    assert stored() == sorted(titles.items())
    assert (store.search("young dogs at work")[0].fragment.key, store.stats().waiting) == ("ticket/7", 0)
