"""Evaluates Python annotations, and spells them without aliases or defining modules."""

from __future__ import annotations

import ast
import collections.abc
import functools
import inspect
import sys
import types
from typing import Any, ForwardRef, Literal, TypeVar, Union, get_args, get_origin

from typing_extensions import get_type_hints


def hints(target: Any) -> dict[str, Any]:
    """The evaluated annotations of a function, or of a class with its bases."""
    target = inspect.unwrap(target)
    return get_type_hints(target, localns=_checker_names(sys.modules[target.__module__]))


@functools.cache
def _checker_names(module: types.ModuleType) -> dict[str, Any]:
    """A module's names, with those that it defines under `if TYPE_CHECKING`."""
    # An alias from another module may hold a quoted name such as "os.PathLike".
    names = {**sys.modules, **vars(module)}
    if getattr(module, "__file__", "").endswith(".py"):
        for statement in ast.parse(inspect.getsource(module)).body:
            if isinstance(statement, ast.If) and ast.unparse(statement.test).endswith("TYPE_CHECKING"):
                exec(compile(ast.Module(statement.body, []), module.__name__, "exec"), names)
    return names


class Speller:
    def __init__(self, package: str, exported: dict[type, str]) -> None:
        self._package, self._exported = package, exported
        #: The exported class that a type variable stands for, in the class that is being described.
        self.type_argument: str | None = None

    def accepted(self, annotation: Any) -> set[str]:
        """Each alternative that an argument may be, apart, so that one more is an addition."""
        return set(self._alternatives(annotation, widens=False))

    def returned(self, annotation: Any) -> str:
        """The whole type of a result. A literal counts as its class, so that `str` may be made more precise."""
        # To a type checker, a result of `X | Any` can be used exactly as an `X`.
        return self._union(annotation, widens=True).removeprefix("Any | ")

    def _union(self, annotation: Any, widens: bool) -> str:
        alternatives = set(self._alternatives(annotation, widens))
        return " | ".join(sorted(alternatives, key=lambda each: (each == "None", each)))

    def _alternatives(self, annotation: Any, widens: bool) -> list[str]:
        origin, arguments = get_origin(annotation), get_args(annotation)
        if origin is Union or origin is getattr(types, "UnionType", Union):
            return [each for argument in arguments for each in self._alternatives(argument, widens)]
        if origin is Literal:
            return [type(value).__name__ if widens else repr(value) for value in arguments]
        if isinstance(annotation, list):
            return [f"[{', '.join(self._union(each, widens) for each in annotation)}]"]
        if origin is not None:
            return [f"{self._name(origin)}[{', '.join(self._union(each, widens) for each in arguments)}]"]
        return [self._name(annotation)]

    def _name(self, annotation: Any) -> str:
        if annotation is None or annotation is type(None):
            return "None"
        if isinstance(annotation, TypeVar) and self.type_argument:
            return f"{self._package}.{self.type_argument}"
        if isinstance(annotation, ForwardRef):
            return annotation.__forward_arg__
        if annotation is Any or not isinstance(annotation, type):
            return str(annotation).removeprefix("typing.")
        if annotation in self._exported:
            return self._exported[annotation]
        if annotation.__module__.partition(".")[0] == self._package:
            # Users cannot name it, so only what it can do counts.
            protocols = [name for name in ("__aenter__", "__await__", "__enter__") if hasattr(annotation, name)]
            return f"{{private {' '.join(protocols)}}}"
        return annotation.__name__


def classes_in(annotation: Any) -> set[type]:
    """The classes that a caller may have to construct for an argument. A callback is given its own."""
    if get_origin(annotation) is collections.abc.Callable:
        return set()
    own = {annotation} if isinstance(annotation, type) else set()
    return own.union(*map(classes_in, get_args(annotation)))
