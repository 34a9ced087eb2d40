"""What a surface is, and when one still serves the users of an earlier one.

A fact is one line, `subject: claim`. Most are promises, which must stay true. One whose claim starts with
`requires` is a demand on the user: it may go, but a released subject may not gain one.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, field


@dataclass
class Surface:
    #: What a release pins.
    facts: set[str] = field(default_factory=set)
    #: True as well, and so able to keep an earlier promise, but not worth a line of its own.
    implied: set[str] = field(default_factory=set)
    #: For each other name of a type, the name that the facts use.
    aliases: dict[str, str] = field(default_factory=dict)

    def add(self, subject: str, *claims: str) -> None:
        self.facts.update(f"{subject}: {claim}" for claim in claims)

    def imply(self, subject: str, *claims: str) -> None:
        self.implied.update(f"{subject}: {claim}" for claim in claims)

    def alias(self, name: str, target: str) -> None:
        self.aliases[name] = target
        self.add(name, "exists")


def breaks(pinned: Iterable[str], today: Surface) -> list[str]:
    """The pinned promises that no longer hold, and the new demands on released subjects."""
    true = today.facts | today.implied
    released = {fact: substitute(fact, today.aliases) for fact in pinned}
    known = set(released.values())
    subjects = {_subject(fact) for fact in known}
    gone = [fact for fact, renamed in released.items() if renamed not in true and not _is_demand(fact)]
    demanded = [fact for fact in true - known if _is_demand(fact) and _subject(fact) in subjects]
    return [f"gone: {fact}" for fact in sorted(gone)] + [f"new: {fact}" for fact in sorted(demanded)]


def substitute(text: str, names: dict[str, str]) -> str:
    """Replaces whole names, but not a member or a quoted word that is spelled the same."""
    if not names:
        return text
    choices = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    return re.sub(rf"""(?<![\w."'])(?<!::)(?:{choices})(?!\w)""", lambda found: names[found[0]], text)


def _subject(fact: str) -> str:
    return fact.partition(": ")[0]


def _is_demand(fact: str) -> bool:
    return fact.partition(": ")[2].startswith("requires ")
