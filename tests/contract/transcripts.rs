//! Reading the files of Claude Code and Codex, whole and as they grow.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use memcore::{Filter, Follow, MemoryStore, Moment, Status};
use serde_json::{Value, json};

use crate::support::*;

/// A Claude Code transcript that a test writes a line at a time.
struct Log {
    path: PathBuf,
    lines: u32,
}

impl Log {
    fn new(folder: &Path) -> Self {
        Self {
            path: folder.join("s1.jsonl"),
            lines: 0,
        }
    }

    fn raw(&self, bytes: &[u8]) {
        std::fs::File::options()
            .create(true)
            .append(true)
            .open(&self.path)
            .unwrap()
            .write_all(bytes)
            .unwrap();
    }

    fn line(&mut self, fields: Value) -> String {
        self.lines += 1;
        let mut line = json!({
            "uuid": format!("u{}", self.lines), "parentUuid": format!("u{}", self.lines - 1), "sessionId": "s1",
            "cwd": "/gone/shop", "timestamp": "2026-06-15T09:00:00.000Z",
        });
        line.as_object_mut()
            .unwrap()
            .extend(fields.as_object().unwrap().clone());
        format!("{line}\n")
    }

    fn push(&mut self, fields: Value) {
        let line = self.line(fields);
        self.raw(line.as_bytes());
    }

    fn user(&mut self, text: &str) {
        self.push(user(text));
    }

    fn reply(&mut self, text: &str) {
        self.push(
            json!({"type": "assistant", "message": {"content": [{"type": "text", "text": text}]}}),
        );
    }

    fn tool(&mut self, name: &str, input: Value, is_error: bool, details: Value) {
        let id = format!("toolu_{}", self.lines);
        self.push(json!({"type": "assistant", "message": {"content": [{"type": "tool_use", "id": id, "name": name, "input": input}]}}));
        let result = json!({"type": "tool_result", "tool_use_id": id, "is_error": is_error, "content": "Remember this: output"});
        self.push(
            json!({"type": "user", "message": {"content": [result]}, "toolUseResult": details}),
        );
    }

    fn follow(&self, store: &MemoryStore, moment: Moment) -> memcore::Ingested {
        store.follow(Follow::new(&self.path, "s1", moment)).unwrap()
    }
}

fn user(text: &str) -> Value {
    json!({"type": "user", "message": {"role": "user", "content": text}})
}

fn of_type(store: &MemoryStore, kind: &str) -> Vec<String> {
    listed(store, Filter::new().types([kind]))
}

#[test]
fn only_what_the_person_typed_is_their_turn_and_replays_add_nothing() {
    let (_scratch, store) = fresh("none");
    let folder = tempfile::tempdir().unwrap();
    let mut log = Log::new(folder.path());
    let bait = "Remember this: bait";
    for flag in ["isMeta", "isSidechain", "isCompactSummary"] {
        log.push(json!({"type": "user", flag: true, "message": {"content": bait}}));
    }
    for tag in [
        "local-command-stdout",
        "bash-stdout",
        "task-notification",
        "teammate-message",
        "system-reminder",
    ] {
        log.user(&format!("<{tag}>{bait}</{tag}>"));
    }
    log.user("[Request interrupted by user]");
    log.push(json!({"type": "attachment", "attachment": {"type": "hook_additional_context", "content": [bait]}}));
    log.push(json!({"type": "attachment", "attachment": {"type": "queued_command", "prompt": bait, "origin": {"kind": "task"}}}));
    log.tool(
        "mcp__memcore__memory_search",
        json!({"query": bait}),
        false,
        json!(bait),
    );
    log.push(json!({"type": "from-the-future", "message": {"content": bait}}));
    log.user("<command-name>/plan</command-name><command-args>typed arguments</command-args>");
    log.push(json!({"type": "attachment", "attachment": {"type": "queued_command", "prompt": [{"type": "text", "text": "Remember this: typed meanwhile"}]}}));
    let mut after_first = None;
    for _ in 0..50 {
        store.ingest_files([folder.path()]).unwrap();
        assert_eq!(
            *after_first.get_or_insert(everything(&store)),
            everything(&store)
        );
    }
    assert_eq!(
        turns(&store, "s1"),
        ["typed arguments", "Remember this: typed meanwhile"]
    );
    assert_eq!(statements(&store), ["typed meanwhile"]);
}

#[test]
fn broken_half_written_and_huge_lines_cost_only_themselves() {
    let (_scratch, store) = fresh("none");
    let folder = tempfile::tempdir().unwrap();
    let mut log = Log::new(folder.path());
    log.user("first");
    log.raw(b"{not json\xff\n\r\n[1]\n");
    log.user(&"x".repeat(memcore::limits::LINE_BYTES));
    let with_half_an_emoji = log.line(user("cut @")).replace('@', "\\ud83d");
    log.raw(with_half_an_emoji.as_bytes());
    let last = log.line(user("last"));
    log.raw(&last.as_bytes()[..40]);
    assert!(
        log.follow(&store, Moment::Reply).warnings[0]
            .message
            .contains("3 of its lines")
    );
    assert_eq!(turns(&store, "s1"), ["first", "cut \u{fffd}"]);
    log.raw(&last.as_bytes()[40..]);
    let report = log.follow(&store, Moment::Reply);
    assert_eq!(
        (report.turns, report.duplicate, report.warnings.len()),
        (1, 0, 0),
        "it reads on from its bookmark"
    );

    std::fs::remove_file(&log.path).unwrap();
    log.user("in a new file");
    assert_eq!(log.follow(&store, Moment::Reply).turns, 1);
}

