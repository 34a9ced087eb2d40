//! Bringing memories in from other tools, with no flag.

use std::path::Path;

use memcore::{Filter, Import, List, MemoryStore, Order, Report};
use serde_json::{Value, json};

use crate::support::*;

/// Previews, imports and reruns, and checks that the source is untouched.
fn import(store: &MemoryStore, folder: &Path, name: &str, options: Import) -> Report {
    let files = || {
        files_in(folder)
            .into_iter()
            .filter(|file| !file.to_string_lossy().ends_with("-shm"))
            .map(|file| (std::fs::read(&file).unwrap(), file))
            .collect::<Vec<_>>()
    };
    let source = files();
    let before = everything(store);
    let preview = store
        .import_file(folder.join(name), &options.clone().dry_run(true))
        .unwrap();
    assert_eq!(everything(store), before);
    let report = store.import_file(folder.join(name), &options).unwrap();
    assert_eq!(
        (&report.errors, preview.turns, &preview.projects),
        (&vec![], report.turns, &report.projects)
    );
    let after = everything(store);
    let rerun = store.import_file(folder.join(name), &options).unwrap();
    assert_eq!(
        (rerun.created, rerun.updated, rerun.turns, rerun.failed),
        (0, 0, 0, 0)
    );
    assert!(everything(store) == after && files() == source);
    report
}

fn rows(store: &MemoryStore, fields: &[&str]) -> Value {
    let all = store
        .list(
            List::new()
                .order(Order::Oldest)
                .filter(Filter::new().all_projects(true).any_status()),
        )
        .unwrap();
    all.map(|fragment| json!(fragment.unwrap()))
        .map(|fragment| {
            fields
                .iter()
                .map(|field| fragment[field].clone())
                .collect::<Value>()
        })
        .collect()
}

fn codes(report: &Report) -> Vec<&str> {
    let mut codes: Vec<_> = report
        .warnings
        .iter()
        .map(|note| note.code.as_str())
        .collect();
    codes.sort_unstable();
    codes
}

const CLAUDE_MEM: &str = r#"
    PRAGMA journal_mode = WAL;
    CREATE TABLE sdk_sessions (id INTEGER PRIMARY KEY, content_session_id, memory_session_id, project);
    CREATE TABLE observations (id INTEGER PRIMARY KEY, memory_session_id, project, type, title, narrative, facts, concepts, files_modified, created_at_epoch);
    CREATE TABLE session_summaries (id INTEGER PRIMARY KEY, memory_session_id, project, request, next_steps, created_at_epoch);
    CREATE TABLE user_prompts (id INTEGER PRIMARY KEY, session_db_id, prompt_text, created_at_epoch);
    INSERT INTO sdk_sessions VALUES (1, 'monday', 'm1', 'shop');
    INSERT INTO observations VALUES
        (1, 'm1', 'shop', 'decision', 'No foreign keys', 'We will shard later', '["The password is hunter2canary"]', '["schema"]', '["db/a.sql", "C:/shop/b.sql", "../c.sql"]', 1750000000000),
        (2, 'm1', 'shop', 'sensitive', 'Salaries', NULL, NULL, NULL, NULL, 1750000001000),
        (3, NULL, 'global', 'bugfix', 'Fixed the header', NULL, NULL, NULL, NULL, 1750000002000);
    INSERT INTO session_summaries VALUES (1, 'm1', 'shop', 'Design the schema', 'Write the migration', 1750000003000);
    INSERT INTO user_prompts VALUES (1, 1, 'Design the schema, please', 1750000004000);
"#;

