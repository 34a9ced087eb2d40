"""The operation table, in terms that belong to no one language."""

from __future__ import annotations

import enum
from collections.abc import Iterable, Iterator
from dataclasses import dataclass


class GeneratorError(Exception):
    """The table, the overrides or a hand-written method has to change before the bindings can be generated."""


class Kind(enum.Enum):
    NOTHING = enum.auto()
    TEXT = enum.auto()
    INTEGER = enum.auto()
    NUMBER = enum.auto()
    BOOLEAN = enum.auto()
    #: Any JSON value.
    JSON = enum.auto()
    #: A time in a result.
    TIME = enum.auto()
    #: A time in a request, which may also be text such as "7d".
    WHEN = enum.auto()
    PATH = enum.auto()
    VECTOR = enum.auto()
    LIST = enum.auto()
    #: An object whose keys are the user's own, and so are never renamed.
    MAP = enum.auto()
    ENUM = enum.auto()
    STRUCT = enum.auto()
    #: A struct in a request that may be abbreviated to a text.
    TEXT_OR_STRUCT = enum.auto()


@dataclass(frozen=True)
class Type:
    kind: Kind
    #: The name of the enum or struct.
    name: str = ""
    #: The type of a list's items or a map's values.
    inner: Type | None = None
    is_nullable: bool = False
    #: Whether a single item may stand for the list.
    is_one_or_many: bool = False

    @property
    def item(self) -> Type:
        assert self.inner is not None, f"{self.kind} has no items"
        return self.inner

    @property
    def innermost(self) -> Type:
        return self.inner.innermost if self.inner else self


@dataclass(frozen=True)
class Field:
    """A field of a struct, or an argument of an operation."""

    #: The struct or operation that declares it. Empty for `project` and `root` where the dispatcher reads them.
    owner: str
    name: str
    type: Type
    description: str = ""
    is_required: bool = False
    #: Whether leaving it out is known to be the same as passing false.
    defaults_to_false: bool = False

    @property
    def key(self) -> str:
        """How the overrides refer to it."""
        return f"{self.owner}.{self.name}"


@dataclass(frozen=True)
class Callback:
    """An option that holds a function, and so is no part of core's JSON."""

    name: str
    #: The alias that Python and TypeScript declare for its type.
    type_name: str
    description: str


@dataclass(frozen=True)
class Struct:
    name: str
    description: str
    fields: tuple[Field, ...]


@dataclass(frozen=True)
class Enum:
    name: str
    description: str
    values: tuple[str, ...]


@dataclass(frozen=True)
class Operation:
    name: str
    description: str
    #: Every argument, including the fields of the request structs.
    arguments: tuple[Field, ...]
    result: Type
    reports_progress: bool

    def takes(self, struct: str) -> bool:
        """Whether the fields of this request struct are among the arguments."""
        return any(argument.owner == struct for argument in self.arguments)


@dataclass(frozen=True)
class Table:
    #: The operations that get a public method.
    operations: tuple[Operation, ...]
    #: The operations that only hand-written methods call.
    internal_operations: tuple[Operation, ...]
    requests: dict[str, Struct]
    results: dict[str, Struct]
    enums: dict[str, Enum]

    def arguments(self) -> Iterator[Field]:
        for operation in self.operations:
            yield from operation.arguments

    def nested_requests(self) -> list[Struct]:
        """The request structs that are the value of an argument, at any depth."""
        found: dict[str, Struct] = {}

        def visit(fields: Iterable[Field]) -> None:
            for field in fields:
                type_ = field.type.innermost
                if type_.kind in (Kind.STRUCT, Kind.TEXT_OR_STRUCT) and type_.name not in found:
                    found[type_.name] = self.requests[type_.name]
                    visit(found[type_.name].fields)

        visit(self.arguments())
        return list(found.values())

    def request_enums(self) -> set[str]:
        """The names of the enums that a caller passes in."""
        fields = [*self.arguments(), *(field for struct in self.requests.values() for field in struct.fields)]
        return {field.type.innermost.name for field in fields if field.type.innermost.kind is Kind.ENUM}
