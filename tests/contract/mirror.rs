//! Memories that follow a folder of documents.

use std::path::PathBuf;

use memcore::{Filter, Fragment, Import, MemoryStore, Mirror, NewFragment, Status, Sweep};

use crate::support::*;

const GUIDE: &str = "# Guide\n\nRead this first.\n\n## Deploys\n\nDeploy on Fridays, after the tests pass.\n\n```sh\n# not a heading\nmake deploy\n```\n\n## Backups\n\nBackups run nightly at two.\n";

struct Docs {
    scratch: Scratch,
    store: MemoryStore,
    folder: PathBuf,
}

impl Docs {
    fn of(files: &[(&str, &str)]) -> Self {
        let scratch = Scratch::new("none");
        let folder = repository(&scratch, "shop");
        let store = scratch
            .builder()
            .model("none")
            .directory(&folder)
            .open()
            .unwrap();
        files
            .iter()
            .for_each(|(name, text)| write(&folder, name, text));
        Self {
            scratch,
            store,
            folder,
        }
    }

    /// How many sections were created, updated, removed and unchanged.
    fn mirror(&self) -> [u64; 4] {
        let report = self.store.mirror(&self.folder, &Mirror::new()).unwrap();
        [
            report.created,
            report.updated,
            report.removed,
            report.unchanged,
        ]
    }

    fn active(&self) -> Vec<String> {
        let mut texts = listed(&self.store, Filter::new().status([Status::Active]));
        texts.sort();
        texts
    }

    fn with(&self, words: &str) -> Fragment {
        everything(&self.store)
            .into_iter()
            .find(|fragment| fragment.content.contains(words))
            .unwrap()
    }
}

#[test]
fn sections_follow_edits_removals_and_renames() {
    let docs = Docs::of(&[("docs/guide.md", GUIDE)]);
    let own = add(&docs.store, NewFragment::new("Backups run nightly at two."));
    assert_eq!([docs.mirror(), docs.mirror()], [[3, 0, 0, 0], [0, 0, 0, 3]]);
    let deploys = docs.with("Fridays");
    assert_eq!(
        deploys.content,
        "Guide > Deploys\nDeploy on Fridays, after the tests pass.\n\n```sh\n# not a heading\nmake deploy\n```"
    );
    assert_eq!(deploys.files[0].to_string(), "docs/guide.md:7-12");

    let edited = GUIDE.replace("Deploy on", "Never deploy on").replace(
        "Read this first.",
        "Read this first.\n\n## Setup\n\nRun make.",
    );
    write(&docs.folder, "docs/guide.md", &edited);
    assert_eq!(docs.mirror(), [1, 1, 0, 2]);
    let backups = docs.with("Guide > Backups");
    assert_eq!(
        (backups.revision, backups.files[0].start_line),
        (1, Some(20))
    );

    std::fs::remove_file(docs.folder.join("docs/guide.md")).unwrap();
    write(
        &docs.folder,
        "manual/ops.md",
        edited
            .split("## Backups")
            .next()
            .unwrap()
            .replace("## Deploys", "## Releases"),
    );
    assert_eq!(docs.mirror(), [0, 3, 1, 0]);
    let moved = docs.with("Fridays");
    assert_eq!(
        (&moved.id, moved.revision, moved.files[0].path.as_str()),
        (&deploys.id, 3, "manual/ops.md")
    );
    assert_eq!(
        found(&docs.store, "backups nightly"),
        [docs.store.get(&own).unwrap().content]
    );

    write(
        &docs.folder,
        "docs/guide.md",
        "# Guide\n## Backups\nBackups run nightly at two.",
    );
    assert_eq!(
        (docs.mirror(), docs.store.get(&backups.id).unwrap().status),
        ([0, 1, 0, 3], Status::Active)
    );
}

