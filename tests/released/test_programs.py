"""Programs that were written against a release still work, unedited."""

import hashlib
import os
import shutil
import subprocess
import sys

import pytest
from surface import builds
from surface.sandbox import sandbox

PROGRAMS = builds.ROOT / "tests" / "released" / "programs"


@pytest.fixture
def box():
    with sandbox() as box:
        yield box


def assert_runs(command, box, environment=None):
    environment = environment or box.environment
    output = subprocess.check_output([*command, box.folder], cwd=box.folder, env=environment, text=True, timeout=600)
    assert output == "ok\n"


def test_no_program_was_edited():
    listed = dict(reversed(line.split()) for line in (PROGRAMS / "SHA256SUMS").read_text().splitlines())
    sources = ["cli/*.sh", "node/*.mts", "python/*.py", "rust/*.rs", "swift/Sources/*/*.swift"]
    found = [file for pattern in sources for file in PROGRAMS.glob(pattern)]
    assert {f.relative_to(PROGRAMS).as_posix(): hashlib.sha256(f.read_bytes()).hexdigest() for f in found} == listed


def test_the_rust_program(box):
    assert_runs([builds.rust_program()], box)


def test_the_python_program(box):
    assert_runs([sys.executable, PROGRAMS / "python" / "program.py"], box)


def test_the_node_program(box, tmp_path):
    package = builds.node_package()
    (tmp_path / "node_modules").mkdir()
    (tmp_path / "node_modules" / "memcore").symlink_to(package)
    (tmp_path / "node_modules" / "@types").symlink_to(package / "node_modules" / "@types")
    shutil.copy(PROGRAMS / "node" / "program.mts", tmp_path)
    options = ["--strict", "--skipLibCheck", "--module", "node16", "--target", "es2022", "--types", "node"]
    subprocess.run([package / "node_modules" / ".bin" / "tsc", *options, "program.mts"], cwd=tmp_path, check=True)
    assert_runs(["node", tmp_path / "program.mjs"], box)


def test_the_swift_program(box):
    # with-swift finds its toolchain through the real environment. The program names its own stores.
    environment = {**os.environ, "MEMCORE_HOME": box.environment["MEMCORE_HOME"]}
    assert_runs([builds.ROOT / "scripts" / "with-swift", builds.swift_program()], box, environment)


def test_the_shell_program(box):
    path = f"{builds.cli().parent}{os.pathsep}{box.environment['PATH']}"
    assert_runs(["sh", PROGRAMS / "cli" / "program.sh"], box, {**box.environment, "PATH": path})
