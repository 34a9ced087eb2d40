from pathlib import Path

import pytest
from check_layers import violations


@pytest.mark.parametrize(
    ("path", "code", "complaint"),
    [
        ("write/add.rs", "use crate::recall::search;", "write may not import recall"),
        ("write/add.rs", "use crate::{model::{Fragment, Turn}, sync::sync};", "write may not import sync"),
        ("write/add.rs", "fn f() { super::super::admin::check() }", "write may not import admin"),
        ("storage/mod.rs", "use super::embed::Model;", "storage may not import embed"),
        ("write/add.rs", "use crate::MemoryStore;", "not from the crate's root"),
        ("write/add.rs", "impl Handle {\n}", "Handle is defined in another module"),
        ("recall/rank.rs", "use rusqlite::Row;", "only storage/sqlite"),
        ("recall/rank.rs", 'fn f() { "run `memcore reindex`" }', "name the operation"),
        ("misc/mod.rs", "", "misc is in no layer"),
    ],
)
def test_a_broken_rule_is_named(path, code, complaint):
    [found] = violations({Path(path): code})
    assert complaint in found


def test_imports_from_below_and_from_the_same_folder_pass():
    code = "use super::draft::Draft;\nuse crate::{engine::Handle, model::Fragment};\nstruct Own;\nimpl Own {\n}"
    assert list(violations({Path("write/add.rs"): code})) == []
