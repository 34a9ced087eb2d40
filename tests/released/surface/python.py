"""The installed package's `__all__`, by introspection."""

from __future__ import annotations

import dataclasses
import inspect
from inspect import Parameter
from types import ModuleType
from typing import Any, get_args, get_origin

from typing_extensions import Required, Unpack, get_type_hints, is_typeddict

from .facts import Surface
from .python_types import Speller, classes_in, hints

#: The special methods that give an object a use of its own, such as `with` or pickling.
_PROTOCOLS = {
    *("__aenter__", "__aexit__", "__aiter__", "__await__", "__call__", "__enter__", "__exit__"),
    *("__getitem__", "__iter__", "__len__", "__reduce__", "__str__"),
}
_STARS: dict[int, str] = {Parameter.VAR_POSITIONAL: "*", Parameter.VAR_KEYWORD: "**"}


def read(package: ModuleType) -> Surface:
    return _Reader(package).read()


def _type_argument(class_: type) -> str | None:
    """The name that a class puts for the type variable of a generic base."""
    bases = (base for each in class_.__mro__ for base in vars(each).get("__orig_bases__", ()))
    return next((each for base in bases for each in get_args(base) if isinstance(each, str)), None)


class _Reader:
    def __init__(self, package: ModuleType) -> None:
        self._package, self._surface = package.__name__, Surface()
        self._exports = {f"{self._package}.{name}": getattr(package, name) for name in package.__all__}
        self._paths = {value: path for path, value in self._exports.items() if isinstance(value, type)}
        self._speller = Speller(self._package, self._paths)
        self._passed_in: set[type] = set()

    def read(self) -> Surface:
        for path, value in self._exports.items():
            self._surface.add(path, "exists")
            if not isinstance(value, type):
                self._describe_member(path, value, is_method=False)
            elif self._paths[value] != path:
                self._surface.alias(path, self._paths[value])
            elif is_typeddict(value):
                self._describe_keys(path, value)
            else:
                self._describe_class(path, value)
        # Only memcore constructs the other dataclasses, so they may gain a field without a default.
        for class_ in self._passed_in & self._paths.keys():
            if dataclasses.is_dataclass(class_):
                self._describe_parameters(self._paths[class_], class_.__init__, hints(class_), is_method=True)
        return self._surface

    def _is_ours(self, class_: type) -> bool:
        return class_.__module__.partition(".")[0] == self._package

    def _describe_class(self, path: str, class_: Any) -> None:
        for base in class_.__mro__[1:-1]:
            if base in self._paths or not self._is_ours(base):
                self._surface.add(path, f"extends {self._speller.returned(base)}")
        fields = set()
        if dataclasses.is_dataclass(class_):
            fields = {field.name for field in dataclasses.fields(class_)}
            is_frozen = vars(class_)["__dataclass_params__"].frozen
            self._surface.add(path, "is a frozen dataclass" if is_frozen else "is a dataclass")
            for name in fields:
                self._surface.add(f"{path}.{name}", f"is {self._speller.returned(hints(class_)[name])}")
        elif inspect.isfunction(class_.__init__):
            self._describe_parameters(path, class_.__init__, hints(class_.__init__), is_method=True)
        for name in {name for base in filter(self._is_ours, class_.__mro__) for name in vars(base)} - fields:
            if not name.startswith("_") or name in _PROTOCOLS:
                is_method = inspect.isfunction(inspect.getattr_static(class_, name))
                self._speller.type_argument = _type_argument(class_)
                self._describe_member(f"{path}.{name}", getattr(class_, name), is_method)

    def _describe_member(self, path: str, value: Any, is_method: bool) -> None:
        if isinstance(value, property):
            self._surface.add(path, f"is {self._speller.returned(hints(value.fget)['return'])}")
        elif inspect.isroutine(value):
            annotations = hints(value)
            is_async = inspect.iscoroutinefunction(value)
            self._surface.add(path, "is an async function" if is_async else "is a function")
            if "return" in annotations:
                self._surface.add(path, f"returns {self._speller.returned(annotations['return'])}")
            # Python itself calls these, so the names of their parameters do not matter.
            if not path.endswith("__"):
                self._describe_parameters(path, value, annotations, is_method)
        elif isinstance(value, (str, int)):
            self._surface.add(path, f"equals {value!r}")

    def _describe_parameters(self, path: str, function: Any, annotations: dict[str, Any], is_method: bool) -> None:
        parameters = list(inspect.signature(function).parameters.values())[is_method:]
        for position, parameter in enumerate(parameters):
            annotation = annotations.get(parameter.name, Any)
            if get_origin(annotation) is Unpack:
                self._describe_keys(path, get_args(annotation)[0])
                continue
            stars = _STARS.get(parameter.kind)
            name = stars or (str(position) if parameter.kind is Parameter.POSITIONAL_ONLY else parameter.name)
            has_default = parameter.default is not Parameter.empty
            self._describe_argument(path, name, annotation, is_required=not (stars or has_default))
            if has_default:
                self._surface.add(f"{path}({name})", f"defaults to {parameter.default!r}")
            if parameter.kind is Parameter.POSITIONAL_OR_KEYWORD:
                self._surface.add(f"{path}({name})", f"is at position {position}")

    def _describe_keys(self, path: str, typed_dict: Any) -> None:
        """As keyword arguments, which they are to a caller of `f(**options: Unpack[Options])`."""
        # `__required_keys__` does not see `Required` or `NotRequired` in a postponed annotation.
        marked = get_type_hints(typed_dict, include_extras=True)
        for name, annotation in hints(typed_dict).items():
            marker: object = get_origin(marked[name])
            is_marked = marker is not get_origin(annotation)
            is_required = marker is Required if is_marked else name in typed_dict.__required_keys__
            self._describe_argument(path, name, annotation, is_required)
            if not is_required:
                self._surface.imply(f"{path}({name})", "defaults to None")

    def _describe_argument(self, path: str, name: str, annotation: Any, is_required: bool) -> None:
        self._passed_in |= classes_in(annotation)
        self._surface.add(f"{path}({name})", *(f"accepts {each}" for each in self._speller.accepted(annotation)))
        if is_required:
            self._surface.add(path, f"requires {name}")
        else:
            self._surface.add(f"{path}({name})", "is optional")
