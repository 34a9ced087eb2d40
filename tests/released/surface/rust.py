"""The crate's public items, from rustdoc's JSON, under the paths that a user writes."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path

from .facts import Surface
from .rust_types import Json, Speller, variant

#: Stable Rust cannot name these, and they come and go with the compiler.
_UNSTABLE_TRAITS = {"Freeze", "StructuralPartialEq", "TrivialClone", "UnsafeUnpin"}


def read(rustdoc: Path) -> Surface:
    return _Reader(json.loads(rustdoc.read_text(encoding="utf-8"))).read()


class _Reader:
    def __init__(self, crate: Json) -> None:
        self._crate, self._surface = crate, Surface()

    def read(self) -> Surface:
        root = self._item(self._crate["root"])
        exports = sorted(self._exports(root, root["name"]), key=lambda export: (export[0].count("::"), export[0]))
        paths = {id_: path for path, id_ in reversed(exports)}
        speller = Speller(self._crate, paths, {})
        for path, id_ in exports:
            if path != paths[id_]:
                self._surface.alias(path, paths[id_])
            elif str(id_) in self._crate["index"]:
                self._describe(path, self._item(id_), speller)
            else:
                self._surface.add(path, "exists")
        return self._surface

    def _item(self, id_: int) -> Json:
        item: Json = self._crate["index"][str(id_)]
        return item

    def _exports(self, module: Json, prefix: str) -> Iterator[tuple[str, int]]:
        for item in map(self._item, module["inner"]["module"]["items"]):
            use = item["inner"].get("use")
            name, id_ = (use["name"], use["id"]) if use else (item["name"], item["id"])
            target = self._crate["index"].get(str(id_), {"inner": {}})
            is_glob = use and use["is_glob"]
            if "module" in target["inner"]:
                yield from self._exports(target, prefix if is_glob else f"{prefix}::{name}")
            elif name and not is_glob:
                yield f"{prefix}::{name}", id_

    def _describe(self, path: str, item: Json, speller: Speller) -> None:
        kind, inner = variant(item["inner"])
        if kind == "function":
            self._surface.add(path, speller.signature(inner), *["is const"] * inner["header"]["is_const"])
        elif kind in ("constant", "assoc_const", "static"):
            self._surface.add(path, f"constant {speller.type(inner['type'])}")
        elif kind == "type_alias":
            self._describe_alias(path, inner, speller.within(inner["generics"]))
        elif kind in ("struct", "enum", "trait"):
            own = speller.within(inner["generics"]).given({"Self": path})
            self._surface.add(path, kind + own.parameters(inner["generics"]))
            describers = {"struct": self._describe_fields, "enum": self._describe_enum, "trait": self._describe_trait}
            describers[kind](path, item, own)
            for id_ in inner.get("impls", []):
                self._describe_impl(path, self._item(id_)["inner"]["impl"], speller)
        self._surface.add(path, "exists")

    def _describe_alias(self, path: str, alias: Json, speller: Speller) -> None:
        target = speller.type(alias["type"])
        if target.startswith(path.partition("::")[0] + "::") and "<" not in target:
            self._surface.alias(path, target)
        else:
            self._surface.add(path, f"type{speller.parameters(alias['generics'])} = {target}")

    def _describe_fields(self, path: str, item: Json, speller: Speller) -> None:
        """Of a struct or a variant."""
        shape, inner = variant(variant(item["inner"])[1]["kind"])
        ids = inner if shape == "tuple" else inner["fields"] if inner else []
        has_private = None in ids or (isinstance(inner, dict) and inner["has_stripped_fields"])
        fields = [self._item(id_) for id_ in ids if id_ is not None]
        for field in fields:
            self._surface.add(f"{path}.{field['name']}", speller.type(field["inner"]["struct_field"]))
        is_unit_variant = shape == "plain" and inner is None
        if not (has_private or is_unit_variant or "non_exhaustive" in item["attrs"]):
            # A user may write it as a literal, which a new field would break.
            self._surface.add(path, "is exhaustive", *(f"requires the field {field['name']}" for field in fields))

    def _describe_enum(self, path: str, item: Json, speller: Speller) -> None:
        variants = [self._item(id_) for id_ in item["inner"]["enum"]["variants"]]
        for each in variants:
            self._surface.add(f"{path}::{each['name']}", f"{variant(each['inner']['variant']['kind'])[0]} variant")
            self._describe_fields(f"{path}::{each['name']}", each, speller)
        if "non_exhaustive" not in item["attrs"]:
            self._surface.add(path, "is exhaustive", *(f"requires an arm for {each['name']}" for each in variants))

    def _describe_trait(self, path: str, item: Json, speller: Speller) -> None:
        trait = item["inner"]["trait"]
        self._surface.add(path, *(f"requires {speller.bounds([bound])}" for bound in trait["bounds"]))
        self._surface.add(path, *(f"implies {speller.bounds([bound])}" for bound in trait["bounds"]))
        if trait["is_dyn_compatible"]:
            self._surface.add(path, "is dyn compatible")
        for member in map(self._item, trait["items"]):
            self._describe(f"{path}::{member['name']}", member, speller)
            kind, inner = variant(member["inner"])
            if not inner[{"function": "has_body", "assoc_const": "value", "assoc_type": "type"}[kind]]:
                self._surface.add(path, f"requires the item {member['name']}")

    def _describe_impl(self, path: str, impl: Json, speller: Speller) -> None:
        if impl["blanket_impl"] or impl["is_negative"]:
            return
        speller = speller.within(impl["generics"])
        implementor = speller.type(impl["for"])
        speller = speller.given({"Self": implementor})
        members = [self._item(id_) for id_ in impl["items"]]
        if impl["trait"] is None:
            for member in members:
                self._describe(f"{path}::{member['name']}", member, speller)
            return
        trait = speller.path(impl["trait"])
        if trait in _UNSTABLE_TRAITS or "{private}" in trait + implementor:
            return
        claim = f"implements{speller.parameters(impl['generics'])} {trait}"
        self._surface.add(implementor, claim)
        for member in members:
            associated = member["inner"].get("assoc_type")
            if associated:
                self._surface.add(implementor, f"{claim} with {member['name']} = {speller.type(associated['type'])}")
