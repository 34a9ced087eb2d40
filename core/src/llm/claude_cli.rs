//! Runs `claude -p` as the LLM, with the user's own login.

use std::io::{Read, Seek, Write};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

use super::{NESTED_VARIABLE, Question};
use crate::endpoint::LLM;
use crate::privacy::excerpt;
use crate::settings::machine::MachineSettings;
use crate::support::{Error, Result, Watch};

const MAX_OUTPUT: u64 = 8 << 20;

/// A child process that is killed on drop, together with everything that it started.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        #[cfg(unix)]
        // SAFETY: `killpg` only sends a signal, to the process group created for this child.
        unsafe {
            libc::killpg(self.0.id() as libc::pid_t, libc::SIGKILL);
        }
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

pub fn ask(
    settings: &MachineSettings,
    question: &Question<'_>,
    deadline: Instant,
    watch: &Watch,
) -> Result<Value> {
    let program = crate::support::paths::expand_home(
        settings
            .text(crate::settings::catalog::LLM_COMMAND)
            .unwrap_or_default()
            .as_ref(),
    );
    let failed = |error| {
        Error::model(format!(
            "cannot run {}: {error}; install Claude Code, or set llm.command",
            program.display()
        ))
    };
    // Run in an empty folder, so that no project settings apply. Use temporary files for input and
    // output, since pipes can fill up and block.
    let folder = tempfile::tempdir().map_err(failed)?;
    let mut input = tempfile::tempfile().map_err(failed)?;
    let mut output = tempfile::tempfile().map_err(failed)?;
    input
        .write_all(question.input.as_bytes())
        .and_then(|()| input.rewind())
        .map_err(failed)?;
    let mut command = Command::new(&program);
    command
        .args([
            "-p",
            "--safe-mode",
            "--settings",
            r#"{"disableAllHooks":true}"#,
            "--strict-mcp-config",
            "--no-session-persistence",
        ])
        .args([
            "--tools",
            "",
            "--model",
            settings
                .text(crate::settings::catalog::LLM_MODEL)
                .as_deref()
                .unwrap_or("haiku"),
        ])
        .args([
            "--system-prompt",
            question.instructions,
            "--output-format",
            "json",
            "--json-schema",
            &question.schema.to_string(),
        ])
        .env(NESTED_VARIABLE, "1")
        .current_dir(folder.path())
        .stdin(input)
        .stdout(output.try_clone().map_err(failed)?)
        .stderr(Stdio::null());
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    // An agent kills its background hooks when it exits, so `Running::drop` may never run. Have the
    // kernel kill the child when its parent dies.
    #[cfg(target_os = "linux")]
    // SAFETY: the closure makes one system call, which is safe between fork and exec.
    unsafe {
        std::os::unix::process::CommandExt::pre_exec(&mut command, || {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
            Ok(())
        });
    }
    let mut running = Running(command.spawn().map_err(failed)?);
    let status = loop {
        match running.0.try_wait().map_err(failed)? {
            Some(status) => break status,
            None if Instant::now() >= deadline => return Err(LLM.too_slow()),
            None => watch.check()?,
        }
        std::thread::sleep(Duration::from_millis(20));
    };
    let mut printed = Vec::new();
    output
        .rewind()
        .and_then(|()| output.take(MAX_OUTPUT).read_to_end(&mut printed))
        .map_err(failed)?;
    let mut result = match serde_json::from_slice(&printed) {
        // With `verbose` in the user's settings, it prints every message.
        Ok(Value::Array(messages)) => messages
            .into_iter()
            .rfind(|message| message["type"] == "result"),
        other => other.ok().filter(Value::is_object),
    }
    .unwrap_or_default();
    if status.success() && result["is_error"] == false && result["structured_output"].is_object() {
        return Ok(result["structured_output"].take());
    }
    let printed = String::from_utf8_lossy(&printed);
    let cause = ["result", "subtype"]
        .iter()
        .find_map(|field| result[field].as_str().filter(|text| !text.is_empty()));
    Err(Error::model(format!(
        "claude -p gave no answer ({status}: {}); check that it is logged in",
        excerpt(cause.unwrap_or(&printed))
    )))
}
