//! Where a test's store is: in a file or, with `MEMCORE_TEST_STORE=server`, on PostgreSQL.

use std::path::{Path, PathBuf};

pub fn is_on_server() -> bool {
    std::env::var("MEMCORE_TEST_STORE").is_ok_and(|store| store == "server")
}

pub fn server_url() -> String {
    std::env::var("MEMCORE_TEST_SERVER").expect("scripts/test starts a server, and sets this")
}

/// The schema that belongs to a temporary folder.
pub fn schema_of(folder: &Path) -> String {
    folder.file_name().unwrap().to_str().unwrap().to_owned()
}

/// The location of the one store that belongs to a temporary folder.
pub fn store_of(folder: &Path) -> PathBuf {
    if is_on_server() {
        format!("{}?schema={}", server_url(), schema_of(folder)).into()
    } else {
        folder.join("memories.db")
    }
}
