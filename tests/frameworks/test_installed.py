"""The examples and the imports, in fresh interpreters outside the checkout."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples" / "python"


def python(*arguments, cwd):
    return subprocess.run([sys.executable, *arguments], cwd=cwd, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("example", "last_line"),
    [
        ("langgraph_store.py", "I deploy on Tuesdays"),
        ("anthropic_memory_tool.py", "/memories/team.md We deploy on Tuesdays."),
        ("openai_agents_memory.py", "Remembered: We decided to use PostgreSQL as the billing database."),
    ],
)
def test_each_example_runs(tmp_path, monkeypatch, example, last_line):
    monkeypatch.setenv("MEMCORE_MODEL", "none")
    result = python(shutil.copy(EXAMPLES / example, tmp_path), cwd=tmp_path)
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.splitlines()[-1] == last_line


@pytest.mark.parametrize("module", ["langgraph", "anthropic", "openai_agents"])
def test_memcore_needs_no_framework_and_an_adapter_says_what_to_install(tmp_path, module):
    hide = "import sys; sys.modules.update(langgraph=None, anthropic=None, agents=None)"
    result = python("-c", f"{hide}; import memcore; print('imported'); import memcore.{module}", cwd=tmp_path)
    assert result.stdout == "imported\n"
    assert f"pip install --upgrade {module.replace('_', '-')}`" in result.stderr.splitlines()[-1]
