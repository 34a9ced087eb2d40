"""Runs the examples in the manual, and compares what they print with the page.

The language of a fenced block says what happens to it:

- `console`: each `$ ` line is a command, and the lines up to the next one are its output (stdout and stderr).
- `python`: a page's blocks run in order as one program. The `text` block that follows one is its output.
- Any other block is not run. In the tutorial, that is allowed only for install commands.

Ids, dates, timings, scores and the scratch folder are normalised before comparing.
With MEMCORE_WRITE_DOCS=1, output that differs is written into the page instead.
"""

import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs"
PROGRAM = Path(os.environ["CARGO_TARGET_DIR"]) / "release" / "memcore"
TUTORIAL = "getting-started.md"
PAGES = [TUTORIAL, "writing.md", "recall.md", "forgetting.md", "settings.md", "privacy.md", "import.md", "bindings.md"]

# The pages show this folder in place of the scratch home.
SHOWN_HOME = "/home/you"
BLOCK = re.compile(r"^```(?P<language>\w*)\n(?P<body>.*?)^```$", re.MULTILINE | re.DOTALL)
# A command is one line, or several if they end in a backslash or form a here-document.
COMMAND = re.compile(r"^\$ (.*<<'EOF'\n(?:.*\n)*?EOF|(?:.*\\\n)*.*)\n", re.MULTILINE)
# scripts/check-install covers these.
INSTALL_COMMAND = re.compile(r"(cargo|pip) install ")
VARYING = [
    (r"\b(?:[0-9A-HJKMNP-TV-Z]{26}|[0-9A-HJKMNP-TV-Z]{8})\b", "<id>"),
    (r"\b\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::[\d.]+Z?)?)?", "<date>"),
    (r"\b\d+(?:\.\d+)? ms\b", "<timing>"),
    (r"\b[01]\.\d{2,}\b", "<score>"),
]

# Stands in for Claude Code's command. It knows only `claude mcp add --scope user NAME [--env K=V]... -- COMMAND...`.
CLAUDE = """
import json, os, sys

assert sys.argv[1:5] == ["mcp", "add", "--scope", "user"], sys.argv
end = sys.argv.index("--")
server = {
    "type": "stdio",
    "command": sys.argv[end + 1],
    "args": sys.argv[end + 2 :],
    "env": dict(word.split("=", 1) for word in sys.argv[6:end] if "=" in word),
}
os.makedirs(os.environ["CLAUDE_CONFIG_DIR"], exist_ok=True)
with open(os.path.join(os.environ["CLAUDE_CONFIG_DIR"], ".claude.json"), "w") as file:
    json.dump({"mcpServers": {sys.argv[5]: server}}, file)
"""


@dataclass
class Example:
    """A command or a piece of Python, and the span of the page that shows its output."""

    code: str
    start: int
    end: int


def shell_examples(page):
    for block in BLOCK.finditer(page):
        if block["language"] == "console":
            commands = list(COMMAND.finditer(page, *block.span("body")))
            assert commands and commands[0].start() == block.start("body"), f"no command opens {block[0]}"
            ends = [command.start() for command in commands[1:]] + [block.end("body")]
            for command, end in zip(commands, ends):
                yield Example(command[1], command.end(), end)


def python_examples(page):
    blocks = list(BLOCK.finditer(page))
    for block, following in zip(blocks, [*blocks[1:], None]):
        if block["language"] == "python":
            assert following and following["language"] == "text", f"no output follows {block[0]}"
            yield Example(block["body"], *following.span("body"))


def normalised(output):
    for pattern, placeholder in VARYING:
        output = re.sub(pattern, placeholder, output)
    return [line.rstrip() for line in output.rstrip().splitlines()]


def run(command, folder, environment):
    return subprocess.run(
        command,
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        timeout=600,
    )


