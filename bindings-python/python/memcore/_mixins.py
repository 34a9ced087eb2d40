"""Special methods for the generated result classes. Each mixin declares the fields that it reads."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, TypeVar, overload

if TYPE_CHECKING:
    from memcore._types import Fragment, Hit, Quotation  # noqa: F401

_MAX_REPR_CHARACTERS = 70
_T = TypeVar("_T")


class MessageAsStr:
    message: str

    def __str__(self) -> str:
        return self.message


class TextAsStr:
    text: str

    def __str__(self) -> str:
        return self.text


class FragmentRepr:
    id: str
    type: str
    content: str
    key: str | None
    status: str

    def __repr__(self) -> str:
        content = self.content
        if len(content) > _MAX_REPR_CHARACTERS:
            content = content[: _MAX_REPR_CHARACTERS - 1] + "…"
        key = "" if self.key is None else f", key={self.key!r}"
        status = "" if self.status == "active" else f", status={self.status!r}"
        return f"{type(self).__name__}(id={self.id!r}, type={self.type!r}, content={content!r}{key}{status})"


class HitRepr:
    fragment: Fragment
    score: float

    def __repr__(self) -> str:
        return f"Hit(score={self.score:.3f}, fragment={self.fragment!r})"


class _SequenceOfHits(Sequence[_T]):
    hits: list[_T]

    @overload
    def __getitem__(self, index: int) -> _T: ...
    @overload
    def __getitem__(self, index: slice) -> list[_T]: ...
    def __getitem__(self, index: int | slice) -> _T | list[_T]:
        return self.hits[index]

    def __iter__(self) -> Iterator[_T]:
        return iter(self.hits)

    def __len__(self) -> int:
        return len(self.hits)


class HitSequence(_SequenceOfHits["Hit"]):
    pass


class QuotationSequence(_SequenceOfHits["Quotation"]):
    pass
