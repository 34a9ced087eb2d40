"""The Rust check fails on a break and passes on an addition. Each case edits a copy of today's rustdoc JSON."""

import copy
import json

import pytest
from surface import builds, rust
from surface.facts import breaks


class Crate:
    def __init__(self):
        self.json = json.loads(builds.rustdoc().read_text(encoding="utf-8"))
        self.index = self.json["index"]

    def item(self, kind, name):
        return next(item for item in self.index.values() if item["name"] == name and kind in item["inner"])

    def export(self, name):
        items = (self.index[str(id_)] for id_ in self.root_items())
        return next(item for item in items if item["inner"].get("use", {}).get("name") == name)

    def root_items(self):
        return self.index[str(self.json["root"])]["inner"]["module"]["items"]

    def fields(self, name):
        return self.item("struct", name)["inner"]["struct"]["kind"]["plain"]["fields"]

    def inputs(self, name):
        return self.item("function", name)["inner"]["function"]["sig"]["inputs"]

    def add_like(self, id_, **changes):
        new = 10**6 + len(self.index)
        self.index[str(new)] = {**copy.deepcopy(self.index[str(id_)]), "id": new, **changes}
        return new

    def read(self, folder):
        (folder / "crate.json").write_text(json.dumps(self.json))
        return rust.read(folder / "crate.json")


def remove_a_field(crate):
    crate.fields("Hit").pop()


def add_an_argument(crate):
    crate.inputs("for_diff").append(["more", {"primitive": "bool"}])


def remove_the_impls(crate):
    crate.item("struct", "Hit")["inner"]["struct"]["impls"].clear()


def add_a_required_trait_method(crate):
    items = crate.item("trait", "Clock")["inner"]["trait"]["items"]
    items.append(crate.add_like(items[0], name="more"))


def rename(crate):
    crate.item("struct", "Hit")["name"] = crate.export("Hit")["inner"]["use"]["name"] = "Match"


def rename_and_keep_an_alias(crate):
    id_ = crate.item("struct", "Hit")["id"]
    rename(crate)
    target = {"resolved_path": {"path": "Match", "id": id_, "args": None}}
    alias = {"type_alias": {"type": target, "generics": {"params": [], "where_predicates": []}}}
    crate.root_items().append(crate.add_like(id_, name="Hit", inner=alias))


def add_a_field_and_a_variant(crate):
    for ids in [crate.fields("Hit"), crate.item("enum", "Mode")["inner"]["enum"]["variants"]]:
        ids.append(crate.add_like(ids[0], name="more"))


def move_a_type_and_rename_a_parameter(crate):
    crate.json["paths"][str(crate.item("struct", "Hit")["id"])]["path"] = ["memcore", "elsewhere", "Hit"]
    crate.inputs("for_diff")[1][0] = "patch"


def breaks_after(edit, folder):
    crate = Crate()
    pinned = crate.read(folder).facts
    edit(crate)
    return breaks(pinned, crate.read(folder))


@pytest.mark.parametrize(
    "edit", [remove_a_field, add_an_argument, remove_the_impls, add_a_required_trait_method, rename]
)
def test_a_break_fails(edit, tmp_path):
    assert breaks_after(edit, tmp_path)


@pytest.mark.parametrize(
    "edit", [rename_and_keep_an_alias, add_a_field_and_a_variant, move_a_type_and_rename_a_parameter]
)
def test_an_addition_passes(edit, tmp_path):
    assert breaks_after(edit, tmp_path) == []
