use std::process::Stdio;

use clap::CommandFactory;

use crate::{Shell, stderr};

/// The words that call each command and subcommand.
pub fn all_commands() -> Vec<String> {
    fn with_subcommands(words: String, command: &clap::Command) -> Vec<String> {
        let below = command
            .get_subcommands()
            .flat_map(|sub| with_subcommands(format!("{words}{} ", sub.get_name()), sub));
        [words.clone()].into_iter().chain(below).collect()
    }
    with_subcommands(String::new(), &memcore_cli::Cli::command())
}

#[test]
fn every_command_has_an_example_that_parses() {
    let shell = Shell::new();
    let all = all_commands();
    assert!(all.len() > 26);
    for words in all {
        let help = shell.text(&format!("{words} --help"));
        let examples = help
            .split_once("Example:")
            .unwrap_or_else(|| panic!("{words}has no example"))
            .1;
        assert!(examples.contains(&format!("memcore {}", words.trim_end())));
        for example in examples.lines().filter_map(|line| {
            line.find("memcore ")
                .map(|at| line[at..].split(" > ").next().unwrap())
        }) {
            let parsed =
                memcore_cli::Cli::command().try_get_matches_from(shlex::split(example).unwrap());
            assert!(parsed.is_ok(), "{example}");
        }
    }
    assert!(shell.text("completions zsh").contains("--on-conflict"));
}

#[test]
fn stored_control_characters_never_reach_the_terminal() {
    let shell = Shell::new();
    let evil = "alert \u{1b}]0;title\u{7} \u{9b}2J \r";
    let id = shell.add(&format!(
        "'{evil}' --tag '{evil}x' --key '{evil}' --metadata 'a={evil}'"
    ));
    for line in [
        "list",
        "search alert --explain",
        "load",
        "export",
        "list --json",
        &format!("get {id}"),
        &format!("history {id}"),
    ] {
        let text = shell.text(line);
        assert!(
            text.contains("alert") && !text.contains(|c: char| c.is_control() && c != '\n'),
            "{line}: {text:?}"
        );
    }
}

#[test]
fn bad_input_gets_a_code_and_stores_nothing() {
    let shell = Shell::new();
    for line in [
        "add ''",
        "add x --type nope",
        "add x --weight NaN",
        "add x --vector 1,2",
        "add x --metadata {",
        "add x --nope",
        "list --since soon",
        "search x --limit 0",
    ] {
        assert_eq!(shell.refusal(line), "invalid_input", "{line}");
    }
    for (input, cause) in [(&b"caf\xe9"[..], "UTF-8"), (&[b'x'; 300_000], "256 KiB")] {
        let message = stderr(&shell.pipe(input, "add -"));
        assert!(
            message.starts_with("error[invalid_input]") && message.contains(cause),
            "{message}"
        );
    }
    #[cfg(unix)]
    {
        let argument = <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(b"caf\xe9");
        assert!(
            stderr(&shell.command("add").arg(argument).output().unwrap())
                .starts_with("error[invalid_input]: invalid UTF-8")
        );
    }
    assert!(shell.contents("").is_empty());
    std::fs::write(shell.home.path().join("notes.txt"), "not a store").unwrap();
    assert_eq!(
        [
            shell.refusal("add x --db notes.txt"),
            shell.refusal("import missing.csv")
        ],
        ["corrupt", "not_found"]
    );
}

#[test]
fn looking_at_a_missing_store_warns_and_creates_nothing() {
    let shell = Shell::new();
    let output = shell.run("list --db typo.db --json");
    assert!(output.stdout == b"[]\n" && stderr(&output).contains("no store at typo.db"));
    assert!(!shell.home.path().join("typo.db").exists());
}

#[test]
fn a_closed_pipe_ends_a_command_quietly() {
    let shell = Shell::new();
    let rows: String = (0..3000).map(|number| format!("note {number}\n")).collect();
    shell.pipe(format!("content\n{rows}").as_bytes(), "import -");
    assert_eq!(shell.contents("").len(), 3000);
    for line in ["list", "list --json", "export"] {
        let mut child = shell
            .command(line)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        drop(child.stdout.take());
        let output = child.wait_with_output().unwrap();
        assert_eq!(
            (output.status.code(), stderr(&output)),
            (Some(0), String::new()),
            "{line}"
        );
    }
}
