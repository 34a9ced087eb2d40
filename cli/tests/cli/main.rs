//! Drives the real binary, with a scratch home, as a user or a script would.

mod backfill;
mod commands;
mod docs;
mod embedding_api;
mod encodings;
#[cfg(target_os = "linux")]
mod hindrances;
#[cfg(unix)]
mod hooks;
#[cfg(target_os = "linux")]
mod limits;
#[cfg(unix)]
mod llm;
mod output;
mod passages;
#[cfg(unix)]
mod remotes;
mod retro;
#[cfg(unix)]
mod setup;
#[cfg(unix)]
mod synthesis;

use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};

use serde_json::Value;

struct Shell {
    home: tempfile::TempDir,
}

impl Shell {
    fn new() -> Self {
        let shell = Self {
            home: tempfile::tempdir().unwrap(),
        };
        shell.stand_in_claude("exit 1");
        shell
    }

    fn path(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    fn stand_in_claude(&self, script: &str) {
        self.write("bin/claude", &format!("#!/bin/sh\n{script}\n"));
        #[cfg(unix)]
        std::fs::set_permissions(
            self.path("bin/claude"),
            std::os::unix::fs::PermissionsExt::from_mode(0o755),
        )
        .unwrap();
    }

    /// The line is split as a shell would split it.
    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_memcore"));
        command
            .args(shlex::split(line).unwrap())
            .current_dir(self.home.path())
            .stdin(Stdio::null());
        command
            .env("MEMCORE_HOME", self.home.path().join("home"))
            .env("MEMCORE_PROJECT", "test")
            .env("MEMCORE_MODEL", "none");
        // Nothing may reach this machine's own agents, their settings or their keys.
        let path = [self.path("bin"), "/usr/bin".into(), "/bin".into()];
        command
            .env("HOME", self.home.path())
            .env("CLAUDE_CONFIG_DIR", self.path(".claude"))
            .env("PATH", std::env::join_paths(path).unwrap());
        for (name, _) in std::env::vars_os().filter(|(name, _)| name != "CLAUDE_CONFIG_DIR") {
            if [
                "CLAUDE",
                "CLINE_",
                "CODEX_",
                "HERMES_",
                "XDG_",
                "ANTHROPIC_",
                "OPENAI_",
                "HF_",
            ]
            .iter()
            .any(|prefix| name.to_string_lossy().starts_with(prefix))
            {
                command.env_remove(name);
            }
        }
        command
            .env_remove("MEMCORE_DB")
            .env_remove("VISUAL")
            .env_remove("EDITOR")
            .env_remove("CLICOLOR_FORCE");
        command
    }

    fn run(&self, line: &str) -> Output {
        self.command(line).output().unwrap()
    }

    fn pipe(&self, input: &[u8], line: &str) -> Output {
        let mut child = self
            .command(line)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        // The command may rightly stop reading before the end.
        let _ = child.stdin.take().unwrap().write_all(input);
        child.wait_with_output().unwrap()
    }

    fn text(&self, line: &str) -> String {
        let output = self.run(line);
        assert!(output.status.success(), "{line}: {}", stderr(&output));
        String::from_utf8(output.stdout).unwrap()
    }

    fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.text(&format!("{line} --json"))).unwrap()
    }

    fn add(&self, arguments: &str) -> String {
        self.json(&format!("add {arguments}"))["id"]
            .as_str()
            .unwrap()
            .to_owned()
    }

    fn contents(&self, filters: &str) -> Vec<String> {
        self.json(&format!("list {filters}"))
            .as_array()
            .unwrap()
            .iter()
            .map(|fragment| fragment["content"].as_str().unwrap().to_owned())
            .collect()
    }

    /// The code of the error that the line must end with.
    fn refusal(&self, line: &str) -> String {
        let output = self.run(&format!("{line} --json"));
        assert!(
            !output.status.success() && output.stdout.is_empty(),
            "{line} should fail"
        );
        serde_json::from_str::<Value>(stderr(&output).lines().last().unwrap()).unwrap()["error"]["code"]
            .as_str()
            .unwrap()
            .to_owned()
    }
}

fn stderr(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into_owned()
}
