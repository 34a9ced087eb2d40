"""The program as each platform runs it. `scripts/cross` points these at qemu and Wine.

MEMCORE_TEST_PROGRAM is the command that starts it, and MEMCORE_TEST_OTHER_PROGRAM a build for another platform.
"""

import json
import os
import shlex
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

PROGRAM = os.environ["MEMCORE_TEST_PROGRAM"].split()
OTHER = os.environ.get("MEMCORE_TEST_OTHER_PROGRAM", "").split() or PROGRAM
IS_WINE = PROGRAM[0] == "wine"
IS_WINDOWS = IS_WINE or os.name == "nt"


def seen(path, program=PROGRAM):
    """The path as that program spells it."""
    return "Z:" + str(path).replace("/", "\\") if program[0] == "wine" else str(path)


@pytest.fixture
def shop(tmp_path):
    folder = tmp_path / "My Work" / "商店 shop"
    (folder / ".git").mkdir(parents=True)
    (folder / ".git" / "HEAD").touch()
    (folder / "src").mkdir()
    return folder


@pytest.fixture
def run(tmp_path, shop):
    (tmp_path / "bin").mkdir()
    for name, text in [("claude", "#!/bin/sh\nexit 1\n"), ("claude.cmd", "@exit /b 1\r\n")]:
        (tmp_path / "bin" / name).write_text(text)
        (tmp_path / "bin" / name).chmod(0o755)

    def run(*words, program=PROGRAM, stdin="", cwd=shop):
        environment = {
            **{name: value for name, value in os.environ.items() if name.startswith(("WINE", "SYSTEMROOT"))},
            "PATH": f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}",
            "LANG": "C.UTF-8",
            "HOME": str(tmp_path),
            "CLAUDE_CONFIG_DIR": seen(tmp_path / "claude settings", program),
            "MEMCORE_HOME": seen(tmp_path / "memcore home", program),
            "MEMCORE_MODEL": "external:48",
            "MEMCORE_OFFLINE": "1",
        }
        done = subprocess.run([*program, *words], input=stdin.encode(), env=environment, cwd=cwd, capture_output=True)
        assert done.returncode == 0, done.stderr.decode()
        return json.loads(done.stdout) if "--json" in words else done.stdout.decode()

    return run


def vector(number):
    return [(number * 7919 + place * place * (number + 3)) % 101 - 50 for place in range(48)]


def test_a_store_gives_the_same_hits_on_another_platform(run, tmp_path):
    rows = [
        {"content": f"订单 note {number} 외래 키", "key": str(number), "vector": vector(number)} for number in range(90)
    ]
    for program, part in [(PROGRAM, rows[:50]), (OTHER, rows[50:])]:
        run("import", "-", "--project", "p", program=program, stdin="".join(json.dumps(row) + "\r\n" for row in part))
    for query in [["--vector", json.dumps(vector(7))], ["订单 note 7"]]:
        own, other = (run("search", *query, "--project", "p", "--json", program=each) for each in (PROGRAM, OTHER))
        keys = [[hit["fragment"]["key"] for hit in result["hits"]] for result in (own, other)]
        assert keys[0] == keys[1] and keys[0][0] == "7"


def test_racing_writers_lose_and_double_nothing(run):
    def write(number):
        return run("add", f"note {number % 8}", "--key", str(number % 8), "--json")["id"]

    with ThreadPoolExecutor(8) as pool:
        ids = set(pool.map(write, range(16)))
    assert len(ids) == 8 and {fragment["id"] for fragment in run("list", "--json")} == ids


def test_deleted_text_leaves_every_file(run, tmp_path):
    run("add", "the quokkacanary note", "--key", "secret")
    run("add", "another note")
    assert run("rm", "--key", "secret", "--json")["purged"]
    run("backup", seen(tmp_path / "memcore home" / "copy.db"))
    assert run("recover", seen(tmp_path / "memcore home" / "saved.db"), "--json")["fragments"] == 1
    files = [file for file in (tmp_path / "memcore home").rglob("*") if file.is_file()]
    assert len(files) >= 3 and not any(b"quokkacanary" in file.read_bytes() for file in files)


def test_a_folder_is_one_project_however_it_is_spelled(run, shop):
    spellings = [seen(shop), seen(shop / "src")]
    if IS_WINDOWS:
        spellings += [seen(shop)[0].lower() + seen(shop)[1:], seen(shop).replace("\\", "/"), seen(shop).upper()]
    names = {run("project", "id", spelling).strip() for spelling in spellings}
    assert names == {run("project", "id", cwd=shop / "src").strip()}
    assert "?" not in names.pop()


def test_a_registered_hook_captures_and_injects(run, shop, tmp_path):
    # Clients run the hook by its path, which may have spaces.
    folder = tmp_path / "Program Files"
    folder.mkdir()
    built = Path(shutil.which(PROGRAM[-1]) or PROGRAM[-1])
    for file in [built, *built.parent.glob("*.dll")]:
        shutil.copy(file, folder)
    run("init", "claude-code", program=[*PROGRAM[:-1], str(folder / built.name)])
    settings = json.loads((tmp_path / "claude settings" / "settings.json").read_text(encoding="utf-8"))
    [[handler]] = [group["hooks"] for group in settings["hooks"]["Stop"]]
    command = [handler["command"], *handler["args"]] if IS_WINDOWS else shlex.split(handler["command"])
    assert "Program Files" in command[0]

    said = {"type": "user", "message": {"content": "We decided to use pnpm for the storefront."}}
    (tmp_path / "monday.jsonl").write_bytes(json.dumps(said).encode() + b"\r\n")
    events = [
        {"hook_event_name": "SessionEnd", "session_id": "monday", "transcript_path": seen(tmp_path / "monday.jsonl")},
        {"hook_event_name": "UserPromptSubmit", "session_id": "tuesday", "prompt": "Does the storefront use pnpm?"},
    ]
    answers = [
        run(program=[*PROGRAM[:-1], *command], stdin=json.dumps({**event, "cwd": seen(shop)}) + "\r\n")
        for event in events
    ]
    assert "use pnpm" in json.loads(answers[1])["hookSpecificOutput"]["additionalContext"]
