"""Writes the Python package: dataclasses for results, TypedDicts for options, and the methods.

The output is already in ruff's format, so that generating needs nothing but Python.
"""

from __future__ import annotations

import ast
import keyword
import re
from collections.abc import Sequence

from . import overrides
from .model import Field, GeneratorError, Kind, Operation, Struct, Table, Type
from .text import NOTICE, WIDTH, bracketed, file, fill, join, pascal, with_values, wrap

FOLDER = "bindings-python/python/memcore"

_SCALARS = {Kind.NOTHING: "None", Kind.TEXT: "str", Kind.INTEGER: "int", Kind.NUMBER: "float", Kind.BOOLEAN: "bool"}
_IN_REQUESTS = {**_SCALARS, Kind.JSON: "object", Kind.WHEN: "o.When", Kind.PATH: "o.Path", Kind.VECTOR: "o.Vector"}
_IN_RESULTS = {
    **_SCALARS,
    Kind.JSON: "Any",
    Kind.TIME: "datetime",
    Kind.PATH: "str",
    Kind.VECTOR: "list[float]",
    Kind.ENUM: "str",
}
#: The names of the standard library that generated code may use, by module.
_STANDARD_NAMES = {
    "collections.abc": ("Awaitable", "Callable", "Iterable", "Mapping", "Sequence"),
    "dataclasses": ("dataclass",),
    "datetime": ("date", "datetime", "timedelta", "timezone"),
    "typing": ("TYPE_CHECKING", "Any", "Literal", "TypedDict", "Union"),
}
_ERRORS = (
    *("BusyError", "ConflictError", "CorruptError", "InternalError", "InvalidInputError"),
    *("IoError", "MemcoreError", "ModelError", "NewerSchemaError", "NotFoundError"),
)

_PACKAGE_DOCSTRING = """\
Shared long-term memory for coding agents, review bots and batch jobs, in one SQLite file.

import memcore

with memcore.open("team.db", project="github.com/acme/gateway") as store:
    store.add("Outbound calls declare a timeout", type="decision")
    hits = store.search("how long may a request hang?")
"""
_TIME_CONSTANTS = """\
# The native module makes each datetime from these two.
EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
MICROSECOND = timedelta(microseconds=1)"""
_VALUE_ALIASES = """\
Path = Union[str, "os.PathLike[str]"]
#: A datetime (a naive one is local time), a date, epoch seconds, or text such as "2026-06-01" or "7d".
When = Union[date, str, float]
#: A list of numbers or a buffer of floats, such as a numpy array.
Vector = Iterable[float]
#: Returns one vector for each text, such as a 2-D numpy array. Only `open_async` takes a coroutine function.
Embedder = Callable[[list[str]], Union[Iterable[Vector], Awaitable[Iterable[Vector]]]]
OnProgress = Callable[[t.Progress], object]
#: Says whether a finding is the earlier one in other words. None leaves the question open.
Judge = Callable[[Mapping[str, Any], t.ReviewVerdict], Union[bool, None]]"""


def emit(table: Table) -> dict[str, str]:
    for field in [*table.arguments(), *(field for struct in _structs(table) for field in struct.fields)]:
        if keyword.iskeyword(field.name):
            raise GeneratorError(f"{field.key}: this name is a keyword in Python; rename it")
    options = _Options(table)
    return {
        f"{FOLDER}/__init__.py": _package(table),
        f"{FOLDER}/_types.py": _types_module(table),
        f"{FOLDER}/_options.py": _options_module(table, options),
        f"{FOLDER}/_operations.py": _operations_module(table, options),
        f"{FOLDER}/_async_operations.py": _async_module(table),
    }


def _structs(table: Table) -> list[Struct]:
    return [*_nested_requests(table), *table.results.values()]


def _nested_requests(table: Table) -> list[Struct]:
    return [each for each in table.nested_requests() if each.name not in overrides.PYTHON_WITHOUT_TYPED_DICT]