#[test]
fn claude_mems_database_old_or_in_use_and_its_export_give_the_same() {
    let old = CLAUDE_MEM
        .replace("content_session_id", "claude_session_id")
        .replace("memory_session_id", "sdk_session_id");
    for (schema, is_in_use) in [(CLAUDE_MEM, true), (&old, false)] {
        let (_scratch, store) = fresh("none");
        let folder = tempfile::Builder::new().prefix("a?b #%").tempdir().unwrap();
        let writer = rusqlite::Connection::open(folder.path().join("claude-mem.db")).unwrap();
        writer.execute_batch(schema).unwrap();
        let _writer = is_in_use.then_some(writer);
        let options = Import::new()
            .project("elsewhere")
            .map_project("shop", "git@github.com:acme/shop.git")
            .map_project("typo", "x");
        let report = import(&store, folder.path(), "", options.clone());
        assert_eq!((report.created, report.skipped, report.turns), (3, 1, 1));
        assert_eq!(
            codes(&report),
            [
                "project_unmapped",
                "project_unmet",
                "secret_masked",
                "sensitive"
            ]
        );
        let expected = json!([
            [
                "github.com/acme/shop",
                "decision",
                "No foreign keys\nWe will shard later\n- The password is [REDACTED:password]",
                "monday",
                "2025-06-15T15:06:40Z",
                ["decision", "schema"]
            ],
            [
                "imported/global",
                "code",
                "Fixed the header",
                null,
                "2025-06-15T15:06:42Z",
                ["bugfix"]
            ],
            [
                "github.com/acme/shop",
                "session_summary",
                "Request: Design the schema\nNext steps: Write the migration",
                "monday",
                "2025-06-15T15:06:43Z",
                []
            ],
        ]);
        assert_eq!(
            rows(
                &store,
                &[
                    "project",
                    "type",
                    "content",
                    "session",
                    "created_at",
                    "tags"
                ]
            ),
            expected
        );
        assert_eq!(
            turns(&store.scoped("github.com/acme/shop").unwrap(), "monday"),
            ["Design the schema, please"]
        );

        let observation = json!({
            "id": 1, "memory_session_id": "m1", "project": "shop", "type": "decision", "title": "No foreign keys", "narrative": "We will shard later",
            "facts": ["The password is hunter2canary"], "files_modified": ["C:/shop/b.sql", "../c.sql"], "created_at_epoch": 1_750_000_000_000_u64,
        });
        let export = json!({"exportedAt": "2026-01-01T00:00:00Z", "observations": [observation], "sessions": [], "summaries": [], "prompts": []});
        assert_eq!(
            store
                .import(format!("{export:#}").as_bytes(), &options)
                .unwrap()
                .duplicate,
            1
        );
    }
}

#[test]
fn mem0_in_each_of_its_shapes() {
    let memory = json!({"id": "m1", "memory": "Prefers pnpm", "metadata": null, "created_at": "2025-12-01T09:00:00-08:00", "user_id": "lead", "categories": ["tools"]});
    for (file, expected) in [
        (json!({"results": [memory]}), vec![]),
        (json!([memory]), vec![]),
        (
            json!({"next": "page-2", "results": [memory]}),
            vec!["maybe_partial"],
        ),
    ] {
        let (_scratch, store) = fresh("none");
        let folder = tempfile::tempdir().unwrap();
        write(folder.path(), "all.json", file.to_string());
        assert_eq!(
            codes(&import(&store, folder.path(), "all.json", Import::new())),
            expected
        );
        let fields = ["project", "key", "content", "peer", "created_at", "tags"];
        assert_eq!(
            rows(&store, &fields),
            json!([[
                "test",
                "mem0/m1",
                "Prefers pnpm",
                "lead",
                "2025-12-01T17:00:00Z",
                ["tools"]
            ]])
        );
    }
}

#[test]
fn the_mcp_memory_servers_graph() {
    let (_scratch, store) = fresh("none");
    let folder = tempfile::tempdir().unwrap();
    let entity = |name: &str, observations: Value| json!({"type": "entity", "name": name, "entityType": "project", "observations": observations});
    let relation =
        json!({"type": "relation", "from": "shop", "to": "ledger", "relationType": "depends_on"});
    write(
        folder.path(),
        "memory.json",
        format!(
            "{}\n{}\n{relation}",
            entity("shop", json!(["Uses pnpm", "不加外键"])),
            entity("ledger", json!([]))
        ),
    );
    import(&store, folder.path(), "memory.json", Import::new());
    assert_eq!(
        rows(&store, &["content"]),
        json!([
            ["shop: Uses pnpm"],
            ["shop: 不加外键"],
            ["ledger: project"],
            ["shop depends on ledger"]
        ])
    );
}

#[test]
fn claude_daily_reviews_logs_become_turns_memories_and_commits() {
    let (scratch, store) = fresh("none");
    let folder = tempfile::tempdir().unwrap();
    let line = |kind: &str, message: &str, minute: u32| {
        let at = format!("2025-12-01T09:0{minute}:00.000Z");
        json!({"type": kind, "action": "commit", "hash": "1a2b3c4", "message": message, "session_id": "s1", "cwd": "/gone/shop", "project": (kind != "git").then_some("acme/shop"), "timestamp": at})
    };
    let lines = [
        line("user", "Remember this: no cache layer", 0),
        line("assistant", "Using postgresql://app:hunter2canary@db/x", 1),
        line("git", "Remove cache", 5),
    ];
    write(
        folder.path(),
        "raw/2025-12-01/s1.jsonl",
        lines.map(|line| format!("{line}\n")).concat(),
    );
    write(
        folder.path(),
        "daily/2025-12-01.md",
        "- Written from the logs, so not imported",
    );
    let report = import(&store, folder.path(), "", Import::new());
    assert_eq!(
        (report.turns, codes(&report), &report.projects),
        (2, vec!["project_unmapped"], &vec!["acme/shop".to_owned()])
    );
    let all = rows(&store, &["content", "created_at"]);
    for expected in [
        json!(["no cache layer", "2025-12-01T09:00:00Z"]),
        json!(["Commit 1a2b3c4: Remove cache", "2025-12-01T09:05:00Z"]),
    ] {
        assert!(all.as_array().unwrap().contains(&expected), "{all}");
    }
    assert!(!scratch.holds("hunter2canary") && !scratch.holds("not imported"));
}

