//! Fuzz targets: the invariants that each parser must keep on any input.
//!
//! `cargo fuzz` calls them, and so does a test over the inputs in `fuzz/inputs`.

use std::sync::LazyLock;

use crate::capture::transcript::Transcript;
use crate::capture::{Event, PreparedEvent};
use crate::documents::{Document, Markup, decision_record};
use crate::privacy::Rules;
use crate::storage::{PAGE_BYTES, for_each_raw_row};
use crate::support::{Timestamp, is_server_url, without_password};
use crate::text::analyzer::Terms;
use crate::text::{passages, periods};
use crate::transfer::{Hints, Import, ImportFormat, Mapping, read_rows};
use crate::{MemoryStore, Review, Verdict};

/// Checks that masking is idempotent.
pub fn masking(bytes: &[u8]) {
    let rules = Rules::default();
    let once = rules.redactor().text(&String::from_utf8_lossy(bytes));
    assert_eq!(
        rules.redactor().text(&once),
        once,
        "masked text must pass unchanged, or an export would not read back"
    );
}

/// Checks that terms come out sorted and unique, and that queries, dates, periods, passages and
/// reviewers' answers are read without a panic.
pub fn analyzer(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let terms = Terms::of(&text);
    assert!(terms.counts.is_sorted_by(|a, b| a.0 < b.0));
    drop(crate::text::query::query_terms(&text));
    drop(crate::text::dates::absolute(
        &text,
        crate::text::dates::Tense::Past,
        None,
    ));
    if let Some(period) = periods::named_in(&text, Timestamp::from_micros(1_780_000_000_000_000)) {
        drop(periods::subject_of(&text, &period));
    }
    assert!(
        passages::split(&text)
            .into_iter()
            .all(|span| text.get(span).is_some())
    );
    crate::review::threads::answers::read(&text);
}

/// Checks that reading a transcript neither panics nor moves past the end of the input.
pub fn transcripts(bytes: &[u8]) {
    let mut transcript = Transcript::of_bytes(bytes);
    while let Ok(Some(mut events)) = transcript.next_batch() {
        Event::fold_tasks(&mut events);
        events
            .into_iter()
            .for_each(|event| drop(PreparedEvent::new(event, &Rules::default())));
    }
    assert!(transcript.offset() <= bytes.len() as u64);
}

/// Checks that a diff's paths put no HTML into a heading, and that an anchor finds its own lines.
pub fn diffs(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    for file in crate::review::diff::parse(&text).unwrap_or_default() {
        assert!(!crate::review::changes::markdown::heading(&file.path).contains(['<', '>']));
    }
    assert!(crate::anchor::finds_its_own_lines(&text));
}

/// Checks that the import readers do not panic, and report only line numbers that exist.
pub fn import(bytes: &[u8]) {
    let options = Import::new();
    let lines = bytes.iter().filter(|byte| b"\r\n".contains(byte)).count() as u64;
    let mapping = Mapping::new(&options).expect("the default mapping is valid");
    for is_markdown in [false, true] {
        drop(read_rows(
            bytes,
            &options,
            &mapping,
            Hints {
                is_markdown,
                ..Hints::default()
            },
            &mut |line, row, format| {
                assert!((1..=lines + 1).contains(&line), "line {line} of {lines}");
                let Ok(row) = row else { return Ok(()) };
                drop(
                    (format == ImportFormat::Csv)
                        .then(|| crate::transfer::sheet::fragment_fields(row.clone(), None)),
                );
                crate::transfer::sources::read(row, &mut |_, _| Ok(()))
                    .map(|row| drop(row.map(|row| mapping.apply(row, format))))
            },
        ));
    }
}

/// Checks that every section of a document has text, and lines that exist.
pub fn documents(bytes: &[u8]) {
    let lines = 1 + bytes.iter().filter(|byte| b"\r\n".contains(byte)).count() as u32;
    for markup in [Markup::Markdown, Markup::Rules, Markup::Restructured] {
        let Ok(mut document) = Document::read(bytes, markup) else {
            continue;
        };
        drop(document.listed("globs"));
        drop(decision_record(&mut document));
        for section in document.sections {
            let (first, last) = section.lines;
            assert!(!section.body.is_empty() && 1 <= first && first <= last && last <= lines);
        }
    }
}