def _generated(table: Table) -> list[Operation]:
    skipped = {*overrides.PYTHON_HAND_WRITTEN, *overrides.OUTSIDE_THE_TABLE}
    return [operation for operation in table.operations if operation.name not in skipped]


# Types


def _request_type(type_: Type) -> str:
    if type_.kind is Kind.LIST:
        item = _or_none(_request_type(type_.item), type_.item.is_nullable)
        return f"{item} | Sequence[{item}]" if type_.is_one_or_many else f"Sequence[{item}]"
    if type_.kind is Kind.MAP:
        value = "Any" if type_.item.kind is Kind.JSON else _request_type(type_.item)
        return f"Mapping[str, {_or_none(value, type_.item.is_nullable)}]"
    if type_.name in overrides.PYTHON_TEXT_ENUMS:
        return "str"
    if type_.name:
        name = f"o.{overrides.PYTHON_NAMES.get(type_.name, type_.name)}"
        return f"str | {name}" if type_.kind is Kind.TEXT_OR_STRUCT else name
    return _IN_REQUESTS[Kind.WHEN if type_.kind is Kind.TIME else type_.kind]


def _result_type(type_: Type) -> str:
    if type_.kind is Kind.LIST:
        spelled = f"list[{_result_type(type_.item)}]"
    elif type_.kind is Kind.MAP:
        spelled = f"dict[str, {_result_type(type_.item)}]"
    elif type_.kind is Kind.STRUCT:
        spelled = f"t.{type_.name}"
    else:
        spelled = _IN_RESULTS[type_.kind]
    return _or_none(spelled, type_.is_nullable)


def _or_none(spelled: str, is_nullable: bool) -> str:
    return f"{spelled} | None" if is_nullable else spelled


def _field_type(field: Field) -> str:
    return overrides.PYTHON_TYPES.get(field.key) or _request_type(field.type)


def _default(argument: Field) -> str | None:
    if argument.is_required:
        return None
    is_false = argument.defaults_to_false or argument.key in overrides.PYTHON_DEFAULTS_TO_FALSE
    return "False" if is_false and argument.key not in overrides.PYTHON_DEFAULTS_TO_NONE else "None"


def _argument_type(argument: Field) -> str:
    return _or_none(_field_type(argument), _default(argument) == "None")


def _unqualified(lines: Sequence[str], module: str) -> list[str]:
    """The lines as they are written inside the module that others import as `o` or `t`."""
    return [re.sub(rf"\b{module}\.(?=[A-Z])", "", line) for line in lines]


# Layout


def _docstring(text: str, indent: str, sections: Sequence[str] = ()) -> list[str]:
    text = text.replace("\\", "\\\\").replace('"""', "'''")
    if not text and not sections:
        return []
    line = f'{indent}"""{text}"""'
    if not sections and "\n" not in text and len(line) <= WIDTH and '"' not in (text[0], text[-1]):
        return [line]
    # The narrower width leaves room for the opening quotes, and makes a text that is too long for one line take two.
    first, *rest = join([wrap(text, indent, WIDTH - 6), sections])
    opening = '""" ' if first.lstrip().startswith('"') else '"""'
    if not rest:
        return [f'{indent}{opening}{first.lstrip()} """']
    return [f"{indent}{opening}{first.lstrip()}", *rest, f'{indent}"""']


def _class(head: Sequence[str], description: str, body: Sequence[str]) -> list[str]:
    return [*head, *(join([_docstring(description, "    "), body]) or ["    pass"])]


def _attribute(name: str, annotation: str, description: str) -> list[str]:
    return [*wrap(description, "    #: "), f"    {name}: {annotation}"]