def run_shell(examples, environment):
    """Yields each command's output. A command starts in the folder that the one before it ended in."""
    folder = environment["HOME"]
    last_folder = Path(folder).parent / "last-folder"
    for example in examples:
        script = f"trap 'pwd > \"$0\"' EXIT\n{example.code}"
        result = run(["bash", "-o", "pipefail", "-c", script, last_folder], folder, environment)
        assert result.returncode == 0, f"{example.code}\n{result.stdout}"
        folder = last_folder.read_text().rstrip("\n")
        yield result.stdout


def run_python(examples, environment):
    """Returns what each block prints."""
    program = "".join(f"{example.code}\nprint(end='\\0')\n" for example in examples)
    result = run([sys.executable, "-u", "-c", program], environment["HOME"], environment)
    assert result.returncode == 0, result.stdout
    *outputs, at_exit = result.stdout.split("\0")
    assert at_exit == ""
    return outputs


@pytest.fixture(scope="session")
def model_cache(tmp_path_factory):
    """The folder of prepared models, which is all that the examples share with the machine."""
    default = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "memcore"
    cache = os.environ.get("MEMCORE_CACHE", str(default))
    home = tmp_path_factory.mktemp("download")
    environment = {**os.environ, "MEMCORE_HOME": str(home), "MEMCORE_CACHE": cache}
    result = run([PROGRAM, "model", "download", "--db", "scratch.db", "--model", "multilingual"], home, environment)
    assert result.returncode == 0, result.stdout
    return cache


@pytest.fixture
def environment(tmp_path, model_cache):
    home = tmp_path.resolve() / "home"
    programs = home / "bin"
    programs.mkdir(parents=True)
    (programs / "memcore").symlink_to(PROGRAM)
    (programs / "claude").write_text(f"#!{sys.executable}{CLAUDE}")
    (programs / "claude").chmod(0o755)
    return {
        "HOME": str(home),
        "CLAUDE_CONFIG_DIR": str(home / ".claude"),
        "MEMCORE_HOME": str(home / ".memcore"),
        "MEMCORE_CACHE": model_cache,
        "MEMCORE_OFFLINE": "1",
        "LANG": "C.UTF-8",
        "TZ": "UTC",
        # The stand-in comes first, and the folders in which a user installs agents are left out.
        "PATH": f"{programs}:/usr/bin:/bin",
        "PYTHONPATH": os.environ.get("PYTHONPATH", ""),
    }


@pytest.mark.parametrize("name", PAGES)
def test_the_page_shows_what_its_examples_print(name, environment):
    page = (DOCS / name).read_text(encoding="utf-8")
    shell = list(shell_examples(page))
    python = list(python_examples(page))
    assert shell or python, "the page has no example to run"
    outputs = [*run_shell(shell, environment), *run_python(python, environment)]

    stale = []
    for example, output in zip(shell + python, outputs):
        output = output.replace(environment["HOME"], SHOWN_HOME)
        if normalised(output) != normalised(page[example.start : example.end]):
            stale.append((example, output))

    if "MEMCORE_WRITE_DOCS" in os.environ:
        for example, output in sorted(stale, key=lambda pair: pair[0].start, reverse=True):
            lines = "".join(f"{line.rstrip()}\n" for line in output.rstrip().splitlines())
            page = page[: example.start] + lines + page[example.end :]
        (DOCS / name).write_text(page, encoding="utf-8")
    elif stale:
        report = "\n".join(
            f"{example.code}\n--- the page shows\n{page[example.start : example.end]}--- it printed\n{output}"
            for example, output in stale
        )
        pytest.fail(f"docs/{name} is stale; MEMCORE_WRITE_DOCS=1 updates it\n\n{report}", pytrace=False)


def test_the_tutorial_leaves_only_install_commands_unrun():
    previous = None
    for block in BLOCK.finditer((DOCS / TUTORIAL).read_text(encoding="utf-8")):
        if block["language"] == "sh":
            assert all(INSTALL_COMMAND.match(line) for line in block["body"].splitlines()), block[0]
        elif block["language"] == "text":
            assert previous == "python", block[0]
        else:
            assert block["language"] in ("console", "python"), block[0]
        previous = block["language"]
