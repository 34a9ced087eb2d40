"""The Swift package's public declarations, from its sources."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from pathlib import Path

from .facts import Surface, substitute
from .swift_syntax import Declaration, declarations, mask, split, without_comments

_TYPES = ("struct", "class", "actor", "enum", "protocol")
_ACCESS = {"public", "open", "package", "internal", "fileprivate", "private"}
_IMPLIED_PROTOCOLS = {"Codable": ["Decodable", "Encodable"], "Hashable": ["Equatable"]}


def read(folder: Path) -> Surface:
    sources = [without_comments(path.read_text(encoding="utf-8")) for path in sorted(folder.rglob("*.swift"))]
    return _Reader([each for source in sources for each in _public("", source, is_default=False)]).read()


def _public(owner: str, source: str, is_default: bool) -> Iterator[tuple[str, Declaration]]:
    """Each public declaration, with the type that holds it. Extensions have no access of their own."""
    for each in declarations(source):
        access = _ACCESS.intersection(each.modifiers)
        is_public = bool(access & {"public", "open"}) if access else is_default or each.kind == "case"
        if is_public or each.kind == "extension":
            yield owner, each
            if each.kind in (*_TYPES, "extension"):
                shares_access = is_public and each.kind in ("protocol", "extension")
                yield from _public(_path(owner, each.head), each.body or "", shares_access)


def _path(owner: str, head: str) -> str:
    name = re.split(r"[^\w.]", head)[0]
    return f"{owner}.{name}" if owner else name


class _Reader:
    def __init__(self, found: list[tuple[str, Declaration]]) -> None:
        self._surface = Surface()
        self._types = {_path(owner, each.head) for owner, each in found if each.kind in _TYPES}
        self._found = found
        self._expansions = {"TimeInterval": "Double"}
        for owner, each in found:
            if each.kind == "typealias" and not owner:
                self._expansions[_path("", each.head)] = split(each.head, "=")[1]

    def read(self) -> Surface:
        for owner, each in self._found:
            owner = self._spell(owner, "")
            if each.kind in (*_TYPES, "extension"):
                self._describe_type(self._spell(_path(owner, each.head), ""), each)
            elif each.kind == "typealias":
                self._describe_alias(owner, each)
            elif each.kind == "case":
                self._describe_cases(owner, each)
            elif each.kind in ("var", "let"):
                self._describe_property(owner, each)
            elif each.kind != "import":
                self._describe_function(owner, each)
        return self._surface

    def _spell(self, type_: str, owner: str) -> str:
        expanded = substitute(type_, {**self._expansions, "Self": owner})
        return re.sub(r"\s*([:,])\s*", r"\1", expanded) if expanded == type_ else self._spell(expanded, owner)

    def _describe_type(self, path: str, declaration: Declaration) -> None:
        if path not in self._types:
            return
        if declaration.kind != "extension":
            attributes = [each for each in declaration.modifiers if each == "@dynamicMemberLookup"]
            self._surface.add(path, "exists", declaration.kind, *attributes)
        for inherited in split(split(declaration.head, r"\bwhere\b")[0], ":")[1:]:
            for protocol in split(inherited, "[,&]"):
                self._surface.add(path, f"conforms to {protocol}")
                self._surface.imply(path, *(f"conforms to {each}" for each in _IMPLIED_PROTOCOLS.get(protocol, [])))

    def _describe_alias(self, owner: str, alias: Declaration) -> None:
        path, target = _path(owner, alias.head), self._spell(split(alias.head, "=")[1], owner)
        if not owner and target in self._types:
            self._surface.alias(path, target)
        else:
            self._surface.add(path, f"stands for {target}")

    def _describe_cases(self, owner: str, cases: Declaration) -> None:
        for case in split(cases.head, ","):
            name, *raw_value = split(case, "=")
            name, bracket, values = name.partition("(")
            self._surface.add(f"{owner}.{name}", f"case{bracket}{self._spell(values, owner)}")
            if not values:
                self._surface.add(f"{owner}.{name}", "is spelled " + (raw_value[0] if raw_value else f'"{name}"'))

    def _describe_property(self, owner: str, declaration: Declaration) -> None:
        path, (typed, *value) = _path(owner, declaration.head), split(declaration.head, "=")
        is_static = "static" in declaration.modifiers
        type_ = self._spell(typed.partition(":")[2].strip(), owner)
        self._surface.add(path, f"{'static ' * is_static}property of type {type_}")
        has_setter = declaration.body is None or re.search(r"\b(set|didSet|willSet)\b", declaration.body)
        is_restricted = any(each.endswith("(set)") for each in declaration.modifiers)
        if declaration.kind == "var" and has_setter and not is_restricted:
            self._surface.add(path, "is settable")
        if is_static and value and value[0].startswith('"'):
            self._surface.add(path, f"equals {value[0]}")

    def _describe_function(self, owner: str, function: Declaration) -> None:
        head = function.head if function.kind == "func" else function.kind + function.head
        outline = mask(head, "(")
        opening, closing = outline.index("("), outline.index(")")
        labels: list[str] = []
        required, optional = [], {}
        for parameter in filter(None, split(head[opening + 1 : closing], ",")):
            declared, *default = split(parameter, "=")
            names, _, type_ = declared.partition(":")
            label, type_ = names.split()[0], self._spell(type_.strip(), owner)
            if label == "_":
                label = f"_{sum(each.startswith('_') for each in labels)}"
            labels.append(label)
            if default:
                optional[label] = f"{type_} = {self._spell(default[0], owner).replace(f'{type_}(', '.init(')}"
            else:
                required.append(f"{label}:{type_}")

        # The required parameters tell overloads apart, and a new one makes this another function.
        name = self._spell(head[:opening].strip(), owner)
        path = f"{owner}{'.' * bool(owner)}{name}({', '.join(required)})"
        kind = [each for each in ("static", "mutating") if each in function.modifiers] + [function.kind]
        self._surface.add(path, " ".join([*kind, self._spell(head[closing + 1 :].strip(), owner)]).strip())
        if "@discardableResult" in function.modifiers:
            self._surface.add(path, "has a discardable result")
        self._surface.add(path, *(f"may take {label}:{rest}" for label, rest in optional.items()))
        # A new parameter may come between two others.
        self._surface.add(path, *(f"takes {a} before {b}" for a, b in zip(labels, labels[1:])))
        self._surface.imply(path, *(f"takes {a} before {b}" for a, b in itertools.combinations(labels, 2)))
