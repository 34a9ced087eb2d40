//! Runs git, with the user's own settings and credentials.

use std::io::{Read, Seek};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::privacy::Rules;
use crate::support::{Error, ErrorKind, Result, Watch};
use crate::text::truncate;

/// A git hook that runs memcore has these set for its own repository.
const OF_ANOTHER_REPOSITORY: [&str; 6] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_COMMON_DIR",
    "GIT_NAMESPACE",
];

pub struct Git<'a> {
    folder: &'a Path,
    watch: &'a Watch,
    pub timeout: Duration,
}

impl<'a> Git<'a> {
    pub fn in_folder(folder: &'a Path, watch: &'a Watch) -> Self {
        Self {
            folder,
            watch,
            timeout: Duration::from_secs(600),
        }
    }

    /// Returns what it printed.
    pub fn run(&self, arguments: &[&str]) -> Result<String> {
        self.run_with(arguments, |_| {})
    }

    pub fn run_with(
        &self,
        arguments: &[&str],
        adjust: impl FnOnce(&mut Command),
    ) -> Result<String> {
        let failed = |error| {
            Error::new(
                ErrorKind::Io,
                format!("cannot run git: {error}; check that it is installed"),
            )
        };
        // Files, and not pipes, which would fill while this thread watches for an interruption.
        let mut outputs = [
            tempfile::tempfile().map_err(failed)?,
            tempfile::tempfile().map_err(failed)?,
        ];
        let mut command = Command::new("git");
        command
            .current_dir(self.folder)
            .args(arguments)
            .env("LC_ALL", "C")
            .stdin(Stdio::null());
        command
            .stdout(outputs[0].try_clone().map_err(failed)?)
            .stderr(outputs[1].try_clone().map_err(failed)?);
        for name in OF_ANOTHER_REPOSITORY {
            command.env_remove(name);
        }
        adjust(&mut command);
        let mut child = command.spawn().map_err(failed)?;
        let start = Instant::now();
        let status = loop {
            let is_late = || {
                (start.elapsed() < self.timeout)
                    .then_some(())
                    .ok_or_else(|| {
                        Error::new(
                            ErrorKind::Io,
                            "git did not answer in time; check the connection",
                        )
                    })
            };
            match child.try_wait().map_err(failed)? {
                Some(status) => break status,
                None => self
                    .watch
                    .check()
                    .and_then(|()| is_late())
                    .inspect_err(|_| drop(child.kill().and_then(|()| child.wait())))?,
            }
            std::thread::sleep(Duration::from_millis(3));
        };
        let file = &mut outputs[usize::from(!status.success())];
        let mut bytes = Vec::new();
        file.rewind()
            .and_then(|()| file.read_to_end(&mut bytes))
            .map_err(failed)?;
        let text = String::from_utf8_lossy(&bytes);
        if status.success() {
            return Ok(text.into_owned());
        }
        // Git repeats the URL, which may hold a password.
        let cause = Rules::default()
            .redactor()
            .text(&truncate(text.trim(), 600));
        Err(Error::new(
            ErrorKind::Io,
            format!("git failed: {}", cause.replace('\n', " ")),
        ))
    }
}