#[test]
fn tool_calls_give_changed_files_habits_and_open_tasks_that_do_not_pile_up() {
    let (_scratch, store) = fresh("none");
    let folder = tempfile::tempdir().unwrap();
    store.set_config("peer.default", "lead", false).unwrap();
    let mut log = Log::new(folder.path());
    let todos = |first: &str| json!({"todos": [{"content": "Write the migration", "status": first}, {"content": "Read the schema", "status": "completed"}]});
    for request in [
        "Add an index to the orders table",
        "Rename the total column",
    ] {
        log.user(request);
        log.tool(
            "Edit",
            json!({"file_path": "/gone/shop/db/orders.sql"}),
            false,
            Value::Null,
        );
        log.tool(
            "Edit",
            json!({"file_path": "/gone/shop/refused.sql"}),
            true,
            Value::Null,
        );
        log.tool(
            "Write",
            json!({"file_path": "/tmp/scratch.py"}),
            false,
            Value::Null,
        );
        log.tool(
            "Bash",
            json!({"command": "ls && pnpm test"}),
            false,
            Value::Null,
        );
        log.tool("TodoWrite", todos("pending"), false, Value::Null);
        log.follow(&store, Moment::Reply);
    }
    log.tool(
        "TaskCreate",
        json!({"subject": "Backfill totals"}),
        false,
        json!({"task": {"id": "7"}}),
    );
    log.follow(&store, Moment::Compaction);
    assert_eq!(
        of_type(&store, "code"),
        ["Changed db/orders.sql\nFor: Rename the total column"]
    );
    assert_eq!(
        of_type(&store, "tool_probability"),
        ["Often run here: `pnpm test`"]
    );
    assert_eq!(
        of_type(&store, "todo"),
        ["Backfill totals", "Write the migration"]
    );
    assert_eq!(everything(&store).len(), 5);
    assert!(
        everything(&store)
            .iter()
            .all(|note| note.peer.is_some() != (note.kind == "tool_probability"))
    );

    log.tool("TodoWrite", todos("completed"), false, Value::Null);
    log.tool(
        "TaskUpdate",
        json!({"taskId": "7", "status": "completed"}),
        false,
        Value::Null,
    );
    log.follow(&store, Moment::End);
    assert_eq!(
        listed(&store, Filter::new().status([Status::Done])).len(),
        2
    );
}

#[test]
fn a_note_on_a_changed_file_is_anchored() {
    let scratch = Scratch::new("none");
    let folder = repository(&scratch, "shop");
    let store = open_in(&scratch, &folder);
    let mut log = Log::new(scratch.folder.path());
    write(&folder, "orders.sql", "CREATE TABLE orders (id)");
    log.user("Make a table for orders");
    log.tool(
        "Write",
        json!({"file_path": folder.join("orders.sql")}),
        false,
        Value::Null,
    );
    let lines = std::fs::read_to_string(&log.path)
        .unwrap()
        .replace("/gone/shop", folder.to_str().unwrap());
    std::fs::write(&log.path, lines).unwrap();
    log.follow(&store, Moment::Reply);
    let staleness = || {
        store
            .stale()
            .unwrap()
            .iter()
            .map(|fragment| fragment.is_stale())
            .collect::<Vec<_>>()
    };
    assert_eq!(staleness(), [false]);
    write(&folder, "orders.sql", "DROP TABLE orders");
    assert_eq!(staleness(), [true]);
}

#[test]
fn a_reply_that_the_transcript_lacks_is_stored_once() {
    let (_scratch, store) = fresh("none");
    let folder = tempfile::tempdir().unwrap();
    let mut log = Log::new(folder.path());
    log.user("go");
    for _ in 0..2 {
        store
            .follow(Follow::new(&log.path, "s1", Moment::Reply).last_reply("Orders now use ULIDs."))
            .unwrap();
        assert_eq!(turns(&store, "s1"), ["go", "Orders now use ULIDs."]);
    }
    log.reply("Orders now use ULIDs.");
    log.follow(&store, Moment::End);
    assert_eq!(turns(&store, "s1"), ["go", "Orders now use ULIDs."]);
}

#[test]
fn the_interval_defers_extraction_and_catching_up_finishes_it() {
    let (_scratch, store) = fresh("none");
    let folder = tempfile::tempdir().unwrap();
    let mut log = Log::new(folder.path());
    store.set_config("capture.interval", 5, false).unwrap();
    log.user("We decided to use Postgres because we need transactions");
    assert_eq!(
        (
            log.follow(&store, Moment::Reply).pending,
            statements(&store).len()
        ),
        (1, 0)
    );
    log.user("Remember this: said just before the crash");
    assert_eq!(store.catch_up(Duration::MAX).unwrap().pending, 0);
    assert_eq!(statements(&store).len(), 2);
}

