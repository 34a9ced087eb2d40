//! Keeps the description that the bindings are generated from equal to the operation table.

use std::path::Path;

#[test]
fn the_committed_description_is_current() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../scripts/codegen/operations.json");
    let current = format!("{:#}\n", memcore::call::schema());
    if std::env::var_os("MEMCORE_WRITE_DOCS").is_some() {
        std::fs::write(&path, &current).unwrap();
    }
    assert!(
        std::fs::read_to_string(path).unwrap() == current,
        "operations.json is stale; run scripts/generate"
    );
}