#[test]
fn markdown_notes_keep_what_gives_each_its_meaning() {
    let (_scratch, store) = fresh("none");
    let folder = tempfile::tempdir().unwrap();
    let notes = "---\ndate: 2025-01-02T00:00:00Z\n---\n# CLAUDE.md\n\n@docs/more.md\n\nUse pnpm,\nnot npm.\n\n<!-- a remark -->\n\n## Git\n\n### Never\n\n* Force-push\n  - not even with a lease\n\n\
                 <private>\n- hidden\n\n- also hidden\n</private>\n\n## 测试\n\nRun them like this:\n\n```sh\n# all\n- pnpm test\n```\n\nAvoid these:\n\n1. sleeps\n\n\
                 ## 2025-03-04T00:00:00Z\n\n- [ ] Add an index\n- [x] Drop Redis\n";
    write(
        folder.path(),
        "CLAUDE.md",
        format!("\u{feff}{}", notes.replace('\n', "\r\n")),
    );
    write(
        folder.path(),
        "memory/style.md",
        "---\nname: style\ndescription: \"Keep replies short\"\ntype: feedback\ncreated: 2025-05-06T00:00:00Z\n---\n\nNo summaries.\n\n**Why:** the diff says it.\n",
    );
    import(&store, folder.path(), "", Import::new());
    let expected = json!([
        [
            "Use pnpm,\nnot npm.",
            "insight",
            "active",
            "2025-01-02T00:00:00Z"
        ],
        [
            "Git: Never: Force-push\n  - not even with a lease",
            "insight",
            "active",
            "2025-01-02T00:00:00Z"
        ],
        [
            "测试: Run them like this:\n\n```sh\n# all\n- pnpm test\n```",
            "insight",
            "active",
            "2025-01-02T00:00:00Z"
        ],
        [
            "测试: Avoid these: sleeps",
            "insight",
            "active",
            "2025-01-02T00:00:00Z"
        ],
        ["Add an index", "todo", "active", "2025-03-04T00:00:00Z"],
        ["Drop Redis", "todo", "done", "2025-03-04T00:00:00Z"],
        [
            "Keep replies short\nNo summaries.\n\n**Why:** the diff says it.",
            "insight",
            "active",
            "2025-05-06T00:00:00Z"
        ],
    ]);
    assert_eq!(
        rows(&store, &["content", "type", "status", "created_at"]),
        expected
    );
    assert_eq!(
        store
            .import(notes.as_bytes(), &Import::new())
            .unwrap()
            .duplicate,
        6,
        "a stream has no name to go by"
    );
}

#[test]
fn no_heading_of_a_note_is_lost() {
    let (_scratch, store) = fresh("none");
    store
        .import(
            &b"## Never\n### C#\n#### Branches\n- Force-push\n## Use pnpm, and never npm\n## Empty\n"[..],
            &Import::new(),
        )
        .unwrap();
    assert_eq!(
        rows(&store, &["content"]),
        json!([
            ["Never: C#: Branches: Force-push"],
            ["Use pnpm, and never npm"]
        ])
    );
}

#[test]
fn a_bad_file_in_a_folder_is_named_and_the_others_land() {
    let (scratch, store) = fresh_file("none");
    let folder = tempfile::tempdir().unwrap();
    write(folder.path(), "a.csv", "no,such\ncolumn,here\n");
    write(folder.path(), "b.md", "A note");
    let report = store.import_file(folder.path(), &Import::new()).unwrap();
    assert!(
        report.created == 1 && report.errors[0].file.as_ref().unwrap().ends_with("a.csv"),
        "{report:?}"
    );
    store.backup(folder.path().join("copy.db")).unwrap();
    for database in [scratch.path(), folder.path().join("copy.db")] {
        assert_eq!(
            code(store.import_file(database, &Import::new())),
            "invalid_input"
        );
    }
}

#[test]
fn a_memory_servers_lines_need_no_type() {
    let (_scratch, store) = fresh("none");
    let lines = r#"{"name":"shop","entityType":"project","observations":["Uses pnpm"]}
        {"from":"platform-team","to":"shop","relationType":"maintains"}"#;
    let report = store.import(lines.as_bytes(), &Import::new()).unwrap();
    assert_eq!((report.created, report.failed), (2, 0));
}
