//! Fuzz targets: the invariants that each parser must keep on any input.
//!
//! `cargo fuzz` calls them, and so does a test over the inputs in `fuzz/inputs`.

use crate::capture::transcript::Transcript;
use crate::capture::{Event, PreparedEvent};
use crate::privacy::Rules;
use crate::text::analyzer::Terms;
use crate::transfer::{Hints, Import, ImportFormat, Mapping, read_rows};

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

/// Checks that terms come out sorted and unique, and that query and date parsing do not panic.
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

#[test]
fn each_kept_input_and_seeded_changes_of_it_pass() {
    type Target = fn(&[u8]);
    let targets: [(&str, Target); 5] = [
        ("masking", masking),
        ("analyzer", analyzer),
        ("transcripts", transcripts),
        ("diffs", diffs),
        ("import", import),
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
