"""The commands, flags and positional arguments that `--help` lists."""

from __future__ import annotations

import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

from .facts import Surface
from .sandbox import sandbox

_OPTION = re.compile(r"(?:(?P<short>-\w), )?(?P<name>--?[\w-]+)(?P<value> <[^>]+>)?")
_POSITIONAL = re.compile(r"(?P<bracket>[<\[])[^>\]]+[>\]](?P<repeats>\.\.\.)?")
#: Entries are indented by up to six spaces, and the rest of their text by more.
_ENTRY = re.compile(r"^ {2,6}(\S.*(?:\n+ {7,}.*)*)", re.MULTILINE)


def read(program: Path) -> Surface:
    surface, waiting = Surface(), ["memcore"]
    with sandbox() as box:
        for command in waiting:
            arguments = [str(program), *command.split()[1:], "--help"]
            text = subprocess.check_output(arguments, env=box.environment, cwd=box.folder, text=True, timeout=60)
            waiting.extend(f"{command} {name}" for name in describe(surface, command, text))
    return surface


def describe(surface: Surface, command: str, text: str) -> list[str]:
    """Adds the facts of one command's help, and returns its subcommands."""
    usage = text.partition("Usage:")[2].splitlines()[0].split()
    surface.add(command, "exists", *["requires a subcommand"] * ("<COMMAND>" in usage))
    subcommands, position = [], 0
    for heading, entry in _entries(text):
        if heading == "Commands":
            subcommands.append(entry.split()[0])
        elif heading == "Arguments" and (positional := _POSITIONAL.match(entry)):
            position += 1
            subject, is_required = f"{command} (argument {position})", positional["bracket"] == "<"
            surface.add(subject, "exists", *["repeats"] * bool(positional["repeats"]), *_notes(entry))
            surface.add(*((command, f"requires argument {position}") if is_required else (subject, "is optional")))
        elif option := _OPTION.match(entry):
            subject = f"{command} {option['name']}"
            surface.add(subject, "takes a value" if option["value"] else "is a switch", *_notes(entry))
            if option["short"]:
                surface.add(subject, f"is also {option['short']}")
            if option["name"] in usage:
                surface.add(command, f"requires {option['name']}")
    return [name for name in subcommands if name != "help"]


def _entries(text: str) -> Iterator[tuple[str, str]]:
    _, *sections = re.split(r"^(\S.*):$", text, flags=re.MULTILINE)
    for heading, body in zip(sections[::2], sections[1::2]):
        for entry in _ENTRY.findall(body):
            yield heading, " ".join(entry.split())


def _notes(entry: str) -> Iterator[str]:
    # A default of several words is a description, which may be reworded.
    for default in re.findall(r"\[default: ([^\s\]]+)\]", entry):
        yield f"defaults to {default}"
    for label, claim in (("possible values", "accepts"), ("alias(?:es)?", "is also")):
        for values in re.findall(rf"\[{label}: ([^\]]+)\]", entry):
            yield from (f"{claim} {value}" for value in values.split(", "))