def _module(docstring: str, imports: Sequence[str], body: Sequence[str], plain_imports: Sequence[str] = ()) -> str:
    """A module that imports as much of the standard library as its code uses."""
    nodes = list(ast.walk(ast.parse("\n".join([*imports, *body]))))
    parameters = {node.arg for node in nodes if isinstance(node, ast.arg)}
    fields = {node.target for node in nodes if isinstance(node, ast.AnnAssign)}
    used = {node.id for node in nodes if isinstance(node, ast.Name) and node not in fields} - parameters
    standard = list(plain_imports)
    for module, names in _STANDARD_NAMES.items():
        if wanted := [name for name in names if name in used]:
            standard.append(f"from {module} import {', '.join(wanted)}")
    head = join([[f"# {NOTICE}", f'"""{docstring}"""'], ["from __future__ import annotations"], standard, imports])
    return file(join([head, body], 2 if body[0].startswith(("class", "@")) else 1))


# Results


def _in_dependency_order(table: Table) -> list[Struct]:
    """Each result after those that it names. Otherwise a type checker would take `Warning` for the built-in one."""
    ordered: list[Struct] = []
    seen: set[str] = set()

    def visit(name: str) -> None:
        if name in table.results and name not in seen:
            seen.add(name)
            visit(overrides.EXTENDS.get(name, ""))
            for field in table.results[name].fields:
                visit(field.type.innermost.name)
            ordered.append(table.results[name])

    for name in table.results:
        visit(name)
    return ordered


def _types_module(table: Table) -> str:
    structs = _in_dependency_order(table)
    aliases = []
    for name, former in overrides.FORMER_NAMES.items():
        aliases += [f"#: Deprecated: use `{name}`.", f"{former} = {name}"]
    body = join([_TIME_CONSTANTS.splitlines(), *(_dataclass(struct, table) for struct in structs), aliases], 2)
    docstring = "Results. The native module fills each class from the core struct of the same name."
    return _module(docstring, ["from . import _mixins"], _unqualified(body, "t"))


def _dataclass(struct: Struct, table: Table) -> list[str]:
    parent = overrides.EXTENDS.get(struct.name)
    mixin = overrides.PYTHON_MIXINS.get(parent or struct.name, "")
    base = parent or (mixin and f"_mixins.{mixin}")
    head = [
        "@dataclass(frozen=True, repr=False)" if mixin.endswith("Repr") else "@dataclass(frozen=True)",
        f"class {struct.name}({base}):" if base else f"class {struct.name}:",
    ]
    inherited = {field.name for field in table.results[parent].fields} if parent else set()

    def has_default(field: Field) -> bool:
        # A field that serde may skip is never set on the instance, so the class has to supply it.
        return not field.is_required or (field.type.is_nullable and struct.name in overrides.PYTHON_CONSTRUCTED)

    body = []
    for field in sorted(struct.fields, key=has_default):
        if field.name not in inherited:
            annotation = _result_type(field.type)
            if has_default(field):
                annotation = _or_none(annotation, not field.type.is_nullable) + " = None"
            body += _attribute(field.name, annotation, with_values(field, table))
    return _class(head, struct.description, body)


# Requests


def _split(operation: Operation) -> tuple[list[Field], list[Field], list[Field]]:
    """The positional arguments, the keyword-only ones, and those that are taken as `**options`."""
    by_name = {argument.name: argument for argument in operation.arguments}
    # A fragment's id comes first. It is optional, so what is required besides it is keyword-only.
    has_target = any(each.key == "Target.id" for each in operation.arguments)
    positional = [each for each in operation.arguments if each.is_required and not has_target]
    positional += [each for each in operation.arguments if each.key in overrides.LEADING or each.key == "Target.id"]
    for name in overrides.PYTHON_POSITIONAL.get(operation.name, ()):
        if name not in by_name:
            raise GeneratorError(f"PYTHON_POSITIONAL: {operation.name} has no argument {name}")
        positional.append(by_name[name])
    rest = [each for each in operation.arguments if each not in positional]
    # Core converts every argument that it is sent, so rarely used ones are sent only if the caller gives them.
    options = [each for each in rest if each.owner in overrides.PYTHON_OPTIONS or each.key == ".project"]
    return positional, [each for each in rest if each not in options], options


