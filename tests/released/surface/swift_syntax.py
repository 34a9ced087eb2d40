"""Enough of Swift's syntax to list declarations, so that no Swift toolchain is needed."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

_STRING = r'"""[\s\S]*?"""|"(?:\\.|[^"\\\n])*"'
_MODIFIERS = "public|open|package|internal|fileprivate|private|static|final|mutating|nonisolated|indirect|convenience"
_KINDS = "struct|class|actor|enum|protocol|extension|typealias|func|init|subscript|var|let|case|import"
_START = re.compile(
    rf"(?<![\w.`])(?P<modifiers>(?:(?:@\w+(?:\([^)]*\))?|(?:{_MODIFIERS})(?:\(set\))?)\s+)*)(?P<kind>{_KINDS})\b"
)


@dataclass(frozen=True)
class Declaration:
    modifiers: list[str]
    kind: str
    #: From after the keyword to the body, on one line.
    head: str
    body: str | None


def without_comments(source: str) -> str:
    return re.sub(rf"({_STRING})|//.*|/\*[\s\S]*?\*/|^\s*#(?:if|else|endif).*", r"\1", source, flags=re.MULTILINE)


def declarations(source: str) -> Iterator[Declaration]:
    """Those at the top level of a file or a body."""
    outline = mask(source, "([{")
    starts = list(_START.finditer(outline))
    for start, end in zip(starts, [each.start() for each in starts[1:]] + [len(source)]):
        opening = outline.find("{", start.end(), end)
        head = source[start.end() : end if opening < 0 else opening]
        body = None if opening < 0 else source[opening + 1 : outline.index("}", opening)]
        head = " ".join(head.replace("`", "").split()).rstrip(";")
        yield Declaration(source[start.start() : start.start("kind")].split(), start["kind"], head, body)


def split(text: str, separator: str) -> list[str]:
    """Splits outside brackets and strings."""
    parts, start = [], 0
    for found in re.finditer(separator, mask(text, "([{<")):
        parts.append(text[start : found.start()].strip())
        start = found.end()
    return [*parts, text[start:].strip()]


def mask(text: str, openers: str) -> str:
    """The text with blanks in place of strings and of what these brackets hold. Offsets stay the same."""
    closers = [{"(": ")", "[": "]", "{": "}", "<": ">"}[each] for each in openers]
    masked, depth = [], 0
    for token in re.findall(rf"{_STRING}|->|[\s\S]", text):
        depth -= token in closers
        masked.append(token if depth == 0 and token[0] != '"' else " " * len(token))
        depth += token in openers
    return "".join(masked)
