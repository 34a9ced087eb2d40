"""Reads `operations.json`, and applies the overrides that all languages share."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from . import overrides
from .model import Enum, Field, GeneratorError, Kind, Operation, Struct, Table, Type

Schema = Mapping[str, Any]

_SCALARS = {
    "null": Kind.NOTHING,
    "string": Kind.TEXT,
    "integer": Kind.INTEGER,
    "number": Kind.NUMBER,
    "boolean": Kind.BOOLEAN,
}
_FORMATS = {"date-time": Kind.TIME, "when": Kind.WHEN, "path": Kind.PATH}
#: The bindings use these names for parameters of their own.
_RESERVED = {"options", "progress", "on_progress", "signal"}

_PROJECT = Field("", "project", Type(Kind.TEXT), "The project to work in. The default is the handle's project.")
_ROOT = Field(
    "", "root", Type(Kind.PATH), "The top of the project's code. The default is the checkout the store was opened in."
)


def read(document: Schema) -> Table:
    reader = _Reader(document)
    rows = {**document["operations"]}
    for name, request in overrides.OUTSIDE_THE_TABLE.items():
        rows[name] = {"arguments": [], "groups": [{"$ref": f"#/requests/{request}"}], "result": {"type": "null"}}
    operations = [reader.operation(name, row) for name, row in rows.items()]
    table = Table(
        operations=tuple(each for each in operations if each.name not in overrides.INTERNAL_OPERATIONS),
        internal_operations=tuple(each for each in operations if each.name in overrides.INTERNAL_OPERATIONS),
        requests=reader.structs("requests"),
        results=reader.structs("results"),
        enums=reader.enums(),
    )
    known = {*rows, *table.requests, *table.results, *table.enums, *reader.field_keys}
    if unknown := sorted(overrides.mentioned() - known):
        raise GeneratorError(f"overrides.py names what the operation table lacks: {', '.join(unknown)}")
    return table


def _description(schema: Schema | bool) -> str:
    """A doc comment with one line for each paragraph, and without rustdoc's links and examples."""
    text = "" if isinstance(schema, bool) else schema.get("description", "")
    text = re.split(r"^\s*(?:```|# )", text, flags=re.MULTILINE)[0]
    text = re.sub(r"\[(`[^`]+`)\](?:\([^)]*\))?", r"\1", text)
    text = re.sub(r"\[([^\]]+)\]\([^)]*\)", r"\1", text)
    text = re.sub(r"`(?:\w+::)+(\w+)(?:\(\))?`", r"`\1`", text)
    return "\n".join(" ".join(paragraph.split()) for paragraph in re.split(r"\n\s*\n", text.strip()))


def _as_path(type_: Type) -> Type:
    return replace(type_, inner=_as_path(type_.inner)) if type_.inner else replace(type_, kind=Kind.PATH)


