"""The checks themselves fail on a break and pass on an addition. Each case edits a small sample."""

import importlib.util
import json
import subprocess
import sys

import pytest
from surface import cli_help, cli_json, mcp_tools, python, snapshots, swift, typescript
from surface.facts import Surface, breaks

PYTHON = """
from __future__ import annotations
from dataclasses import dataclass
from typing import Literal, TypedDict
from typing_extensions import Required, Unpack
__all__ = ["Twins", "tidy"]
@dataclass
class Twins:
    by: str
    score: float
class Options(TypedDict, total=False):
    mode: Literal["a", "b"]
def tidy(text: str, limit: int = 5, **options: Unpack[Options]) -> list[Twins]: ...
"""

TYPESCRIPT = """
export interface Bearing { by: string; score: number }
export interface Options { mode?: "a" | "b" }
export interface Report { pairs: { newer: string }[]; best: Bearing }
export declare class Store { tidy(text: string, limit: number, options?: Options): Promise<Report>; }
"""

SWIFT = """
public struct Twins: Codable, Sendable {
    public let score: Double
    public init(by: String, limit: Int = 5, mode: Mode? = nil) {}
}
public enum Mode: String { case a, b }
public func tidy() async throws -> [Twins] { [] }
"""

HELP = """Usage: memcore tidy [OPTIONS] [TEXT]

Arguments:
  [TEXT]  What to look for

Options:
  -n, --limit <LIMIT>  The most to show
                       [default: 5]
      --all            Everywhere
"""

JSON = '{"pairs": [{"score": 1, "key": null}]}'

MCP = '[{"name": "tidy", "inputSchema": {"type": "object", "required": [], "properties": {"n": {"type": "integer"}}}}]'


def read_python(text, folder):
    (folder / "sample.py").write_text(text)
    spec = importlib.util.spec_from_file_location("sample", folder / "sample.py")
    sys.modules["sample"] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return python.read(module)


def read_typescript(text, folder):
    (folder / "index.d.ts").write_text(text)
    return typescript.read(folder / "index.d.ts")


def read_swift(text, folder):
    (folder / "Sample.swift").write_text(text)
    return swift.read(folder)


def read_help(text, _):
    cli_help.describe(surface := Surface(), "memcore tidy", text)
    return surface


def read_json(text, _):
    cli_json.describe(surface := Surface(), "tidy", subprocess.CompletedProcess([], 0, text.encode(), b""))
    return surface


def read_mcp(text, _):
    return mcp_tools.describe(json.loads(text))


SAMPLES = {
    "python": (read_python, PYTHON),
    "typescript": (read_typescript, TYPESCRIPT),
    "swift": (read_swift, SWIFT),
    "help": (read_help, HELP),
    "json": (read_json, JSON),
    "mcp": (read_mcp, MCP),
}

# Each case is a sample's name and the replacements to make in it.
BREAKING = [
    ("python", {"    score: float\n": ""}),
    ("python", {"score: float": "score: float | None"}),
    ("python", {"= 5": "= 6"}),
    ("python", {"limit: int": "depth: int = 1, limit: int"}),
    ("python", {"**options": "*, depth: int, **options"}),
    ("python", {"    mode:": "    depth: Required[int]\n    mode:"}),
    ("python", {', "b"': ""}),
    ("python", {"Twins": "Pair"}),
    ("typescript", {"; score: number": ""}),
    ("typescript", {"score: number": "score?: number"}),
    ("typescript", {"text: string, limit: number": "limit: number, text: string"}),
    ("typescript", {"mode?": "depth: number; mode?"}),
    ("typescript", {"options?": "options"}),
    ("typescript", {"Bearing": "Related"}),
    ("swift", {"public let": "let"}),
    ("swift", {"= 5": "= 6"}),
    ("swift", {"by: String": "by: String, depth: Int"}),
    ("swift", {"limit: Int = 5, mode: Mode? = nil": "mode: Mode? = nil, limit: Int = 5"}),
    ("swift", {", Sendable": ""}),
    ("swift", {"a, b": "a"}),
    ("swift", {"Twins": "Pair"}),
    ("help", {"-n, ": "    "}),
    ("help", {"default: 5": "default: 6"}),
    ("help", {"[TEXT]": "<TEXT>"}),
    ("help", {"[OPTIONS]": "[OPTIONS] --limit <LIMIT>"}),
    ("json", {"1": '"1"'}),
    ("json", {', "key": null': ""}),
    ("mcp", {"[]": '["n"]'}),
    ("mcp", {'"integer"': '"integer", "maximum": 3'}),
    ("mcp", {"tidy": "clean"}),
]

COMPATIBLE = [
    ("python", {"    score:": "    depth: int\n    score:", "by: str": 'by: Literal["path"]', '"b"': '"b", "c"'}),
    ("python", {"**options: Unpack[Options]": '*, depth: int = 1, mode: Literal["a", "b"] | None = None'}),
    ("python", {"Twins": "Pair", '["Pair"': '["Pair", "Twins"', "class Options": "Twins = Pair\nclass Options"}),
    ("typescript", {"by: string": 'by: "path" | (string & {}); depth: number', "Options)": "Options, more?: 1)"}),
    ("typescript", {"Options { mode": "Options extends Base { depth?: number }\ninterface Base { mode"}),
    (
        "typescript",
        {"{ newer: string }[]": "Pair[]", "export decl": "export type Pair = { newer: string }\nexport decl"},
    ),
    ("typescript", {"Bearing": "Related", "export decl": "export type Bearing = Related;\nexport decl"}),
    ("swift", {"limit: Int = 5": "limit: Int = 5, depth: Int? = nil", "a, b": "a, b, c"}),
    ("swift", {", Sendable": "", "public enum": "extension Twins: Sendable {}\npublic enum"}),
    (
        "swift",
        {"Twins": "Pair", "public enum": "@available(*, deprecated)\npublic typealias Twins = Pair\npublic enum"},
    ),
    ("help", {"Everywhere": "Reworded\n      --depth <N>  New", "<LIMIT>": "<COUNT>"}),
    ("json", {"null": '"a", "depth": 1'}),
    ("mcp", {'{"n"': '{"depth": {"type": "integer", "minimum": 1}, "n"'}),
]


@pytest.fixture(scope="module")
def pinned(tmp_path_factory):
    return {name: read(text, tmp_path_factory.mktemp(name)).facts for name, (read, text) in SAMPLES.items()}


def edited(name, replacements, folder):
    read, text = SAMPLES[name]
    for old, new in replacements.items():
        assert old in text
        text = text.replace(old, new)
    return read(text, folder)


@pytest.mark.parametrize(("name", "replacements"), BREAKING, ids=str)
def test_a_break_fails(name, replacements, pinned, tmp_path):
    assert breaks(pinned[name], edited(name, replacements, tmp_path))


@pytest.mark.parametrize(("name", "replacements"), COMPATIBLE, ids=str)
def test_an_addition_passes(name, replacements, pinned, tmp_path):
    assert breaks(pinned[name], edited(name, replacements, tmp_path)) == []


def test_pinning_only_adds(tmp_path):
    assert snapshots.extend("sample", {"b: old"}, tmp_path) == 1
    assert snapshots.extend("sample", {"a: new"}, tmp_path) == 1
    assert (tmp_path / "sample.txt").read_text() == "a: new\nb: old\n"