class _Options:
    """The TypedDict of each method's `**options`. Methods with the same options share one."""

    def __init__(self, table: Table) -> None:
        self.structs: dict[str, Struct] = {}
        self.names: dict[str, str] = {}
        for operation in table.operations:
            struct = self._shared(_split(operation)[2], table)
            if self.structs.get(struct.name, struct) != struct:
                struct = Struct(f"{pascal(operation.name)}Options", struct.description, struct.fields)
            self.structs[struct.name] = struct
            self.names[operation.name] = struct.name

    @staticmethod
    def _shared(fields: Sequence[Field], table: Table) -> Struct:
        if owners := [field.owner for field in fields if field.owner]:
            return Struct(overrides.PYTHON_OPTIONS[owners[-1]], table.requests[owners[-1]].description, tuple(fields))
        if fields:
            return Struct("InProject", "For a call that can work in another project.", tuple(fields))
        return Struct("NoOptions", "No more keywords. Core refuses any other with `invalid_input`.", ())


def _options_module(table: Table, options: _Options) -> str:
    aliases = _VALUE_ALIASES.splitlines()
    for name in sorted(table.request_enums() - overrides.PYTHON_TEXT_ENUMS):
        values = [f'"{value}"' for value in table.enums[name].values]
        aliases += wrap(table.enums[name].description, "#: ")
        aliases += bracketed(f"{overrides.PYTHON_NAMES.get(name, name)} = Literal[", values, "]")

    blocks = [aliases]
    for struct in options.structs.values():
        body = [line for field in struct.fields for line in _key(field, _argument_type(field), table)]
        for callback in overrides.CALLBACKS.get(struct.name, ()):
            body += _attribute(callback.name, f"{callback.type_name} | None", callback.description)
        blocks.append(_class([f"class {struct.name}(TypedDict, total=False):"], struct.description, body))
    item = _class([f"class Item({options.names['add']}):"], "One item of `add_many`.", ["    content: str"])
    blocks.append(item)
    for struct in _nested_requests(table):
        blocks += _nested_typed_dict(struct, table)
    docstring = "Arguments. Leaving one out takes core's default, and so does None unless it clears a field."
    return _module(docstring, ["from . import _types as t"], _unqualified(join(blocks, 2), "o"), ["import os"])


def _key(field: Field, annotation: str, table: Table) -> list[str]:
    is_text = field.type.innermost.name in overrides.PYTHON_TEXT_ENUMS
    description = with_values(field, table) if is_text and not field.description else field.description
    return _attribute(field.name, annotation, description)


def _nested_typed_dict(struct: Struct, table: Table) -> list[list[str]]:
    """Python 3.9 has no `NotRequired`, so the optional keys go into a base class."""
    required: list[str] = []
    optional: list[str] = []
    for field in struct.fields:
        lines = required if field.is_required else optional
        lines += _key(field, _or_none(_field_type(field), field.type.is_nullable), table)
    if not required:
        return [_class([f"class {struct.name}(TypedDict, total=False):"], struct.description, optional)]
    if not optional:
        return [_class([f"class {struct.name}(TypedDict):"], struct.description, required)]
    return [
        _class([f"class Optional{struct.name}Keys(TypedDict, total=False):"], "", optional),
        _class([f"class {struct.name}(Optional{struct.name}Keys):"], struct.description, required),
    ]


# Methods


def _operations_module(table: Table, options: _Options) -> str:
    methods = [_method(operation, options.names[operation.name]) for operation in _generated(table)]
    description = "The methods of `MemoryStore` that make one call to core, which holds every default and rule."
    imports = [
        "from . import _convert, _native",
        "from . import _options as o",
        "from . import _types as t",
        "",
        "if TYPE_CHECKING:",
        "    from typing_extensions import Unpack",
    ]
    body = _class(["class Operations:"], description, join([["    _native: _native.Store"], *methods]))
    return _module("The blocking methods.", imports, body)


