//! `init --backfill`, and `sessions recall` on what it took in.

use serde_json::json;

use crate::Shell;

/// A shell whose Claude Code has had a conversation in each of two projects.
fn with_history() -> Shell {
    let shell = Shell::new();
    for (project, answer) in [
        ("shop", "The quokka compressor packs it."),
        ("blog", "The numbat plugin packs it."),
    ] {
        let lines = [("user", "What packs the nightly export?"), ("assistant", answer)].map(|(role, text)| {
            let cwd = format!("/gone/{project}");
            format!("{}\n", json!({"type": role, "sessionId": project, "cwd": cwd, "message": {"content": text}}))
        });
        shell.write(
            &format!(".claude/projects/{project}/{project}.jsonl"),
            &lines.concat(),
        );
    }
    shell.stand_in_claude("exit 0");
    shell
}

impl Shell {
    /// Runs `init` with no project named.
    fn init(&self, arguments: &str) -> serde_json::Value {
        let mut command = self.command(&format!("init claude-code --json {arguments}"));
        serde_json::from_slice(
            &command
                .env_remove("MEMCORE_PROJECT")
                .output()
                .unwrap()
                .stdout,
        )
        .unwrap()
    }
}

#[test]
fn each_transcript_goes_to_its_own_project_once_and_no_llm_is_asked() {
    let shell = with_history();
    shell.write(
        "home/config.toml",
        "[llm]\nprovider = 'openai'\nmodel = 'm'\nurl = 'http://127.0.0.1:1'\n",
    );
    assert!(shell.init("")["backfill"].is_null());
    assert!(shell.init("--backfill --dry-run")["backfill"].is_null());
    let report = shell.init("--backfill")["backfill"].take();
    assert_eq!(
        (&report["turns"], &report["pending"], &report["warnings"]),
        (&json!(4), &json!(0), &json!([]))
    );
    assert_eq!(shell.init("--backfill")["backfill"]["duplicate"], 4);

    let hits = shell.json("sessions recall quokka compressor --all-projects")["hits"].take();
    assert_eq!(
        (&hits[0]["session"], &hits[0]["role"]),
        (&json!("shop"), &json!("assistant"))
    );
    let project = hits[0]["project"].as_str().unwrap();
    let shown = shell.text(&format!(
        "sessions recall nightly export --project '{project}'"
    ));
    assert!(
        shown.contains("quokka") && !shown.contains("numbat"),
        "{shown}"
    );
}

#[test]
fn a_named_project_takes_in_no_other_projects_transcripts() {
    let shell = with_history();
    assert_eq!(
        shell.init("--backfill --project test")["backfill"]["turns"],
        0
    );
}
