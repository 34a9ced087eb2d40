//! `memcore hook`, called as Claude Code calls it.

use serde_json::{Value, json};

use crate::{Shell, stderr};

impl Shell {
    /// What the hook printed, which must be JSON or nothing, with the status 0.
    fn hook_with(&self, line: &str, input: &str) -> Value {
        let output = self.pipe(input.as_bytes(), line);
        assert_eq!(output.status.code(), Some(0), "{}", stderr(&output));
        if output.stdout.is_empty() {
            Value::Null
        } else {
            serde_json::from_slice(&output.stdout).unwrap()
        }
    }

    pub fn hook(&self, event: &str, session: &str, mut fields: Value) -> Value {
        let common = json!({"hook_event_name": event, "session_id": session, "cwd": self.home.path(), "transcript_path": self.path(&format!("{session}.jsonl"))});
        fields
            .as_object_mut()
            .unwrap()
            .extend(common.as_object().unwrap().clone());
        self.hook_with("hook", &fields.to_string())
    }

    pub fn start(&self, session: &str) -> Value {
        self.hook("SessionStart", session, json!({"source": "startup"}))
    }

    pub fn type_in(&self, session: &str, text: &str) {
        let name = format!("{session}.jsonl");
        let before = std::fs::read_to_string(self.path(&name)).unwrap_or_default();
        let line = json!({"type": "user", "uuid": before.len().to_string(), "sessionId": session, "message": {"content": text}});
        self.write(&name, &format!("{before}{line}\n"));
    }
}

fn context(output: &Value) -> &str {
    output["hookSpecificOutput"]["additionalContext"]
        .as_str()
        .unwrap_or_default()
}

#[test]
fn what_is_said_on_monday_is_known_on_wednesday() {
    let shell = Shell::new();
    assert_eq!(shell.start("monday"), Value::Null);
    shell.type_in(
        "monday",
        "We decided on no foreign keys because we will shard later",
    );
    assert_eq!(
        shell.hook(
            "Stop",
            "monday",
            json!({"last_assistant_message": "Understood."})
        ),
        Value::Null
    );

    let start = shell.start("wednesday");
    assert!(
        context(&start).contains("no foreign keys")
            && start["hookSpecificOutput"]["hookEventName"] == "SessionStart"
    );
    shell.add("'Invoices are rendered with Typst'");
    let prompt = |text: &str| {
        context(&shell.hook("UserPromptSubmit", "wednesday", json!({"prompt": text}))).to_owned()
    };
    assert_eq!(
        [prompt("foreign keys"), prompt("what is the weather like")],
        ["", ""]
    );
    assert!(prompt("how are invoices rendered?").contains("Typst"));
    let shown = shell.text("sessions show wednesday");
    assert!(shown.contains("no foreign keys") && shown.contains("Typst"));
    assert!(shell.text("sessions search understood").contains("monday"));
}

#[test]
fn the_next_start_catches_up_on_a_session_that_was_killed() {
    let shell = Shell::new();
    shell.start("killed");
    shell.type_in("killed", "Remember this: staging resets nightly");
    assert!(context(&shell.start("next")).contains("staging resets nightly"));
}

#[test]
fn conclusions_are_handed_back_after_compaction() {
    let shell = Shell::new();
    shell.type_in("long", "Remember this: staging resets nightly");
    assert_eq!(
        shell.hook("PreCompact", "long", json!({"trigger": "auto"})),
        Value::Null
    );
    assert_eq!(
        context(&shell.hook("SessionStart", "long", json!({"source": "resume"}))),
        ""
    );
    assert!(
        context(&shell.hook("SessionStart", "long", json!({"source": "compact"})))
            .contains("staging resets nightly")
    );
}

#[test]
fn a_locked_store_loses_nothing_and_the_user_is_told_once() {
    let shell = Shell::new();
    shell.add("'The office closes at six'");
    let lock = rusqlite::Connection::open(shell.path("home/memories.db")).unwrap();
    lock.execute_batch("BEGIN IMMEDIATE").unwrap();
    shell.type_in("blocked", "Remember this: staging resets nightly");
    assert_eq!(shell.hook("Stop", "blocked", json!({})), Value::Null);
    assert!(
        context(&shell.hook(
            "UserPromptSubmit",
            "blocked",
            json!({"prompt": "office closes"})
        ))
        .contains("six")
    );
    drop(lock);
    assert!(
        shell
            .text("doctor")
            .contains("1 conversation yet to be captured")
    );

    let start = shell.start("next");
    assert!(
        context(&start).contains("staging resets nightly")
            && start["systemMessage"].as_str().unwrap().contains("lock")
    );
    assert_eq!(shell.start("later")["systemMessage"], Value::Null);
    assert!(shell.text("doctor --fix").contains("no recent failure"));
}