#[test]
fn a_file_reads_the_same_however_it_is_saved() {
    let expected = {
        let docs = Docs::of(&[("a.md", GUIDE)]);
        docs.mirror();
        docs.active()
    };
    let utf16: Vec<u8> = format!("\u{feff}{GUIDE}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let setext = GUIDE
        .replace("# Guide", "Guide\n=====")
        .replace("## Backups", "## **Backups** {#backups}");
    for (name, bytes) in [
        (
            "A.MD",
            format!("\u{feff}{}", GUIDE.replace('\n', "\r\n")).into_bytes(),
        ),
        ("a.md", utf16),
        ("a.markdown", setext.into_bytes()),
    ] {
        let docs = Docs::of(&[]);
        write(&docs.folder, name, bytes);
        docs.mirror();
        assert_eq!(docs.active(), expected, "{name}");
    }
}

#[test]
fn restructured_and_plain_text_have_sections_too() {
    let rst = ".. _guide:\n\n=====\nGuide\n=====\n\nInstall\n-------\nRun this::\n\n    pip install x\n\n.. toctree::\n\n   api\n\n배포\n----\n\n금요일에는 배포하지 않는다.\n";
    let docs = Docs::of(&[
        ("a.rst", rst),
        ("b.txt", "备份每晚运行。\n\nKept for a month.\n"),
    ]);
    docs.mirror();
    assert_eq!(
        docs.active(),
        [
            "Guide > Install\nRun this::\n\n    pip install x",
            "Guide > 배포\n금요일에는 배포하지 않는다.",
            "备份每晚运行。\n\nKept for a month."
        ]
    );
}

#[test]
fn what_is_skipped_is_named_and_keeps_its_memories() {
    let docs = Docs::of(&[
        ("a.md", GUIDE),
        ("b.md", "Kept words"),
        (".gitignore", "build/\n"),
        ("build/c.md", "Ignored"),
        ("logo.png", "x"),
    ]);
    docs.mirror();
    write(&docs.folder, "b.md", b"caf\xe9");
    let report = docs.store.mirror(&docs.folder, &Mirror::new()).unwrap();
    let named: Vec<_> = report
        .warnings
        .iter()
        .map(|warning| warning.message.split(':').next().unwrap())
        .collect();
    assert_eq!(
        (report.skipped, report.removed, named, docs.active().len()),
        (2, 0, vec!["b.md", "logo.png"], 4)
    );
}

#[test]
fn a_missing_or_emptied_folder_removes_nothing() {
    let docs = Docs::of(&[("docs/a.md", GUIDE)]);
    let folder = docs.folder.join("docs");
    let mirror = |options: Mirror| docs.store.mirror(&folder, &options);
    assert_eq!(
        (
            mirror(Mirror::new().dry_run(true)).unwrap().created,
            docs.active().len()
        ),
        (3, 0)
    );
    mirror(Mirror::new()).unwrap();
    std::fs::remove_file(folder.join("a.md")).unwrap();
    assert_eq!(code(mirror(Mirror::new())), "invalid_input");
    std::fs::remove_dir(&folder).unwrap();
    assert_eq!(
        (code(mirror(Mirror::new())), docs.active().len()),
        ("not_found", 3)
    );
}

#[test]
fn secrets_and_private_spans_stay_out_and_cause_no_rewrites() {
    let text =
        "# A\npassword = Zk8vQ2mx7Zk8v\n<private>\n# B\nquokka\n</private>\n# C\nLast words\n";
    let docs = Docs::of(&[("a.md", text)]);
    assert_eq!([docs.mirror(), docs.mirror()], [[2, 0, 0, 0], [0, 0, 0, 2]]);
    assert!(
        !exported(&docs.store, Default::default()).contains("Zk8v") && docs.active().len() == 2
    );
    assert_eq!(docs.with("Last words").files[0].start_line, Some(8));
}

#[test]
fn a_section_fades_only_once_its_file_has_lost_it() {
    let docs = Docs::of(&[("a.md", GUIDE), ("b.md", "Soon removed")]);
    docs.mirror();
    docs.store.set_config("forget.capacity", 1, false).unwrap();
    std::fs::remove_file(docs.folder.join("b.md")).unwrap();
    docs.mirror();
    docs.scratch.clock.advance_days(5000.0);
    let archived = docs.store.sweep(Sweep::new()).unwrap().archived;
    assert_eq!(
        (
            archived.len(),
            archived[0].fragment.content.as_str(),
            docs.active().len()
        ),
        (1, "Soon removed", 3)
    );
}

const RECORDS: [(&str, &str); 7] = [
    (
        "adr/0001-mongo.md",
        "# 1. Orders\n## Status\nSuperseded by ADR-0002\n## Decision\nWe store orders in MongoDB.",
    ),
    (
        "adr/0002-pg.md",
        "# 2. Orders again\n\nDate: 2026-01-01\n\n## Status\nAccepted\n\nSupersedes [ADR-0001](0001-mongo.md)\n## Context\nJoins are needed.\n## Decision\nWe store orders in PostgreSQL.",
    ),
    (
        "adr/0003-cache.md",
        "---\nstatus: Rejected\n---\n# Cache\n## Decision Outcome\nWe cache in Memcached.",
    ),
    (
        "adr/0004-queue.md",
        "# Options for the queue\n* Status: accepted\n## Considered Options\n- Use Kafka\n- Use SQS\n## Decision Outcome\nChosen option: SQS\n### Consequences\nLess to run.\n## Pros and Cons of the Options\n### Use Kafka\nGood, because it replays.",
    ),
    (
        "adr/0005-zh.md",
        "# 日志\n## 状态\n已废弃\n## 决策\n日志存入 Splunk。",
    ),
    (
        "adr/0006-ko.md",
        "# 인증\n## 상태\n제안됨\n## 결정\n인증은 Keycloak을 쓴다.",
    ),
    (
        "adr/0007-ci.md",
        "# CI\n## Status\nAccepted\n## Decision\nBuilds run on Jenkins.",
    ),
];

fn decisions(store: &MemoryStore) -> Vec<String> {
    let all = listed(
        store,
        Filter::new().types(["decision"]).status([Status::Active]),
    );
    let mut bodies: Vec<_> = all
        .iter()
        .map(|text| text.lines().last().unwrap().to_owned())
        .collect();
    bodies.sort();
    bodies
}

#[test]
fn only_the_decisions_in_force_are_current() {
    let (mirrored, imported) = (Docs::of(&RECORDS), Docs::of(&RECORDS));
    mirrored.mirror();
    imported
        .store
        .import_file(imported.folder.join("adr"), &Import::new())
        .unwrap();
    let piped = Docs::of(&[]);
    for (_, text) in RECORDS {
        piped.store.import(text.as_bytes(), &Import::new()).unwrap();
    }
    for docs in [&mirrored, &imported, &piped] {
        assert_eq!(
            decisions(&docs.store),
            [
                "Builds run on Jenkins.",
                "Chosen option: SQS",
                "We store orders in PostgreSQL."
            ]
        );
        assert_eq!(found(&docs.store, "MongoDB Memcached Splunk"), NONE);
        let options = found(&docs.store, "Kafka");
        assert!(
            options.len() == 2
                && options
                    .iter()
                    .all(|text| text
                        .contains("only considered. What was decided: Chosen option: SQS"))
        );
        assert_eq!(docs.with("Keycloak").status, Status::Candidate);
    }
    write(
        &mirrored.folder,
        "adr/0008-ci.md",
        "# CI again\n## Status\nAccepted. Supersedes ADR 7.\n## Decision\nBuilds run on Buildkite.",
    );
    assert_eq!(mirrored.mirror()[..3], [1, 1, 0]);
    assert_eq!(decisions(&mirrored.store)[0], "Builds run on Buildkite.");
    assert_eq!(mirrored.mirror()[..3], [0, 0, 0]);
}

#[test]
fn an_agents_rule_comes_up_for_the_code_that_it_covers() {
    let docs = Docs::of(&[
        (
            "AGENTS.md",
            "- Every refund needs an idempotency token\n- Answer in English",
        ),
        (
            "services/api/CLAUDE.md",
            "Never:\n- log a refund token\n- skip the audit",
        ),
        (
            ".cursor/rules/web.mdc",
            "---\ndescription: Web\nglobs: web/**/*.{ts,tsx}, *.css\nalwaysApply: false\n---\nUse named exports",
        ),
    ]);
    assert_eq!(docs.mirror(), [4, 0, 0, 0]);
    let rules = |path: &str| {
        let mut rules = brought_up(
            &docs.store,
            &new_file(path, "log(refund(idempotency, token))"),
        );
        rules.sort();
        rules
    };
    let everywhere = "- Every refund needs an idempotency token";
    assert_eq!(
        rules("services/api/pay.py"),
        [everywhere, "Never:\n- log a refund token\n- skip the audit"]
    );
    assert_eq!(rules("web/app/pay.tsx"), [everywhere, "Use named exports"]);
    assert_eq!(rules("jobs/pay.py"), [everywhere]);
}

#[test]
fn importing_an_edited_file_replaces_the_edited_note_and_says_what_stays() {
    let docs = Docs::of(&[
        ("n/n.md", "- Deploy on Fridays\n- Lunch is at noon"),
        ("n/b.rst", "Words"),
        ("n/c.txt", "Words"),
    ]);
    let import = || {
        docs.store
            .import_file(docs.folder.join("n"), &Import::new())
            .unwrap()
    };
    assert_eq!(import().skipped, 2);
    write(&docs.folder, "n/n.md", "- Never deploy on Fridays");
    let codes: Vec<_> = import()
        .warnings
        .into_iter()
        .map(|note| note.code)
        .collect();
    assert_eq!(codes, ["file_skipped", "file_skipped", "notes_kept"]);
    assert_eq!(
        docs.active(),
        ["Lunch is at noon", "Never deploy on Fridays"]
    );
}

#[test]
fn importing_again_follows_an_edit_that_was_undone_and_a_task_that_was_ticked() {
    let docs = Docs::of(&[]);
    for (text, active) in [
        (
            "- Deploy on Fridays\n- [ ] Add limits",
            &["Add limits", "Deploy on Fridays"][..],
        ),
        (
            "- Never deploy on Fridays\n- [x] Add limits",
            &["Never deploy on Fridays"],
        ),
        (
            "- Deploy on Fridays\n- [x] Add limits",
            &["Deploy on Fridays"],
        ),
    ] {
        write(&docs.folder, "n.md", text);
        let report = docs
            .store
            .import_file(docs.folder.join("n.md"), &Import::new())
            .unwrap();
        assert_eq!(
            (docs.active(), report.warnings.len()),
            (active.iter().map(|text| text.to_string()).collect(), 0)
        );
    }
}

#[test]
fn a_status_is_read_as_its_writer_meant_it() {
    let docs = Docs::of(&[
        (
            "1.md",
            "# A\n## Status\nNot accepted\n## Decision\nWe use Ada.",
        ),
        (
            "2.md",
            "# B\n**Status:** Rejected\n\n**Decision:** We use Basic.",
        ),
        (
            "3.md",
            "# C\n## Status\nRejected\n## Proposal\nWe use Cobol.",
        ),
        (
            "4.md",
            "# D\n## Status\nAccepted. The Zipkin proposal was rejected.\n## Decision\nWe use Dart.",
        ),
        ("5.md", "# E\n## Status\nAccepted\n## Decision\nWe use Elm."),
        (
            "6.md",
            "# F\n## Status\nAccepted\n\nSupercedes [5. E](5.md)\n## Decision\nWe use Forth.",
        ),
        (
            "log.md",
            "# Log\n## G\n### Status\nSuperseded by H\n### Decision\nWe use Groovy.\n## H\n### Status\nAccepted\n### Decision\nWe use Haskell.",
        ),
        (
            "jobs.md",
            "(jobs)=\n# Jobs\n## Status\nA job is pending, running or done.\n## Outcome\nThe exit code.",
        ),
    ]);
    docs.mirror();
    let mut current: Vec<_> = docs
        .active()
        .iter()
        .map(|text| text.lines().last().unwrap().to_owned())
        .collect();
    current.sort();
    assert_eq!(
        current,
        [
            "A job is pending, running or done.",
            "The exit code.",
            "We use Dart.",
            "We use Forth.",
            "We use Haskell."
        ]
    );
    assert_eq!(decisions(&docs.store).len(), 3);
}

#[test]
fn an_ignore_file_in_utf16_is_refused_and_equal_sections_each_get_a_key() {
    let docs = Docs::of(&[("a.md", &"# Step\nSame words\n".repeat(300))]);
    assert_eq!(
        [docs.mirror(), docs.mirror()],
        [[300, 0, 0, 0], [0, 0, 0, 300]]
    );
    write(&docs.folder, ".gitignore", b"\xff\xfea\0.\0m\0d\0");
    assert_eq!(
        code(docs.store.mirror(&docs.folder, &Mirror::new())),
        "invalid_input"
    );
}

#[test]
fn an_old_tick_closes_nothing_and_an_open_copy_of_a_task_wins() {
    let docs = Docs::of(&[(
        "n.md",
        "-\u{a0}[x] Renew the domain\n- [x] Rotate the key\n- [ ] Rotate the key",
    )]);
    let import = || {
        docs.store
            .import_file(docs.folder.join("n.md"), &Import::new())
            .unwrap()
    };
    import();
    assert_eq!(docs.active(), ["Rotate the key"]);
    docs.store.restore(&docs.with("Renew").id).unwrap();
    import();
    assert_eq!(docs.active(), ["Renew the domain", "Rotate the key"]);
}
