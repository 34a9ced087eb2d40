import json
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


def repository(folder, remote):
    """Returns a function that commits one file, and gives the event for that change."""
    git = [
        "git",
        "-C",
        folder,
        "-c",
        "user.name=Test",
        "-c",
        "user.email=test@example.com",
        "-c",
        "commit.gpgsign=false",
    ]
    (folder / "src").mkdir(parents=True)
    output([*git, "init", "--quiet"])
    output([*git, "remote", "add", "origin", remote])

    def commit(number, text):
        (folder / "src" / "tax.js").write_text(text)
        output([*git, "add", "."])
        output([*git, "commit", "--quiet", "--message", f"Change {number}"])
        return {"action": "opened", "checkout": str(folder), "number": number}

    return commit


def test_the_review_bot_withholds_what_was_dismissed_and_cites_the_decision(tmp_path, node_examples):
    def bot(*events):
        lines = "".join(json.dumps(event) + "\n" for event in events)
        return output(["node", node_examples / "review-bot.mjs", tmp_path / "bot.db"], input=lines)

    gateway = repository(tmp_path / "gateway", "git@github.com:acme/gateway.git")
    billing = repository(tmp_path / "billing", "https://github.com/acme/billing.git")
    logging = 'console.log("tax table loaded");\n'
    first = gateway(812, logging)
    assert bot(first) == "github.com/acme/gateway#812 src/tax.js:1: Use the logger, and not the console\n"

    finding = {
        "finding": "Use the logger, and not the console",
        "path": "src/tax.js",
        "rule": "no-console",
        "code": logging,
    }
    verdicts = [{**finding, "verdict": "dismissed", "reason": "The logger is not up yet", "peer": "lead"}]
    decisions = ["Every outbound HTTP request must set a timeout", "Release notes are written in Korean and English"]
    merged = {**first, "action": "merged", "verdicts": verdicts, "decisions": decisions}
    assert bot(merged, merged) == "github.com/acme/gateway#812 3 new\ngithub.com/acme/gateway#812 0 new\n"

    text = f"export async function rate(url) {{\n  const response = await fetch(url); // an HTTP request\n}}\n{logging}"
    second = bot(gateway(830, text))
    assert second.startswith("github.com/acme/gateway#830 src/tax.js:2: This request may hang for ever\n")
    assert decisions[0] in second
    assert decisions[1] not in second
    assert "src/tax.js:4" not in second
    assert second.endswith("github.com/acme/gateway#830 1 withheld\n")
    assert bot(billing(41, text)).splitlines() == [
        "github.com/acme/billing#41 src/tax.js:2: This request may hang for ever",
        "github.com/acme/billing#41 src/tax.js:4: Use the logger, and not the console",
    ]

    script = [sys.executable, EXAMPLES / "python" / "list_verdicts.py", tmp_path / "bot.db"]
    expected = "dismissed src/tax.js: Use the logger, and not the console (The logger is not up yet)\n"
    assert output([*script, tmp_path / "gateway"]) == expected
    assert output([*script, tmp_path / "billing"]) == ""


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


def test_the_nightly_docs_job_follows_releases_and_leaves_nothing_stale(tmp_path):
    path = tmp_path / "docs.db"
    store = memcore.open(path, project="docs", model="none")

    def night(version, files):
        folder = tmp_path / version
        folder.mkdir(exist_ok=True)
        for name, text in files.items():
            (folder / name).write_text(text)
        job = [sys.executable, EXAMPLES / "python" / "nightly_docs.py", path, folder, tmp_path / "cursor"]
        *changes, totals = output(job).splitlines()
        return sorted(changes), totals

    def stored():
        return {fragment.content: fragment.id for fragment in store.list()}

    install, proxies = "# Install\n\nIt needs Python 3.8.\n", "Proxies\n=======\n\nSet the proxy in the environment.\n"
    assert night("1.0", {"install.md": f"{install}\n# Eggs\n\nEggs work too.\n", "proxy.rst": proxies}) == (
        ["active install.md: Eggs", "active install.md: Install", "active proxy.rst: Proxies"],
        "3 created, 0 updated, 0 unchanged, 0 removed",
    )
    first = stored()
    second = {"install.md": install.replace("3.8", "3.11"), "network.rst": proxies}
    assert night("2.0", second) == (
        ["active install.md: Install", "active network.rst: Proxies", "superseded install.md: Eggs"],
        "0 created, 2 updated, 0 unchanged, 1 removed",
    )
    renamed = "Proxies\nSet the proxy in the environment."
    assert stored() == {
        "Install\nIt needs Python 3.11.": first["Install\nIt needs Python 3.8."],
        renamed: first[renamed],
    }

    eggs = first["Eggs\nEggs work too."]
    store.delete(eggs)
    assert night("2.0", second) == ([f"deleted {eggs}"], "0 created, 0 updated, 2 unchanged, 0 removed")