#[test]
fn no_input_flag_or_store_makes_a_hook_fail() {
    let shell = Shell::new();
    let stop =
        r#"{"hook_event_name": "Stop", "session_id": "s", "transcript_path": "/no/such/file"}"#;
    for line in [
        "hook --stale-flag",
        "--stale-flag hook",
        "hook extra",
        "hook --timeout soon",
        "hook --db",
    ] {
        assert!(
            shell.hook_with(line, stop)["systemMessage"]
                .as_str()
                .unwrap()
                .contains("memcore init"),
            "{line}"
        );
    }
    for input in [
        "",
        "not json",
        "[]",
        "{}",
        r#"{"hook_event_name": "Stop", "session_id": 5}"#,
    ] {
        assert!(
            shell.hook_with("hook", input)["systemMessage"].is_string(),
            "{input}"
        );
    }
    for input in [stop, r#"{"hook_event_name": "Teleport"}"#] {
        assert_eq!(shell.hook_with("hook", input), Value::Null);
    }
    shell.start("told");
    shell.write("home/memories.db", "not a database at all");
    assert!(
        shell.start("s")["systemMessage"]
            .as_str()
            .unwrap()
            .contains("not a memcore store")
    );
    assert_eq!(shell.read("home/memories.db"), "not a database at all");
}

#[test]
fn a_hook_never_downloads_and_says_that_the_model_is_missing() {
    let shell = Shell::new();
    let hub = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    shell.text("config set recall.limit 5 --model multilingual");
    shell.type_in(
        "s",
        "We decided to use Postgres because we need transactions",
    );
    let event = json!({"hook_event_name": "Stop", "session_id": "s", "transcript_path": shell.path("s.jsonl")});
    shell.write("event.json", &event.to_string());
    let mut hook = shell.command("hook");
    hook.env(
        "HF_ENDPOINT",
        format!("http://{}", hub.local_addr().unwrap()),
    )
    .stdin(std::fs::File::open(shell.path("event.json")).unwrap());
    assert!(hook.output().unwrap().status.success());
    hub.set_nonblocking(true).unwrap();
    assert!(hub.accept().is_err());
    let start = shell.start("next");
    assert!(
        context(&start).contains("Postgres")
            && start["systemMessage"]
                .as_str()
                .unwrap()
                .contains("memcore model download")
    );
}

#[test]
fn the_next_prompt_tells_the_user_what_was_remembered_and_how_to_undo_it() {
    let shell = Shell::new();
    shell.type_in("s", "Remember this: staging resets nightly");
    shell.hook("Stop", "s", json!({}));
    let prompt = || shell.hook("UserPromptSubmit", "s", json!({"prompt": "thanks"}));
    let line = prompt()["systemMessage"].as_str().unwrap().to_owned();
    let command =
        line.strip_prefix("memcore remembered \"staging resets nightly\". To undo: `memcore ");
    shell.text(command.unwrap().trim_end_matches('`'));
    assert_eq!(
        shell.contents("--type insight,decision,code"),
        Vec::<String>::new()
    );
    assert_eq!(prompt(), Value::Null);
}

#[test]
fn a_conversation_gets_its_own_projects_memories_after_the_agent_changes_folder() {
    let shell = Shell::new();
    shell.add("'Invoices are rendered with Typst'");
    shell.add("'Invoices are rendered with LaTeX' --project submodule");
    shell.hook("UserPromptSubmit", "s", json!({"prompt": "hello"}));
    let event = json!({"hook_event_name": "UserPromptSubmit", "session_id": "s", "transcript_path": shell.path("s.jsonl"), "prompt": "how are invoices rendered?"});
    let output = shell.hook_with("hook --project submodule", &event.to_string());
    assert!(context(&output).contains("Typst") && !context(&output).contains("LaTeX"));
}
