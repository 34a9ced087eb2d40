"""Reads the public methods and types of a binding from its source, whether generated or hand-written.

Python is parsed. TypeScript and Swift are matched by their layout: a top-level declaration starts in the first column,
and a member is indented by one step.
"""

from __future__ import annotations

import ast
import re
import textwrap
from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Function:
    name: str
    signature: str
    description: str
    #: The names of the parameters, and every word in their types.
    parameters: frozenset[str]
    parameter_types: frozenset[str]


@dataclass(frozen=True)
class TypeDeclaration:
    name: str
    #: `class`, `interface`, `struct` or `type`.
    keyword: str
    source: str
    description: str
    fields: frozenset[str] = frozenset()
    #: Every word in its list of bases, or in the type that it is an alias of.
    bases: frozenset[str] = frozenset()


@dataclass
class Binding:
    functions: list[Function] = field(default_factory=list)
    #: The members of `MemoryStore`. An overloaded method has several entries.
    methods: list[Function] = field(default_factory=list)
    #: The hand-written members of Python's `AsyncMemoryStore`.
    async_methods: list[Function] = field(default_factory=list)
    types: dict[str, TypeDeclaration] = field(default_factory=dict)


def words(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", text))


def _unqualified(source: str) -> str:
    return re.sub(r"\b(?:[ot]\.(?=[A-Z])|builtins\.)", "", source)


# Python


def of_python(sources: Mapping[str, str]) -> Binding:
    binding = Binding()
    members = {"MemoryStore": binding.methods, "Operations": binding.methods, "AsyncMemoryStore": binding.async_methods}
    for name in ("_store.py", "_operations.py", "_async_store.py"):
        lines = sources[name].splitlines()
        for node in ast.parse(sources[name]).body:
            if isinstance(node, ast.ClassDef) and node.name in members:
                members[node.name] += [each for member in node.body for each in _python_function(member, lines)]
            else:
                binding.functions += _python_function(node, lines)
    for name in ("_options.py", "_types.py", "_errors.py"):
        lines = sources[name].splitlines()
        for node in ast.parse(sources[name]).body:
            binding.types.update({each.name: each for each in _python_type(node, lines)})
    return binding


def _python_function(node: ast.stmt, lines: list[str]) -> list[Function]:
    if not isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)) or node.name.startswith("_"):
        return []
    start = min(each.lineno for each in [node, *node.decorator_list])
    signature = textwrap.dedent("\n".join(lines[start - 1 : node.body[0].lineno - 1])).removesuffix(":")
    parameters = frozenset(each.arg for each in [*node.args.args, *node.args.kwonlyargs])
    # Only the keys of `**options` are arguments. The fields of another parameter's type are not.
    options = ast.unparse(node.args.kwarg) if node.args.kwarg else ""
    return [Function(node.name, _unqualified(signature), ast.get_docstring(node) or "", parameters, words(options))]


def _python_type(node: ast.stmt, lines: list[str]) -> list[TypeDeclaration]:
    if isinstance(node, ast.ClassDef):
        description = ast.get_docstring(node) or ""
        body = lines[node.body[0].end_lineno if description else node.lineno : node.end_lineno]
        head = re.sub(r"\(_mixins\.\w+\)", "", lines[node.lineno - 1])
        source = "\n".join([head, *(list(filter(None, body)) or ["    ..."])])
        fields = frozenset(ast.unparse(each.target) for each in node.body if isinstance(each, ast.AnnAssign))
        bases = frozenset(ast.unparse(base) for base in node.bases)
        return [TypeDeclaration(node.name, "class", _unqualified(source), description, fields, bases)]
    if isinstance(node, ast.Assign) and re.fullmatch(r"[A-Z][a-z]\w*", name := ast.unparse(node.targets[0])):
        comment: list[str] = []
        for line in reversed(lines[: node.lineno - 1]):
            if not line.startswith("#:"):
                break
            comment.insert(0, line[2:].strip())
        source = "\n".join(lines[node.lineno - 1 : node.end_lineno])
        return [TypeDeclaration(name, "type", _unqualified(source), "\n".join(comment))]
    return []


