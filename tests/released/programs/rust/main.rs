//! Written against memcore 0.1.0 and never edited. Its argument is an empty folder.

// The file cannot follow renames or new lints.
#![allow(deprecated, clippy::all)]

use std::path::{Path, PathBuf};
use std::sync::Arc;

use memcore::{
    Bearing, ContextRequest, Edit, Error, ErrorKind, Export, Filter, Finding, Fragment, Health,
    Import, Ingest, Link, ManualClock, MemoryStore, Message, Mode, NewFragment, OnConflict,
    Outcome, Result, Review, ReviewFinding, Role, Search, Status, Sweep, Target, Twins, Verdict,
};

const DIFF: &str = "--- a/src/http.rs\n+++ b/src/http.rs\n@@ -1 +1 @@\n-old\n+new\n";

fn main() -> Result<()> {
    let folder = PathBuf::from(std::env::args().nth(1).expect("name an empty folder"));
    let clock = Arc::new(ManualClock::new("2026-06-01T09:00:00Z".parse()?));
    let store = MemoryStore::builder()
        .path(folder.join("team.db"))
        .directory(&folder)
        .project("gateway")
        .model("none")
        .clock(clock.clone())
        .open()?;

    write(&store)?;
    recall(&store)?;
    review(&store)?;
    converse(&store)?;
    transfer(&store, &folder)?;
    clock.advance_days(3.0);
    keep_up(&store)?;
    store.close();
    println!("ok");
    Ok(())
}

fn write(store: &MemoryStore) -> Result<()> {
    let note = NewFragment::new("Outbound requests time out after 5 s")
        .kind("decision")
        .key("timeout")
        .tags(["http"])
        .files(["src/http.rs"]);
    assert_eq!(store.add(note.clone())?.outcome, Outcome::Created);
    assert_eq!(store.add(note)?.outcome, Outcome::Duplicate);

    let other = NewFragment::new("Requests never time out").key("timeout");
    let error: Error = store.add(other.clone()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Conflict);
    assert_eq!(error.code(), "conflict");
    assert_eq!(error.to_string(), error.message());
    let _: Box<dyn std::error::Error + Send + Sync> = Box::new(error.clone());
    let kept = store.add(other.on_conflict(OnConflict::Keep))?;
    assert_eq!(kept.outcome, Outcome::Duplicate);

    let report = store.add_many([
        NewFragment::new("The nightly job sends batches of 500 payments").key("old"),
        NewFragment::new("The nightly job sends batches of 800 payments").key("new"),
        NewFragment::new("订单表不加外键约束").key("zh"),
        NewFragment::new("Staging is frozen").expires_at("2026-06-02T09:00:00Z"),
    ])?;
    assert_eq!((report.created, report.failed), (4, 0));

    let edited = store.update(Target::key("timeout"), Edit::new().weight(0.9))?;
    assert_eq!((edited.weight, edited.revision), (0.9, 2));
    assert!(store.pin(Target::key("zh"))?.pinned);
    Ok(())
}

fn recall(store: &MemoryStore) -> Result<()> {
    let decisions = Filter::new().types(["decision"]);
    let search = Search::new("outbound requests").mode(Mode::Keyword);
    let hits = store.search(search.filter(decisions.clone()))?.hits;
    assert_eq!(hits[0].fragment.key.as_deref(), Some("timeout"));
    assert!(hits[0].score > 0.0 && hits[0].explain.similarity.is_none());
    assert_eq!(store.search("外键")?.hits.len(), 1);
    assert!(store.search("sourdough")?.hits.is_empty());

    let listed: Vec<Fragment> = store.list(decisions)?.collect::<Result<_>>()?;
    assert_eq!((listed.len(), listed[0].status), (1, Status::Active));
    assert_eq!(store.get(&listed[0].id)?.tags, ["http"]);

    let request = ContextRequest::new().query("outbound requests").budget(500);
    let text = store.context(request)?.text;
    assert!(text.contains("time out after 5 s") && text.contains("外键"));
    Ok(())
}

fn review(store: &MemoryStore) -> Result<()> {
    let changed = store.for_diff(DIFF, None)?.files.remove(0);
    let Bearing { fragment, by, .. } = &changed.memories[0];
    assert_eq!(fragment.key.as_deref(), Some("timeout"));
    assert_eq!(*by, Link::Path);

    store.record_review(Review::new("Unused import", Verdict::Dismissed).path("tests/**"))?;
    let checked = store.check_findings(&[
        ReviewFinding::new("Unused import", "tests/a.py"),
        ReviewFinding::new("Unused import", "src/a.py"),
    ])?;
    assert!(checked[0].suppress && !checked[1].suppress);
    Ok(())
}

fn converse(store: &MemoryStore) -> Result<()> {
    let messages = [
        Message::user("Why does the proxy log ECONNRESET?"),
        Message::assistant("It is restarting."),
    ];
    let ingested = store.ingest(Ingest::new(messages).session("chat").peer("ada"))?;
    assert_eq!(ingested.turns, 2);
    assert_eq!(store.session("chat")?.turns[1].role, Role::Assistant);
    assert_eq!(store.search_turns("ECONNRESET")?[0].turn.session, "chat");
    assert!(store.peers(false)?.iter().any(|each| each.peer == "ada"));
    assert_eq!(store.delete_session("chat", true)?.turns, 2);
    Ok(())
}

fn transfer(store: &MemoryStore, folder: &Path) -> Result<()> {
    let file = folder.join("export.jsonl");
    let exported = store.export(&file, &Export::new())?;
    let copy = MemoryStore::builder()
        .path(folder.join("copy.db"))
        .project("gateway")
        .model("none")
        .open()?;
    let imported = copy.import_file(&file, &Import::new())?;
    assert_eq!(imported.created, exported.fragments);
    assert!(copy.get(Target::key("zh"))?.pinned);
    Ok(())
}

fn keep_up(store: &MemoryStore) -> Result<()> {
    let pairs: Vec<Twins> = store.tidy(None)?.pairs;
    assert_eq!(pairs[0].newer.key.as_deref(), Some("new"));
    assert_eq!(store.twins(Target::key("old"))?.len(), 1);

    let findings: Vec<Finding> = store.check(false)?;
    assert!(findings.iter().any(|each| each.check == "integrity"));
    assert_eq!(Finding::ok("mine", "all is well").status, Health::Ok);

    store.set_config("recall.limit", 3, false)?;
    assert_eq!(store.get_config("recall.limit")?.value, 3);
    assert_eq!(store.sweep(Sweep::new())?.archived.len(), 1);
    assert_eq!(store.stats(false)?.pinned, 1);

    assert_eq!(store.delete(Target::key("old"))?.deleted, 1);
    let missing = store.get(Target::key("old")).unwrap_err();
    assert_eq!(missing.kind(), ErrorKind::NotFound);
    Ok(())
}
