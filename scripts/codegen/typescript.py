"""Writes the Node package: its types, the shapes that `wire.ts` converts by, and the methods."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from . import overrides
from .model import Field, Kind, Operation, Struct, Table, Type
from .text import NOTICE, WIDTH, Prose, bracketed, camel, file, join, pascal, wrap

FOLDER = "bindings-node/lib"

_SCALARS = {
    Kind.NOTHING: "void",
    Kind.TEXT: "string",
    Kind.INTEGER: "number",
    Kind.NUMBER: "number",
    Kind.BOOLEAN: "boolean",
    Kind.JSON: "Json",
}
_IN_REQUESTS = {**_SCALARS, Kind.TIME: "When", Kind.WHEN: "When", Kind.PATH: "Path", Kind.VECTOR: "Vector"}
_IN_RESULTS = {**_SCALARS, Kind.TIME: "Date", Kind.PATH: "string", Kind.VECTOR: "Float32Array"}
#: Lets a union of literals take any other text, while editors still suggest the literals.
_ANY_TEXT = "(string & {})"
#: The hand-written interfaces of `values.ts` that serve as a method's options, by the keys of their fields.
_COMMON_OPTIONS: dict[frozenset[str], str] = {
    frozenset(): "CallOptions",
    frozenset({".project"}): "InProject",
    frozenset({".project", ".root"}): "InCheckout",
    frozenset({".project", "Target.projects", "Target.all_projects"}): "Scope",
}
#: The parameter `target` stands for these.
_TARGET_KEYS = ("Target.id", "Target.key")


def emit(table: Table) -> dict[str, str]:
    writer = _Writer(table)
    return {
        f"{FOLDER}/types.ts": writer.types(),
        f"{FOLDER}/operations.ts": writer.operations(),
        f"{FOLDER}/shapes.ts": _shapes(table),
    }


def field_name(field: Field) -> str:
    return overrides.TYPESCRIPT_FIELD_NAMES.get(field.key) or camel(field.name)


def _name(name: str) -> str:
    return overrides.TYPESCRIPT_NAMES.get(name, name)


def _array(item: str) -> str:
    return f"({item})[]" if " " in item else f"{item}[]"


def _or_null(spelled: str, is_nullable: bool) -> str:
    return f"{spelled} | null" if is_nullable else spelled


def _qualified(spelled: str) -> str:
    """A type as it is written outside `types.ts`."""
    return re.sub(r"\b(?!(?:Date|Float32Array|Record)\b)(?=[A-Z])", "t.", spelled)


def _request_type(type_: Type) -> str:
    if type_.kind is Kind.LIST:
        item = _or_null(_request_type(type_.item), type_.item.is_nullable)
        return f"{item} | readonly {_array(item)}" if type_.is_one_or_many else f"readonly {_array(item)}"
    if type_.kind is Kind.MAP:
        value = "unknown" if type_.item.kind is Kind.JSON else _request_type(type_.item)
        return f"Record<string, {_or_null(value, type_.item.is_nullable)}>"
    if type_.kind is Kind.TEXT_OR_STRUCT:
        return f"string | {_name(type_.name)}"
    return _name(type_.name) or _IN_REQUESTS[type_.kind]


def _field_type(field: Field) -> str:
    spelled = overrides.TYPESCRIPT_TYPES.get(field.key) or _request_type(field.type)
    return _or_null(spelled, field.key in overrides.TYPESCRIPT_NULLABLE)


def _positional(operation: Operation) -> list[Field]:
    required = [each for each in operation.arguments if each.is_required]
    return required + [each for each in operation.arguments if each.key in overrides.LEADING]


def _optional(operation: Operation) -> list[Field]:
    """The arguments that go into the method's options."""
    # A hand-written method may take its leading argument among the options, as `scrub` does.
    is_hand_written = operation.name in overrides.TYPESCRIPT_HAND_WRITTEN
    taken = {*_TARGET_KEYS, *(() if is_hand_written else overrides.LEADING)}
    return [each for each in operation.arguments if not each.is_required and each.key not in taken]


def _common_options(operation: Operation) -> str | None:
    common = _COMMON_OPTIONS.get(frozenset(argument.key for argument in _optional(operation)))
    if operation.reports_progress:
        return "LongCallOptions" if common == "CallOptions" else None
    return common


def _options_name(operation: Operation) -> str:
    own_name = overrides.TYPESCRIPT_OPTIONS.get(operation.name, f"{pascal(operation.name)}Options")
    return _common_options(operation) or own_name


