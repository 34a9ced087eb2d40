//! `retro` in the user's time zone and language.

use serde_json::json;

use crate::Shell;

#[test]
fn days_follow_the_time_zone_and_a_conversation_is_split_at_midnight() {
    let shell = Shell::new();
    let line = |role: &str, time: &str, text: &str| {
        format!(
            "{}\n",
            json!({"type": role, "uuid": time, "sessionId": "late", "timestamp": format!("2026-06-07T{time}:00Z"), "message": {"role": role, "content": text}})
        )
    };
    let lines = [
        line(
            "user",
            "14:50",
            "Please migrate the orders table to the new schema",
        ),
        line(
            "assistant",
            "14:55",
            "The first half of the rows has been copied.",
        ),
        line(
            "assistant",
            "15:05",
            "The second half of the rows has been copied.",
        ),
    ];
    shell.write("late.jsonl", &lines.concat());
    shell.text("store late.jsonl");
    let in_seoul = |line: &str| {
        String::from_utf8(
            shell
                .command(line)
                .env("TZ", "KST-9")
                .output()
                .unwrap()
                .stdout,
        )
        .unwrap()
    };
    let [sunday, monday] = [
        "retro 2026-06-07 --lang ko",
        "retro weekly 2026-06-08 --lang zh",
    ]
    .map(in_seoul);
    assert!(
        sunday.contains("### 한 일\n\n- 23:50 Please migrate")
            && sunday.contains("first half")
            && !sunday.contains("second half"),
        "{sunday}"
    );
    assert!(
        monday.contains("# 每周回顾 2026-W24")
            && monday.contains("second half")
            && !monday.contains("first half"),
        "{monday}"
    );
    shell.text("config set capture.retention_days 0");
    in_seoul("sweep");
    assert_eq!(shell.refusal("sessions show late"), "not_found");
    let in_london = shell
        .command("retro 2026-06-07")
        .env("TZ", "GMT0")
        .output()
        .unwrap()
        .stdout;
    assert!(
        ["first half", "second half"]
            .iter()
            .all(|words| String::from_utf8_lossy(&in_london).contains(words))
    );
    assert_eq!(
        shell.refusal("retro --out vault --db missing.db"),
        "not_found"
    );
    assert_eq!(
        [
            shell.refusal("retro fortnightly"),
            shell.refusal("retro daily 2026-02-30")
        ],
        ["invalid_input"; 2]
    );
}

#[cfg(unix)]
#[test]
fn commits_are_found_under_an_address_that_the_mailmap_rewrites() {
    let shell = Shell::new();
    shell.write(".mailmap", "Test <new@example.com> <old@example.com>\n");
    for line in [
        "init",
        "config user.name Test",
        "config user.email old@example.com",
        "commit --allow-empty -m Reticulate",
    ] {
        let mut git = std::process::Command::new("git");
        git.args(line.split(' '))
            .current_dir(shell.path(""))
            .env("HOME", shell.path(""));
        assert!(git.output().unwrap().status.success());
    }
    shell.add("first");
    assert!(shell.text("retro").contains("Reticulate"));
}
