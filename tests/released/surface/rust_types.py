"""Spells the types in rustdoc's JSON without private modules, aliases, or the names of generics and lifetimes."""

from __future__ import annotations

from typing import Any

Json = dict[str, Any]

#: The standard library has several of each, so these keep their module.
_AMBIGUOUS = {"Error", "Result", "Write"}


def variant(value: Json | str) -> tuple[str, Any]:
    """The name and the content of a serialised Rust enum."""
    return (value, None) if isinstance(value, str) else next(iter(value.items()))


class Speller:
    def __init__(self, crate: Json, public_paths: dict[int, str], generics: dict[str, str]) -> None:
        self._crate, self._public_paths, self._generics = crate, public_paths, generics

    def given(self, generics: dict[str, str]) -> Speller:
        return Speller(self._crate, self._public_paths, {**self._generics, **generics})

    def within(self, generics: Json) -> Speller:
        """Numbers an item's type parameters."""
        first = sum(name != "Self" for name in self._generics)
        return self.given({each["name"]: f"T{n}" for n, each in enumerate(_type_parameters(generics), first)})

    def parameters(self, generics: Json) -> str:
        """An item's type parameters, with their bounds from the list and the where clause alike."""
        bounds: dict[str, list[Json]] = {}
        defaults = {}
        for each in _type_parameters(generics):
            name, details = self._generics[each["name"]], each["kind"]["type"]
            bounds[name] = list(details["bounds"])
            defaults[name] = f" = {self.type(details['default'])}" if details["default"] else ""
        for kind, clause in map(variant, generics["where_predicates"]):
            if kind == "bound_predicate":
                bounds.setdefault(self.type(clause["type"]), []).extend(clause["bounds"])
        listed = [
            name + (f": {self.bounds(own)}" if own else "") + defaults.get(name, "") for name, own in bounds.items()
        ]
        return f"<{', '.join(listed)}>" if listed else ""

    def signature(self, function: Json) -> str:
        own, header = self.within(function["generics"]), function["header"]
        inputs = [("self: " if name == "self" else "") + own.type(type_) for name, type_ in function["sig"]["inputs"]]
        qualifiers = "".join(f"{word} " for word in ("async", "unsafe") if header[f"is_{word}"])
        output = own._output(function["sig"]["output"])
        return f"{qualifiers}fn{own.parameters(function['generics'])}({', '.join(inputs)}){output}"

    def type(self, type_: Json) -> str:
        kind, inner = variant(type_)
        if kind == "resolved_path":
            return self.path(inner)
        if kind == "primitive":
            return str(inner)
        if kind == "generic":
            return self._generics[inner]
        if kind == "borrowed_ref":
            lifetime = "'static " if inner["lifetime"] == "'static" else ""
            return f"&{lifetime}{'mut ' if inner['is_mutable'] else ''}{self.type(inner['type'])}"
        if kind == "tuple":
            return f"({', '.join(map(self.type, inner))})"
        if kind == "slice":
            return f"[{self.type(inner)}]"
        if kind == "array":
            return f"[{self.type(inner['type'])}; {inner['len']}]"
        if kind == "impl_trait":
            return f"impl {self.bounds(inner)}"
        if kind == "dyn_trait":
            return "dyn " + " + ".join(sorted(self.path(each["trait"]) for each in inner["traits"]))
        if kind == "qualified_path":
            return f"{self.type(inner['self_type'])}::{inner['name']}"
        if kind == "function_pointer":
            inputs = ", ".join(self.type(each) for _, each in inner["sig"]["inputs"])
            return f"fn({inputs}){self._output(inner['sig']['output'])}"
        raise NotImplementedError(f"no spelling yet for rustdoc's {kind}")

    def path(self, path: Json) -> str:
        arguments = self._arguments(path["args"])
        alias = self._crate["index"].get(str(path["id"]), {}).get("inner", {}).get("type_alias")
        if alias:
            parameters = _type_parameters(alias["generics"])
            arguments += [self.type(each["kind"]["type"]["default"]) for each in parameters[len(arguments) :]]
            return self.given(dict(zip([each["name"] for each in parameters], arguments))).type(alias["type"])
        call = (path["args"] or {}).get("parenthesized")
        if call:
            return f"{self._name(path)}({', '.join(map(self.type, call['inputs']))}){self._output(call['output'])}"
        return self._name(path) + (f"<{', '.join(arguments)}>" if arguments else "")

    def bounds(self, bounds: list[Json]) -> str:
        spelled = []
        for kind, bound in map(variant, bounds):
            if kind == "trait_bound":
                spelled.append(("?" if bound["modifier"] == "maybe" else "") + self.path(bound["trait"]))
            elif bound == "'static":
                spelled.append(bound)
        return " + ".join(sorted(spelled))

    def _name(self, path: Json) -> str:
        if path["id"] in self._public_paths:
            return self._public_paths[path["id"]]
        summary = self._crate["paths"].get(str(path["id"]))
        if summary is None or summary["crate_id"] == 0:
            return "{private}"
        crate, *modules, name = summary["path"]
        if crate in ("core", "alloc", "std"):
            return f"{modules[0]}::{name}" if name in _AMBIGUOUS else str(name)
        return f"{crate.removesuffix('_core')}::{name}"

    def _arguments(self, arguments: Json | None) -> list[str]:
        angled = (arguments or {}).get("angle_bracketed", {"args": [], "constraints": []})
        spelled = [self.type(each["type"]) for each in angled["args"] if "type" in each]
        for constraint in angled["constraints"]:
            kind, value = variant(constraint["binding"])
            bound = f" = {self.type(value['type'])}" if kind == "equality" else f": {self.bounds(value)}"
            spelled.append(constraint["name"] + bound)
        return spelled

    def _output(self, output: Json | None) -> str:
        return f" -> {self.type(output)}" if output else ""


def _type_parameters(generics: Json) -> list[Json]:
    """Without lifetimes, or the parameters that the compiler makes up for `impl Trait`."""
    return [each for each in generics["params"] if "type" in each["kind"] and not each["kind"]["type"]["is_synthetic"]]