class _Writer:
    def __init__(self, table: Table) -> None:
        self._table = table
        self._prose = Prose(table, overrides.TYPESCRIPT_NAMES, "null")
        closed = table.request_enums() | overrides.TYPESCRIPT_ALWAYS_CLOSED
        self._closed_enums = closed - overrides.TYPESCRIPT_ALWAYS_OPEN

    def types(self) -> str:
        table = self._table
        whole = [table.requests[name] for name in overrides.TYPESCRIPT_WHOLE_REQUESTS.values()]
        blocks = [self._enum(name) for name in sorted(table.enums)]
        blocks += [self._request(struct) for struct in [*whole, *table.nested_requests()]]
        blocks.append(self._request(table.requests["Filter"], ["CallOptions"]))
        blocks += [self._options(operation) for operation in table.operations]
        blocks += [self._result(struct) for struct in table.results.values()]
        for name, former in overrides.FORMER_NAMES.items():
            blocks.append([f"/** @deprecated Use `{name}`. */", f"export type {former} = {name};"])
        head = [
            [f"// {NOTICE}", "/** Requests and results. Leaving an option out takes core's default. */"],
            [
                "import type { CallOptions, Embedder, Json, LongCallOptions, OnSpan, Path, Vector, When } "
                'from "./values";'
            ],
            ['export type * from "./values";'],
        ]
        return file(join([*head, *blocks]))

    def operations(self) -> str:
        skipped = {*overrides.TYPESCRIPT_HAND_WRITTEN, *overrides.OUTSIDE_THE_TABLE}
        invoke = [
            "  /** @internal */",
            "  protected abstract invoke<T>(operation: string, fields: object, options?: object): Promise<T>;",
        ]
        methods = [self._method(each) for each in self._table.operations if each.name not in skipped]
        head = [
            f"// {NOTICE}",
            "",
            'import type * as t from "./types";',
            'import { targetFields } from "./wire";',
            "",
            "/** The methods of `MemoryStore` that make one call to core, which holds every default and rule. */",
            "export abstract class Operations {",
        ]
        return file([*head, *join([invoke, *methods]), "}"])

    def _comment(self, description: str, indent: str, tags: Sequence[str] = ()) -> list[str]:
        text = self._prose("\n".join(filter(None, [description, *tags]))).replace("*/", "*\\/")
        line = f"{indent}/** {text} */"
        if "\n" not in text and len(line) <= WIDTH:
            return [line] if text else []
        return [f"{indent}/**", *wrap(text, f"{indent} * "), f"{indent} */"]

    def _enum(self, name: str) -> list[str]:
        enum = self._table.enums[name]
        values = [f'"{value}"' for value in enum.values]
        if name not in self._closed_enums:
            values.append(_ANY_TEXT)
        lines = [f"export type {_name(name)} = {' | '.join(values)}"]
        if len(lines[0]) >= WIDTH:
            lines = [f"export type {_name(name)} =", *(f"  | {value}" for value in values)]
        lines[-1] += ";"
        return self._comment(enum.description, "") + lines

    def _interface(self, name: str, comment: list[str], bases: Sequence[str], body: Iterable[str]) -> list[str]:
        extends = f" extends {', '.join(bases)}" if bases else ""
        return [*comment, f"export interface {name}{extends} {{", *body, "}"]

    def _request(self, struct: Struct, bases: Sequence[str] = ()) -> list[str]:
        body = []
        for field in struct.fields:
            body += self._comment(field.description, "  ")
            body.append(f"  {field_name(field)}{'' if field.is_required else '?'}: {_field_type(field)};")
        for callback in (*overrides.CALLBACKS.get(struct.name, ()), *overrides.NODE_CALLBACKS.get(struct.name, ())):
            body += self._comment(callback.description, "  ")
            body.append(f"  {camel(callback.name)}?: {callback.type_name};")
        return self._interface(_name(struct.name), self._comment(struct.description, ""), bases, body)

    def _options(self, operation: Operation) -> list[str]:
        if _common_options(operation) or operation.name in overrides.TYPESCRIPT_WHOLE_REQUESTS:
            return []
        bases = [_name("Filter")] if operation.takes("Filter") else []
        if operation.reports_progress:
            bases.append("LongCallOptions")
        # Opening cannot be aborted.
        if not bases and operation.name != "open":
            bases.append("CallOptions")
        fields = tuple(argument for argument in _optional(operation) if argument.owner != "Filter")
        description = f"The options of `{operation.name}`."
        name = _options_name(operation)
        if name in self._table.requests:
            description = self._table.requests[name].description or description
        return self._request(Struct(name, description, fields), bases)

    def _result(self, struct: Struct) -> list[str]:
        parent = overrides.EXTENDS.get(struct.name)
        inherited = {field.name for field in self._table.results[parent].fields} if parent else set()
        body = []
        for field in struct.fields:
            if field.name not in inherited:
                body += self._comment(field.description, "  ")
                body.append(f"  {camel(field.name)}{'' if field.is_required else '?'}: {self._type(field.type)};")
        tags = ["@internal"] if struct.name in overrides.INTERNAL_RESULTS else []
        comment = self._comment(struct.description, "", tags)
        return self._interface(_name(struct.name), comment, [parent] if parent else [], body)

    def _type(self, type_: Type) -> str:
        """The type of a result."""
        if type_.kind is Kind.LIST:
            spelled = _array(self._type(type_.item))
        elif type_.kind is Kind.MAP:
            spelled = f"Record<string, {self._type(type_.item)}>"
        elif type_.name in self._closed_enums - overrides.TYPESCRIPT_ALWAYS_CLOSED:
            spelled = f"{_name(type_.name)} | {_ANY_TEXT}"
        else:
            spelled = _name(type_.name) or _IN_RESULTS[type_.kind]
        return _or_null(spelled, type_.is_nullable)

    def _method(self, operation: Operation) -> list[str]:
        parameters = []
        entries = []
        tags = []
        if operation.takes("Target"):
            parameters.append("target: t.Target")
            entries.append("...targetFields(target)")
        for argument in _positional(operation):
            name = field_name(argument)
            spelled = _qualified(_field_type(argument))
            if argument.type.kind is Kind.LIST and argument.type.item.kind is Kind.PATH:
                spelled = f"t.Path | {spelled}"
                entries.append(f"{name}: [{name}].flat()")
            else:
                entries.append(name)
            parameters.append(f"{name}: {spelled}" if argument.is_required else f"{name}?: {spelled} | null")
            if argument.description:
                tags.append(f"@param {name} {argument.description}")
        mark = "" if operation.name in overrides.TYPESCRIPT_NEEDS_OPTIONS else "?"
        parameters.append(f"options{mark}: t.{_options_name(operation)}")

        fields = f"{{ {', '.join(entries)} }}" if entries else "{}"
        if entries == ["...targetFields(target)"]:
            fields = "targetFields(target)"
        # Core answers `null` where there is no result. Awaiting it makes the method resolve to `undefined` instead.
        modifier, verb = ("async ", "await") if operation.result.kind is Kind.NOTHING else ("", "return")
        result = _qualified(self._type(operation.result))
        return [
            *self._comment(operation.description, "  ", tags),
            *bracketed(f"  {modifier}{camel(operation.name)}(", parameters, f"): Promise<{result}> {{", step="  "),
            f'    {verb} this.invoke("{operation.name}", {fields}, options);',
            "  }",
        ]


