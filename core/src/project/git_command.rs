//! Runs git, with the user's own settings and credentials.

use std::io::{Read, Seek};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::privacy::Rules;
use crate::support::{Error, ErrorKind, Result, Watch};
use crate::text::truncate;

/// Variables to unset, because a git hook that runs memcore sets them for its own repository.
const REPOSITORY_VARIABLES: [&str; 6] = [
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

    /// Runs git, and returns its standard output.
    pub fn run(&self, arguments: &[&str]) -> Result<String> {
        self.run_with(arguments, |_| {})
    }

    /// Like [`Self::run`], but lets `adjust` change the command before it starts.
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
        // Output goes to files, because a pipe could fill up while this thread polls for an
        // interruption.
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
        for name in REPOSITORY_VARIABLES {
            command.env_remove(name);
        }
        adjust(&mut command);
        let mut child = command.spawn().map_err(failed)?;
        let start = Instant::now();
        let status = loop {
            let check_timeout = || {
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
                    .and_then(|()| check_timeout())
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