/// Checks that a filtered log of a linter can be filtered again, and has lost only what was counted.
pub fn logs(bytes: &[u8]) {
    static STORE: LazyLock<(tempfile::TempDir, MemoryStore)> = LazyLock::new(|| {
        let folder = tempfile::tempdir().expect("a scratch folder");
        std::fs::write(folder.path().join("a.py"), "import os\nprint('值')\n")
            .expect("a scratch file");
        let builder = MemoryStore::builder()
            .path(folder.path().join("store.db"))
            .model("none");
        let store = builder
            .project("fuzz")
            .open()
            .and_then(|store| store.with_root(folder.path()))
            .expect("a new store");
        let review = Review::new("unused import", Verdict::Dismissed)
            .path("a.py")
            .rule("F401");
        store.record_review(review).expect("a valid verdict");
        (folder, store)
    });
    let store = &STORE.1;
    for drops in [false, true] {
        let Ok(once) = store.filter_sarif_with(&String::from_utf8_lossy(bytes), drops) else {
            continue;
        };
        // A log of lines that has lost them all is empty.
        if !once.sarif.trim().is_empty() {
            let twice = store
                .filter_sarif(&once.sarif)
                .expect("the result is a log");
            assert!(
                twice.results + once.suppressed >= once.results && twice.results <= once.results
            );
        }
    }
}

/// Checks that rows are read from any pages of a damaged store without a panic.
pub fn pages(bytes: &[u8]) {
    // Reading starts at the second page, and takes only whole ones.
    let mut file = [&[0; PAGE_BYTES], bytes].concat();
    file.resize(file.len().next_multiple_of(PAGE_BYTES), 0);
    for_each_raw_row(std::io::Cursor::new(file), |_, _| Ok(())).expect("nothing fails");
}

/// Checks that git remotes, globs, filters and a server's URL are read without a panic, and that a
/// URL as it is shown is one.
pub fn names(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    if let Some(remote) = crate::project::RemoteUrl::parse(&text) {
        drop((remote.name(), remote.first_release_name()));
    }
    drop(crate::project::corrected_name(&text));
    drop(crate::anchor::PathPattern::new(&text));
    drop(crate::FileRef::from(&*text));
    if let Ok(fields) = serde_json::from_str(&text)
        && let Ok(filter) = crate::model::MetadataFilter::parse(&fields)
    {
        filter.matches(&fields.into());
    }
    let location = std::path::Path::new(&*text);
    assert_eq!(
        is_server_url(&without_password(location)),
        is_server_url(location)
    );
}

#[test]
fn each_kept_input_and_seeded_changes_of_it_pass() {
    type Target = fn(&[u8]);
    let targets: [(&str, Target); 9] = [
        ("masking", masking),
        ("analyzer", analyzer),
        ("transcripts", transcripts),
        ("diffs", diffs),
        ("import", import),
        ("documents", documents),
        ("logs", logs),
        ("pages", pages),
        ("names", names),
    ];
    let mut rng = fastrand::Rng::with_seed(1);
    for (name, target) in targets {
        let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("../fuzz/inputs")
            .join(name);
        let mut files: Vec<_> = folder
            .read_dir()
            .unwrap()
            .map(|entry| entry.unwrap().path())
            .collect();
        files.sort();
        assert!(!files.is_empty());
        for file in files {
            println!("{}", file.display());
            let kept = std::fs::read(file).unwrap();
            target(&kept);
            for _ in 0..300 {
                let mut changed = kept.clone();
                let from = rng.usize(..kept.len());
                let to = rng.usize(..kept.len());
                changed.splice(
                    to..(to + rng.usize(..8)).min(kept.len()),
                    kept[from..].iter().copied().take(rng.usize(..16)),
                );
                target(&changed);
            }
        }
    }
}
