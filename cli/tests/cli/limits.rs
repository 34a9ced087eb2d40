//! Input past each limit is refused by a process that may use only 600 MB.

use std::io::Write;

use std::process::Stdio;

use crate::hindrances::limit;
use crate::{Shell, stderr};

fn refusal<'a>(shell: &Shell, line: &str, mut input: impl Iterator<Item = &'a str>) -> String {
    let mut command = shell.command(line);
    limit(&mut command, libc::RLIMIT_DATA, 600 << 20);
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut pipe = child.stdin.take().unwrap();
    input.find(|text| pipe.write_all(text.as_bytes()).is_err());
    drop(pipe);
    let output = child.wait_with_output().unwrap();
    assert_eq!(
        output.status.code(),
        Some(i32::from(line != "hook")),
        "{line}: {}",
        stderr(&output)
    );
    stderr(&output)
}

#[test]
fn input_that_never_ends() {
    let shell = Shell::new();
    shell.add("first");
    for (line, start, unit, limit) in [
        ("add -", "", "word ", "256 KiB"),
        ("scrub -", "", "word ", "64 KiB"),
        ("import -", "content\n\"", "word ", "64 MiB"),
        ("import -", "content\n", ",", "million"),
        ("import -", "[{\"content\": ", "[", "64 MiB"),
        ("import - --format markdown", "", "- a\n", "16 MiB"),
        ("review", "", "+a\n", "64 MiB"),
        ("review check", "[", "1,", "64 MiB"),
        ("review filter", "[", "1,", "256 MiB"),
    ] {
        let chunk = unit.repeat(1 << 16);
        let message = refusal(
            &shell,
            line,
            std::iter::once(start).chain(std::iter::repeat(&*chunk)),
        );
        assert!(message.contains(limit), "{line}, {unit}: {message}");
    }
    assert_eq!(shell.contents(""), ["first"]);
}

#[test]
fn a_line_within_its_limit_with_a_field_far_past_its_own() {
    let shell = Shell::new();
    let numbers = "1,".repeat(25 << 20);
    let commas = "a,".repeat(25 << 20);
    for field in ["tags", "metadata", "files", "vector"] {
        for line in [
            ["{\"content\": \"a\", \"", field, "\": [", &numbers, "1]}"],
            ["content,", field, "\na,\"", &commas, "\""],
            ["content,", field, "\na,\"[", &numbers, "1]\""],
        ] {
            assert!(
                refusal(&shell, "import -", line.into_iter()).contains("limit"),
                "{field}"
            );
        }
    }
    assert!(refusal(&shell, "hook", ["{\"a\": [", &numbers, "1]}"].into_iter()).contains("64 MiB"));
}