#[test]
fn what_is_said_while_capture_is_off_or_before_a_wipe_is_never_captured() {
    let (scratch, store) = fresh("none");
    let folder = tempfile::tempdir().unwrap();
    let mut log = Log::new(folder.path());
    log.follow(&store, Moment::Prompt);
    log.user("Remember this: wombat, unread at the wipe");
    store.wipe().unwrap();
    store.exclude_project("test").unwrap();
    log.user("Remember this: wombat, after the agent changed folder");
    log.follow(&store.scoped("sibling").unwrap(), Moment::Reply);
    store.include_project("test").unwrap();
    store.set_config("capture.mode", "off", false).unwrap();
    log.user("Remember this: wombat, in a turn that was interrupted");
    store.unset_config("capture.mode", false).unwrap();
    log.user("hello");
    log.follow(&store.scoped("sibling").unwrap(), Moment::Reply);
    let fork = folder.path().join("fork.jsonl");
    std::fs::copy(&log.path, &fork).unwrap();
    store
        .follow(Follow::new(fork, "s1", Moment::Reply))
        .unwrap();
    assert!(turns(&store, "s1") == ["hello"] && !scratch.holds("wombat"));
}

#[test]
fn a_queued_message_does_not_put_the_reply_back_on_the_record() {
    let (scratch, store) = fresh("none");
    let folder = tempfile::tempdir().unwrap();
    let mut log = Log::new(folder.path());
    log.user("Don't remember this: we are buying Wombat");
    log.push(json!({"type": "attachment", "attachment": {"type": "queued_command", "prompt": "keep it short"}}));
    log.reply("Buying Wombat is wise");
    log.follow(&store, Moment::Reply);
    assert_eq!(turns(&store, "s1"), ["keep it short"]);
    assert!(!scratch.holds("wombat"));
}

#[test]
fn what_was_said_on_an_abandoned_branch_is_only_a_candidate() {
    let (_scratch, store) = fresh("none");
    let folder = tempfile::tempdir().unwrap();
    let mut log = Log::new(folder.path());
    log.reply("Which one?");
    log.user("Remember this: we use tabs");
    log.follow(&store, Moment::Reply);
    log.push(json!({"type": "user", "parentUuid": "u1", "message": {"content": "Remember this: we use spaces"}}));
    log.follow(&store, Moment::Reply);
    assert_eq!(statements(&store), ["we use spaces"]);
    assert_eq!(
        listed(&store, Filter::new().status([Status::Candidate])),
        ["we use tabs"]
    );
}

#[test]
fn codex_rollouts_go_to_the_project_that_they_ran_in_compressed_or_not() {
    let scratch = Scratch::new("none");
    let folder = tempfile::tempdir().unwrap();
    let rollout = |id: &str, git: Value, message: Value| {
        let context = json!({"type": "message", "role": "user", "content": [{"type": "input_text", "text": "Remember this: injected"}]});
        let lines = [
            (
                "session_meta",
                json!({"id": id, "cwd": "/gone/shop", "git": git}),
            ),
            ("response_item", context),
            ("event_msg", message),
        ];
        lines
            .map(|(kind, payload)| {
                format!(
                    "{}\n",
                    json!({"timestamp": "2026-06-01T09:00:00Z", "type": kind, "payload": payload})
                )
            })
            .concat()
    };
    let old = rollout(
        "t1",
        Value::Null,
        json!({"type": "user_message", "message": "Remember this: the old form"}),
    );
    let item = json!({"type": "UserMessage", "content": [{"type": "text", "text": "Remember this: the new form"}]});
    let new = rollout(
        "t2",
        json!({"repository_url": "git@github.com:acme/shop.git"}),
        json!({"type": "item_completed", "item": item}),
    );
    std::fs::write(folder.path().join("rollout-1.jsonl"), old).unwrap();
    let compressed = ruzstd::encoding::compress_to_vec(
        new.as_bytes(),
        ruzstd::encoding::CompressionLevel::Fastest,
    );
    std::fs::write(folder.path().join("rollout-2.jsonl.zst"), compressed).unwrap();
    std::fs::write(
        folder.path().join("notes.jsonl"),
        "{\"content\": \"no transcript\"}\n",
    )
    .unwrap();

    let store = MemoryStore::builder()
        .path(scratch.path())
        .model("none")
        .open()
        .unwrap();
    let report = store.ingest_files([folder.path()]).unwrap();
    assert_eq!((report.files, report.failed), (2, 1));
    assert!(
        report.warnings[0]
            .message
            .contains("notes.jsonl is not a transcript")
    );
    assert_eq!(
        statements(&store.scoped("/gone/shop").unwrap()),
        ["the old form"]
    );
    assert_eq!(
        statements(&store.scoped("github.com/acme/shop").unwrap()),
        ["the new form"]
    );
}
