"""Checks that every binding has a method for every operation, and that the method offers every argument."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from . import overrides, swift, typescript
from .declarations import Binding, Function
from .model import GeneratorError, Table
from .text import camel


def check(table: Table, in_python: Binding, in_typescript: Binding, in_swift: Binding) -> None:
    problems: list[str] = []
    for operation in table.operations:
        name = operation.name
        wanted = [argument.name for argument in operation.arguments]
        progress = ["progress"] if operation.reports_progress else []
        blocking = [*in_python.functions, *in_python.methods]
        problems += _gaps("Python", in_python, blocking, name, wanted + progress)
        # The other asyncio methods take their signatures from the blocking ones.
        if name in overrides.PYTHON_HAND_WRITTEN or name in overrides.OUTSIDE_THE_TABLE:
            awaited = [*in_python.functions, *in_python.async_methods]
            async_name = "open_async" if name == "open" else name
            problems += _gaps("Python's asyncio", in_python, awaited, async_name, wanted + progress)

        in_camel_case = [camel(each) for each in wanted]
        problems += _gaps("Swift", in_swift, in_swift.methods, swift.method_name(operation), in_camel_case + progress)

        fields = [typescript.field_name(argument) for argument in operation.arguments]
        if operation.reports_progress:
            fields.append("onProgress")
        problems += _gaps("TypeScript", in_typescript, in_typescript.methods, camel(name), fields)
    if problems:
        raise GeneratorError("\n".join(["a hand-written method has fallen behind its operation:", *problems]))


def _gaps(language: str, binding: Binding, among: Sequence[Function], name: str, wanted: Sequence[str]) -> list[str]:
    overloads = [function for function in among if function.name == name]
    if not overloads:
        return [f"  {language} has no method {name}"]
    # One overload has to offer everything. The others may be short forms.
    missing = min(([each for each in wanted if each not in _offered(binding, f)] for f in overloads), key=len)
    return [f"  {language}: {name} does not offer {', '.join(missing)}"] if missing else []


def _offered(binding: Binding, function: Function) -> set[str]:
    return {*function.parameters, *_fields(binding, function.parameter_types, set())}


def _fields(binding: Binding, type_names: Iterable[str], seen: set[str]) -> Iterator[str]:
    for name in type_names:
        if name in binding.types and name not in seen:
            seen.add(name)
            yield from binding.types[name].fields
            yield from _fields(binding, binding.types[name].bases, seen)
