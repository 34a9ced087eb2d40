//! Registers the MCP server through `claude mcp`.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use super::SERVER_NAME;
use super::launch::on_path;

const TIMEOUT: Duration = Duration::from_secs(30);

pub fn is_installed() -> bool {
    on_path("claude").is_some()
}

/// Removes any existing entry, then adds `entry` if it is given. `folder` is the project's folder,
/// which the scope `local` needs.
pub fn replace_server(
    scope: &str,
    folder: Option<&String>,
    had_entry: bool,
    entry: Option<Vec<String>>,
) -> Result<(), String> {
    if had_entry {
        run(folder, &["remove", "--scope", scope, SERVER_NAME])?;
    }
    let Some(entry) = entry else { return Ok(()) };
    // `--env` takes several values, so the name must come before it.
    let words: Vec<_> = ["add", "--scope", scope, SERVER_NAME]
        .into_iter()
        .chain(entry.iter().map(String::as_str))
        .collect();
    run(folder, &words)
}

fn run(folder: Option<&String>, words: &[&str]) -> Result<(), String> {
    let failed =
        |cause: &dyn std::fmt::Display| format!("`claude mcp {}` failed ({cause})", words[0]);
    let mut command = Command::new(on_path("claude").unwrap_or_default());
    command
        .arg("mcp")
        .args(words)
        .env(memcore::NESTED_VARIABLE, "1")
        .current_dir(folder.map_or(".", String::as_str));
    let mut child = command
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .map_err(|error| failed(&error))?;
    let start = Instant::now();
    while start.elapsed() < TIMEOUT {
        match child.try_wait().map_err(|error| failed(&error))? {
            Some(status) if status.success() => return Ok(()),
            Some(status) => return Err(failed(&status)),
            None => std::thread::sleep(Duration::from_millis(20)),
        }
    }
    let _ = child.kill().and_then(|()| child.wait());
    Err(failed(&"it did not end"))
}