class _Reader:
    def __init__(self, document: Schema) -> None:
        self._document = document
        #: The key of every field that was read, including the hidden ones.
        self.field_keys: set[str] = set()

    def operation(self, name: str, row: Schema) -> Operation:
        arguments = []
        for argument in row["arguments"]:
            for field in self._field(name, argument["name"], argument["schema"], argument["required"]):
                arguments.append(replace(field, type=_as_path(field.type)) if argument["is_path"] else field)
        for group in row["groups"]:
            arguments += self._struct(group["$ref"]).fields
        if name in overrides.READS_CODE:
            arguments.append(_ROOT)
        if row.get("scoped") and name not in overrides.STORE_WIDE:
            arguments.append(_PROJECT)

        by_name: dict[str, Field] = {}
        for field in arguments:
            if field.name not in overrides.NOT_TAKEN.get(name, ()):
                by_name.setdefault(field.name, field)
        if reserved := sorted(_RESERVED & by_name.keys()):
            raise GeneratorError(f"{name}: the bindings reserve the argument name {reserved[0]}; rename it")
        result = self._type(row["result"], name)
        if name in overrides.NEVER_NULL:
            result = replace(result, is_nullable=False)
        return Operation(name, _description(row), tuple(by_name.values()), result, name in overrides.REPORTS_PROGRESS)

    def structs(self, side: str) -> dict[str, Struct]:
        names = [name for name, schema in self._document[side].items() if "properties" in schema]
        structs = [self._struct(f"#/{side}/{name}") for name in names]
        return {struct.name: struct for struct in structs}

    def enums(self) -> dict[str, Enum]:
        found = {overrides.FRAGMENT_TYPE.name: overrides.FRAGMENT_TYPE}
        for name, schema in [*self._document["requests"].items(), *self._document["results"].items()]:
            if "enum" in schema:
                found[name] = Enum(name, _description(schema), tuple(schema["enum"]))
        for name, other in overrides.MERGED_ENUMS.items():
            if set(found.pop(name).values) != set(found[other].values):
                raise GeneratorError(f"{name} and {other} are one type in the bindings, but their values differ")
        return found

    def _resolve(self, reference: str) -> tuple[str, Schema]:
        _, side, name = reference.split("/")
        schema = self._document[side][name]
        # A struct that goes both ways has two definitions, since only the request may leave fields out.
        if side == "requests" and "properties" in schema and name in self._document["results"]:
            return f"{name}Input", schema
        return name, schema

    def _struct(self, reference: str) -> Struct:
        name, schema = self._resolve(reference)
        fields: list[Field] = []
        for field_name, field in schema.get("properties", {}).items():
            if isinstance(field, dict) and field.get("x-flatten"):
                fields += self._struct(field["$ref"]).fields
            else:
                fields += self._field(name, field_name, field, field_name in schema.get("required", []))
        return Struct(name, overrides.DESCRIPTIONS.get(name) or _description(schema), tuple(fields))

    def _field(self, owner: str, name: str, schema: Schema | bool, is_required: bool) -> list[Field]:
        """The field, or nothing if it is hidden."""
        key = f"{owner}.{name}"
        self.field_keys.add(key)
        if key in overrides.HIDDEN:
            return []
        type_ = self._type(schema, key)
        if key in overrides.HOLDS_FRAGMENT_TYPE:
            named = Type(Kind.ENUM, overrides.FRAGMENT_TYPE.name)
            type_ = replace(type_, inner=named) if type_.inner else replace(named, is_nullable=type_.is_nullable)
        is_required = is_required or key in overrides.REQUIRED
        defaults_to_false = not isinstance(schema, bool) and schema.get("default") is False
        return [Field(owner, name, type_, _description(schema), is_required, defaults_to_false)]

    def _type(self, schema: Schema | bool, place: str) -> Type:
        if isinstance(schema, bool) or not schema.keys() & {"$ref", "anyOf", "oneOf", "type"}:
            return Type(Kind.JSON)
        if "$ref" in schema:
            name, definition = self._resolve(schema["$ref"])
            if "enum" in definition:
                return Type(Kind.ENUM, overrides.MERGED_ENUMS.get(name, name))
            return Type(Kind.STRUCT, name) if "properties" in definition else self._type(definition, name)
        if "anyOf" in schema:
            return self._union([self._type(each, place) for each in schema["anyOf"]], place)
        names = schema.get("type", [])
        names = [names] if isinstance(names, str) else names
        is_nullable = len(names) > 1 and "null" in names
        names = [name for name in names if name != "null" or not is_nullable]
        return replace(self._plain_type(schema, names, place), is_nullable=is_nullable)

    def _plain_type(self, schema: Schema, names: list[str], place: str) -> Type:
        if schema.get("format") in _FORMATS:
            return Type(_FORMATS[schema["format"]])
        if names == ["array"] and "items" in schema:
            items = schema["items"]
            if isinstance(items, dict) and items.get("format") == "float":
                return Type(Kind.VECTOR)
            return Type(Kind.LIST, inner=self._type(items, place), is_one_or_many=schema.get("x-one-or-many", False))
        if names == ["object"] and schema.get("additionalProperties", False) is not False:
            return Type(Kind.MAP, inner=self._type(schema["additionalProperties"], place))
        if len(names) == 1 and names[0] in _SCALARS:
            return Type(_SCALARS[names[0]])
        raise _unsupported(place)

    def _union(self, alternatives: list[Type], place: str) -> Type:
        values = [each for each in alternatives if each.kind is not Kind.NOTHING]
        is_nullable = len(values) < len(alternatives)
        if len(values) == 1:
            return replace(values[0], is_nullable=is_nullable)
        if [each.kind for each in values] == [Kind.TEXT, Kind.STRUCT]:
            return Type(Kind.TEXT_OR_STRUCT, values[1].name, is_nullable=is_nullable)
        raise _unsupported(place)


def _unsupported(place: str) -> GeneratorError:
    return GeneratorError(f"{place}: the bindings cannot express this type; use a struct, list, map or `word_enum!`")