# TypeScript

_JSDOC = r"(?:/\*\*(?P<comment>(?:(?!\*/).)*)\*/\n *)?"
#: From a name to the end of its signature: a line that ends with `{` or `;`.
_SIGNATURE = r"(?P<name>\w+)(?:<[^(\n]*>)?\((?P<parameters>.*?)\)(?:: [^\n]*?)?)(?P<end> \{|;)$"
_FLAGS = re.MULTILINE | re.DOTALL


def of_typescript(sources: Mapping[str, str]) -> Binding:
    binding = Binding()
    function = rf"^{_JSDOC}export (?:async )?(?P<signature>function {_SIGNATURE}"
    binding.functions = [_typescript_function(found) for found in re.finditer(function, sources["index.ts"], _FLAGS)]
    member = rf"^  {_JSDOC}(?P<signature>(?:(?:static|async|get) )*{_SIGNATURE}"
    for name in ("store.ts", "operations.ts"):
        body = re.split(r"^export (?:abstract )?class (?:MemoryStore|Operations)\b", sources[name], flags=_FLAGS)[1]
        members = list(re.finditer(member, body.partition("\n}\n")[0], _FLAGS))
        overloaded = {found["name"] for found in members if found["end"] == ";"}
        for found in members:
            is_implementation = found["name"] in overloaded and found["end"] != ";"
            if not is_implementation and "@internal" not in (found["comment"] or ""):
                binding.methods.append(_typescript_function(found))

    interface = r"interface (?P<interface>\w+)(?P<bases>[^\n]*)\{\n(?P<body>.*?)^\}"
    alias = r"type (?P<alias>\w+)(?P<value>.*?);$"
    for name in ("values.ts", "types.ts", "errors.ts"):
        for found in re.finditer(rf"^{_JSDOC}export (?P<source>{interface}|{alias})", sources[name], _FLAGS):
            if "@internal" not in (found["comment"] or ""):
                declaration = TypeDeclaration(
                    name=found["interface"] or found["alias"],
                    keyword="interface" if found["interface"] else "type",
                    source=found["source"],
                    description=_jsdoc(found["comment"]),
                    fields=_names(re.sub(r"/\*.*?\*/", "", found["body"] or found["value"] or "", flags=re.DOTALL)),
                    bases=words(found["bases"] or found["value"] or ""),
                )
                binding.types[declaration.name] = declaration
    return binding


def _jsdoc(comment: str | None) -> str:
    return re.sub(r"^ *\* ?", "", comment or "", flags=re.MULTILINE).strip()


def _names(source: str) -> frozenset[str]:
    """Each name that has a type after it."""
    return frozenset(re.findall(r"(\w+)`?\??:", source))


def _typescript_function(found: re.Match[str]) -> Function:
    signature = _unqualified(found["signature"]).replace("async ", "")
    if signature.count("\n") and not signature.startswith("function"):
        signature = signature.replace("\n  ", "\n")
    parameters = found["parameters"]
    return Function(found["name"], signature, _jsdoc(found["comment"]), _names(parameters), words(parameters))


# Swift


def of_swift(sources: Mapping[str, str]) -> Binding:
    binding = Binding()
    source = re.sub(r"^ *//.*\n", "", "\n".join(sources.values()), flags=re.MULTILINE)
    method = r"^    public (?:static )?func `?(\w+)`?(?:<[^(\n]*>)?\((.*?)\)(?: async| throws| ->)[^()\n]*\{"
    for body in re.findall(r"^(?:public struct|extension) MemoryStore\b(.*?)^\}", source, _FLAGS):
        for found in re.finditer(method, body, _FLAGS):
            binding.methods.append(Function(found[1], found[0], "", _names(found[2]), words(found[2])))
    for found in re.finditer(r"^public struct (\w+)(.*?)^\}", source, _FLAGS):
        fields = frozenset(re.findall(r"public var `?(\w+)", found[2]))
        binding.types[found[1]] = TypeDeclaration(found[1], "struct", found[0], "", fields)
    return binding