def _result_shape(type_: Type) -> str | None:
    """How `wire.ts` converts a value of this type, or None if it stays as `JSON.parse` gives it."""
    if type_.inner is None:
        return {Kind.TIME: '"time"', Kind.VECTOR: '"vector"', Kind.STRUCT: f'"{type_.name}"'}.get(type_.kind)
    item = _result_shape(type_.inner)
    if type_.kind is Kind.MAP:
        return f"{{ values: {item} }}" if item else '"verbatim"'
    return item and f"[{item}]"


def _request_shape(type_: Type) -> str | None:
    """As `_result_shape`. Only user-keyed maps and the structs that may hold them need one in a request."""
    if type_.kind is Kind.JSON:
        return '"verbatim"'
    if type_.kind in (Kind.STRUCT, Kind.TEXT_OR_STRUCT):
        return f'"{type_.name}"'
    item = type_.inner and _request_shape(type_.inner)
    if type_.kind is Kind.MAP:
        return f"{{ values: {item} }}" if item and item != '"verbatim"' else '"verbatim"'
    return item if item is None or item == '"verbatim"' else f"[{item}]"


def _shapes(table: Table) -> str:
    operations = [*table.operations, *table.internal_operations]
    requests = {operation.name: operation.arguments for operation in operations}
    requests.update({struct.name: struct.fields for struct in table.nested_requests()})
    request_lines = []
    for name, fields in requests.items():
        if entries := [f"{each.name}: {shape}" for each in fields if (shape := _request_shape(each.type))]:
            request_lines += bracketed(f"  {name}: {{ ", entries, " },", step="  ")
    struct_lines = []
    for struct in table.results.values():
        if entries := [f"{each.name}: {shape}" for each in struct.fields if (shape := _result_shape(each.type))]:
            struct_lines += bracketed(f"  {struct.name}: {{ ", entries, " },", step="  ")
    result_lines = [f"  {each.name}: {shape}," for each in operations if (shape := _result_shape(each.result))]
    blocks = [
        [f"// {NOTICE}", "/** Where core's JSON holds times, vectors, structs and user-keyed maps. */"],
        ['import type { Fields, Shape } from "./wire";'],
        [
            "/** The arguments of each operation, and the fields of each struct in a request. */",
            "export const REQUEST_FIELDS: Record<string, Fields | undefined> = {",
            *request_lines,
            "};",
        ],
        [
            "/** The fields of each struct in a result. */",
            "export const RESULT_FIELDS: Record<string, Fields | undefined> = {",
            *struct_lines,
            "};",
        ],
        [
            "/** The result of each operation. */",
            "export const RESULTS: Record<string, Shape | undefined> = {",
            *result_lines,
            "};",
        ],
    ]
    return file(join(blocks))
