//! A store of format 2, which every later build must open whole. Its files are never made again.

use memcore::{Import, MemoryStore, Mirror, Target};

use crate::sample::assert_whole;
use crate::support::*;

const STORE: &[u8] = include_bytes!("../formats/2.db");
const EXPORT: &str = include_str!("../formats/2.jsonl");

fn assert_whole_with_what_is_new(scratch: &Scratch, store: &MemoryStore) {
    assert_whole(scratch, store, EXPORT);
    assert_eq!(
        recalled(store, "deploys")[0],
        "Remember this: deploys happen on Tuesdays"
    );
    assert!(found(store, "warehouse")[0].ends_with("The warehouse closes at six."));
    assert_eq!(
        store
            .feedback(Target::key("full"), true, Some("pr-8"))
            .unwrap()
            .helpful,
        2
    );

    let folder = tempfile::tempdir().unwrap();
    write(
        folder.path(),
        "guide.md",
        "# Guide\n\nBackups run nightly.\n",
    );
    let rooted = store.with_root(folder.path()).unwrap();
    let mirrored = rooted.mirror(folder.path(), &Mirror::new()).unwrap();
    assert_eq!((mirrored.created, mirrored.unchanged), (0, 1));
}

#[test]
fn the_store_opens_whole() {
    let scratch = Scratch::new("external:16");
    std::fs::write(scratch.path(), STORE).unwrap();
    assert_whole_with_what_is_new(&scratch, &scratch.open());
}

#[test]
fn its_export_reads_back_whole() {
    let (scratch, store) = fresh("external:16");
    assert_eq!(
        store
            .import(EXPORT.as_bytes(), &Import::new())
            .unwrap()
            .errors,
        []
    );
    assert_whole_with_what_is_new(&scratch, &store);
}