def _parameter(argument: Field) -> str:
    default = _default(argument)
    return f"{argument.name}: {_argument_type(argument)}" + (f" = {default}" if default else "")


def _method(operation: Operation, options_name: str) -> list[str]:
    positional, named, _ = _split(operation)
    keyword_only = [_parameter(argument) for argument in named]
    if operation.reports_progress:
        keyword_only.append("progress: o.OnProgress | None = None")
    parameters = ["self", *map(_parameter, positional)]
    if keyword_only:
        parameters += ["*", *keyword_only]
    # Every method takes `**options`, so that a misspelled keyword reaches core and is refused like any bad input.
    parameters.append(f"**options: Unpack[o.{options_name}]")
    result = _result_type(operation.result)

    notes = []
    entries = []
    for argument in [*positional, *named]:
        if argument.description:
            note = f"{argument.name}: {argument.description}".replace("\\", "\\\\")
            notes += [" " * 12 + line for line in fill(note, WIDTH - 12, "    ")]
        conversion = overrides.PYTHON_CONVERSIONS.get(argument.key)
        value = f"_convert.{conversion}({argument.name})" if conversion else argument.name
        entries.append(f'"{argument.name}": {value}')

    lines = bracketed(f"    def {operation.name}(", parameters, f") -> {result}:")
    lines += _docstring(operation.description, " " * 8, ["        Args:", *notes] if notes else [])
    call = [f'"{operation.name}"', "request" if entries else "options"]
    if entries:
        lines += bracketed("        request = {", [*entries, "**options"], "}")
    if operation.reports_progress:
        call.append("progress")
    if operation.result.kind is Kind.NOTHING:
        return lines + bracketed("        self._native.call(", call, ")")
    if operation.result.name in overrides.EXTENDS:
        # Serde gives a struct with a flattened field as a map, so the native module returns a dict.
        return lines + bracketed(f"        return {result}(**self._native.call(", call, "))")
    return [*lines, *bracketed(f"        result: {result} = self._native.call(", call, ")"), "        return result"]


def _async_module(table: Table) -> str:
    methods = [f"    {each.name} = threaded(Operations.{each.name})" for each in _generated(table)]
    body = _class(["class AsyncOperations(Threaded):"], "Each method of `Operations`, run on a thread.", methods)
    imports = ["from ._operations import Operations", "from ._threads import Threaded, threaded"]
    return _module("The asyncio methods.", imports, body)


def _package(table: Table) -> str:
    results = [name for name in table.results if name not in overrides.INTERNAL_RESULTS]
    exports = {
        "_async_store": ["AsyncMemoryStore", "open_async"],
        "_errors": list(_ERRORS),
        "_native": ["project_id"],
        "_options": ["Filters", "Item", *(struct.name for struct in _nested_requests(table))],
        "_store": ["MemoryStore", "open"],
        "_types": [*results, *overrides.FORMER_NAMES.values()],
    }
    imports = ["import typing as _typing", "", "from . import _adapters, _native, _runtime"]
    for module, names in exports.items():
        names = sorted(names, key=lambda name: (name[0].islower(), name.lower()))
        line = f"from .{module} import {', '.join(names)}"
        imports += [line] if len(line) <= WIDTH else [f"from .{module} import (", *(f"    {n}," for n in names), ")"]
    everything = sorted(f'"{name}"' for names in exports.values() for name in names)
    body = [
        ["__version__: str = _native.VERSION"],
        bracketed("__all__ = [", everything, "]"),
        ["_runtime.offer_onnx_runtime()"],
        [
            "# Hidden from type checkers, which would accept any name.",
            "if not _typing.TYPE_CHECKING:",
            "    __getattr__ = _adapters.import_adapter",
        ],
    ]
    return _module(_PACKAGE_DOCSTRING, imports, join(body))
