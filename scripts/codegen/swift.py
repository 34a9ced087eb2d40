"""Writes the Swift package: Codable structs for requests and results, and the methods."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from . import overrides
from .model import Enum, Field, GeneratorError, Kind, Operation, Struct, Table, Type
from .text import NOTICE, WIDTH, Prose, bracketed, camel, file, fill, join, with_values, wrap

FOLDER = "bindings-swift/Sources/Memcore"

_SCALARS = {
    Kind.TEXT: "String",
    Kind.INTEGER: "Int",
    Kind.NUMBER: "Double",
    Kind.BOOLEAN: "Bool",
    Kind.JSON: "JSON",
    Kind.TIME: "Date",
    Kind.WHEN: "Date",
    Kind.PATH: "String",
    Kind.VECTOR: "[Float]",
}
_KEYWORDS = {
    *("as", "break", "case", "catch", "class", "continue", "default", "defer", "do", "else", "enum", "extension"),
    *("false", "for", "func", "guard", "if", "import", "in", "init", "internal", "is", "let", "nil", "operator"),
    *("private", "protocol", "public", "repeat", "return", "static", "struct", "subscript", "switch", "throw"),
    *("throws", "true", "try", "var", "where", "while"),
}
_PROTOCOLS = "Codable, Equatable, Sendable"


def emit(table: Table) -> dict[str, str]:
    writer = _Writer(table)
    enums = [enum for name, enum in sorted(table.enums.items()) if name not in overrides.SWIFT_TEXT_ENUMS]
    requests = [table.requests[name] for name in overrides.SWIFT_WHOLE_REQUESTS]
    requests += [each for each in table.nested_requests() if each.name not in overrides.SWIFT_WITHOUT_STRUCT]
    aliases = [
        [f'@available(*, deprecated, renamed: "{name}")', f"public typealias {former} = {name}"]
        for name, former in overrides.FORMER_NAMES.items()
    ]
    skipped = {*overrides.SWIFT_HAND_WRITTEN, *overrides.OUTSIDE_THE_TABLE}
    methods = [writer.method(operation) for operation in table.operations if operation.name not in skipped]
    blocks = {
        "Enums": [writer.enum(enum) for enum in enums],
        "Requests": [writer.request(struct) for struct in {each.name: each for each in requests}.values()],
        "Results": [*(writer.result(struct) for struct in table.results.values()), *aliases],
        "Operations": [["extension MemoryStore {", *join(methods), "}"]],
    }
    head = [[f"// {NOTICE}"], ["import Foundation"]]
    return {f"{FOLDER}/{name}.swift": file(join([*head, *body])) for name, body in blocks.items()}


def method_name(operation: Operation) -> str:
    return overrides.SWIFT_METHOD_NAMES.get(operation.name) or camel(operation.name)


def _name(name: str) -> str:
    return overrides.SWIFT_NAMES.get(name, name)


def _identifier(name: str) -> str:
    return f"`{name}`" if name in _KEYWORDS else camel(name)


def _property_name(field: Field) -> str:
    if re.search(r"_\d", field.name):
        raise GeneratorError(f"{field.key}: Swift's JSON coder cannot convert an underscore before a digit; rename it")
    return _identifier(field.name)


def _type(type_: Type) -> str:
    """The type without its own `?`."""
    if type_.inner:
        item = _type(type_.inner) + "?" * type_.inner.is_nullable
        return f"[{item}]" if type_.kind is Kind.LIST else f"[String: {item}]"
    if type_.name in overrides.SWIFT_TEXT_ENUMS:
        return "String"
    return _name(type_.name) or _SCALARS[type_.kind]


@dataclass(frozen=True)
class _Parameter:
    #: In snake case.
    name: str
    type: str
    description: str = ""
    default: str = ""
    #: The argument label, where it is not the name.
    label: str = ""
    #: Whether it is a request struct whose fields are the arguments.
    is_whole: bool = False

    def __str__(self) -> str:
        declared = f"{self.label} {_identifier(self.name)}: {self.type}".lstrip()
        return f"{declared} = {self.default}" if self.default else declared


def _in_released_order(owner: str, parameters: Sequence[_Parameter]) -> list[_Parameter]:
    rest = {parameter.name: parameter for parameter in parameters}
    first = []
    for entry in filter(None, overrides.SWIFT_PARAMETERS.get(owner, "").split(",")):
        label, _, name = entry.strip().rpartition(" ")
        if name not in rest:
            raise GeneratorError(f"SWIFT_PARAMETERS: {owner} has no parameter {name}")
        parameter = rest.pop(name)
        # A label on a whole struct marks it as the method's subject, as in `delete(where:)`, which has no default.
        default = "" if label and parameter.is_whole else parameter.default
        first.append(replace(parameter, label=label, default=default))
    return [*first, *rest.values()]


class _Writer:
    def __init__(self, table: Table) -> None:
        self._table = table
        self._prose = Prose(table, overrides.SWIFT_NAMES, "nil")

    def enum(self, enum: Enum) -> list[str]:
        if enum.name in overrides.SWIFT_CLOSED_ENUMS:
            head = f"public enum {_name(enum.name)}: String, Codable, Sendable {{"
            body = [
                f"    case {_identifier(value)}" + (f' = "{value}"' if camel(value) != value else "")
                for value in enum.values
            ]
        else:
            head = f"public struct {_name(enum.name)}: Word {{"
            body = [
                "    public let rawValue: String",
                "    public init(rawValue: String) { self.rawValue = rawValue }",
                "",
                *(f'    public static let {_identifier(value)}: Self = "{value}"' for value in enum.values),
            ]
        return [*self._comment(enum.description, ""), head, *body, "}"]

    def request(self, struct: Struct) -> list[str]:
        fields = [field for field in struct.fields if field.key not in overrides.SWIFT_OMITTED]
        parameters = _in_released_order(struct.name, [self._parameter(field) for field in fields])
        names = {field.name: _property_name(field) for field in fields}
        lines = [*self._comment(struct.description, ""), f"public struct {_name(struct.name)}: {_PROTOCOLS} {{"]
        for parameter in parameters:
            lines += self._comment(parameter.description, "    ")
            lines.append(f"    public var {names[parameter.name]}: {parameter.type}")
        lines.append("")
        lines += bracketed("    public init(", [str(each) for each in parameters], ") {", last_comma=False)
        lines += [f"        self.{names[each.name]} = {names[each.name]}" for each in parameters]
        return [*lines, "    }", "}"]

    def result(self, struct: Struct) -> list[str]:
        if struct.name in overrides.EXTENDS:
            return self._extended_result(struct, self._table.results[overrides.EXTENDS[struct.name]])
        access = "" if struct.name in overrides.INTERNAL_RESULTS else "public "
        has_id = any(field.name == "id" and self._result_type(field) == "String" for field in struct.fields)
        protocols = f"{_PROTOCOLS}, Identifiable" if has_id else _PROTOCOLS
        return [
            *self._comment(struct.description, ""),
            f"{access}struct {_name(struct.name)}: {protocols} {{",
            *self._constants(struct.fields, access),
            "}",
        ]

    def method(self, operation: Operation) -> list[str]:
        parameters = _in_released_order(operation.name, self._method_parameters(operation))
        entries = [f'"{each.name}": {_identifier(each.name)}' for each in parameters if not each.is_whole]
        parts = [each.name for each in parameters if each.is_whole]
        declared = [str(parameter) for parameter in parameters]
        if operation.reports_progress:
            declared.append("progress: OnProgress? = nil")

        lines = self._comment(operation.description, "    ")
        notes = [f"- Parameter {camel(each.name)}: {each.description}" for each in parameters if each.description]
        if notes:
            lines.append("    ///")
            lines += [f"    /// {line}" for note in notes for line in fill(self._prose(note), WIDTH - 8, "  ")]
        has_result = operation.result.kind is not Kind.NOTHING
        returns = ""
        if has_result:
            lines.append("    @discardableResult")
            returns = f" -> {_type(operation.result)}{'?' * operation.result.is_nullable}"
        start = f"    public func {_identifier(method_name(operation))}("
        lines += bracketed(start, declared, f") async throws{returns} {{", last_comma=False)

        call = [f'"{operation.name}"']
        if entries:
            lines += bracketed("        let arguments: Arguments = [", entries, "]")
            parts.insert(0, "arguments")
        call.append(f"[{', '.join(parts)}]")
        if operation.reports_progress:
            call.append("progress: progress")
        verb = "return try await call" if has_result else "try await send"
        return [*lines, f"        {verb}({', '.join(call)})", "    }"]

    def _comment(self, description: str, indent: str) -> list[str]:
        return wrap(self._prose(description), f"{indent}/// ")

    def _description(self, field: Field) -> str:
        is_text = field.type.innermost.name in overrides.SWIFT_TEXT_ENUMS
        return with_values(field, self._table) if is_text else field.description

    def _parameter(self, field: Field) -> _Parameter:
        spelled = overrides.SWIFT_TYPES.get(field.key) or _type(field.type)
        if field.is_required or field.key in overrides.SWIFT_REQUIRED:
            return _Parameter(field.name, spelled, self._description(field))
        return _Parameter(field.name, f"{spelled}?", self._description(field), "nil")

    def _method_parameters(self, operation: Operation) -> list[_Parameter]:
        """What the method is about comes first, without a label. The optional parameters come last."""
        leading: dict[str, _Parameter] = {}
        optional: dict[str, _Parameter] = {}
        for argument in operation.arguments:
            if name := overrides.SWIFT_WHOLE_REQUESTS.get(argument.owner):
                default = ".init()" if argument.owner == "Filter" else ""
                parameter = _Parameter(name, _name(argument.owner), default=default, is_whole=True)
            else:
                parameter = self._parameter(argument)
            group = leading if not parameter.default or argument.key in overrides.LEADING else optional
            group[parameter.name] = parameter
        first = [replace(each, label="_") if index == 0 else each for index, each in enumerate(leading.values())]
        return [*first, *optional.values()]

    def _result_type(self, field: Field) -> str:
        return _type(field.type) + "?" * (field.type.is_nullable or not field.is_required)

    def _constants(self, fields: Sequence[Field], access: str) -> list[str]:
        lines = []
        for field in fields:
            lines += self._comment(self._description(field), "    ")
            lines.append(f"    {access}let {_property_name(field)}: {self._result_type(field)}")
        return lines

    def _extended_result(self, struct: Struct, parent: Struct) -> list[str]:
        """Swift's structs cannot inherit, so this one holds its parent and forwards the parent's fields."""
        inherited = {field.name for field in parent.fields}
        own = [field for field in struct.fields if field.name not in inherited]
        names = [_property_name(field) for field in own]
        held = parent.name[0].lower() + parent.name[1:]
        decoded = [
            f"        {name} = try fields.decodeIfPresent({_type(field.type)}.self, forKey: .{name})"
            if self._result_type(field).endswith("?")
            else f"        {name} = try fields.decode({_type(field.type)}.self, forKey: .{name})"
            for name, field in zip(names, own)
        ]
        return [
            *self._comment(f"{struct.description} The fields of `{held}` can be read directly.".lstrip(), ""),
            "@dynamicMemberLookup",
            f"public struct {struct.name}: {_PROTOCOLS} {{",
            f"    public let {held}: {parent.name}",
            *self._constants(own, "public "),
            "",
            f"    public subscript<T>(dynamicMember field: KeyPath<{parent.name}, T>) -> T {{",
            f"        {held}[keyPath: field]",
            "    }",
            "",
            f"    private enum CodingKeys: CodingKey {{ case {', '.join(names)} }}",
            "",
            "    public init(from decoder: Decoder) throws {",
            f"        {held} = try {parent.name}(from: decoder)",
            "        let fields = try decoder.container(keyedBy: CodingKeys.self)",
            *decoded,
            "    }",
            "",
            "    public func encode(to encoder: Encoder) throws {",
            f"        try {held}.encode(to: encoder)",
            "        var fields = encoder.container(keyedBy: CodingKeys.self)",
            *(f"        try fields.encode({name}, forKey: .{name})" for name in names),
            "    }",
            "}",
        ]
