//! A process that is short of disk or memory.

use std::os::unix::process::CommandExt;
use std::process::{Command, Output};

use serde_json::Value;

use crate::{Shell, stderr};

/// Has the command run with one of the system's limits lowered.
pub fn limit(command: &mut Command, resource: libc::__rlimit_resource_t, bytes: u64) {
    let cap = libc::rlimit {
        rlim_cur: bytes,
        rlim_max: bytes,
    };
    // SAFETY: both calls may be made between a fork and an exec, and `cap` outlives them.
    unsafe {
        command.pre_exec(move || {
            libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
            (libc::setrlimit(resource, &cap) == 0)
                .then_some(())
                .ok_or_else(std::io::Error::last_os_error)
        })
    };
}

/// A limit on the size of files fails a write as a full disk does.
fn with_disk(shell: &Shell, bytes: u64, line: &str) -> Output {
    let mut command = shell.command(line);
    limit(&mut command, libc::RLIMIT_FSIZE, bytes);
    let output = command.output().unwrap();
    assert!(output.status.success(), "{line}: {}", stderr(&output));
    output
}

#[test]
fn a_delete_that_cannot_be_purged_for_want_of_space_says_where_the_text_is() {
    let shell = Shell::new();
    let rows: String = (0..3000).map(|n| format!("row number {n}\n")).collect();
    shell.pipe(format!("content\n{rows}").as_bytes(), "import -");
    shell.add("quokkafish --key s1");
    let output = with_disk(&shell, 256 << 10, "rm --key s1 --json");
    let deleted: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert!(deleted["purged"] == false && deleted["remaining_in"][0] == "wal");
    assert_eq!(shell.refusal("get --key s1"), "not_found");
}

#[test]
fn a_closed_store_is_read_on_a_full_disk() {
    let shell = Shell::new();
    shell.add("quokkafish");
    for line in ["list", "search quokkafish"] {
        let output = with_disk(&shell, 0, line);
        assert!(String::from_utf8_lossy(&output.stdout).contains("quokkafish"));
    }
}

#[test]
fn a_process_that_is_short_of_memory_leaves_the_prepared_model_to_the_others() {
    let shell = Shell::new();
    let hub = std::env::var("HF_HUB_CACHE").expect("run the tests with scripts/test");
    let command = |line: &str| {
        let mut command = shell.command(line);
        command
            .env("MEMCORE_MODEL", "multilingual")
            .env("MEMCORE_CACHE", shell.path("cache"));
        command
    };
    let mut first = command("add 'Puppies need daily walks'");
    first.envs(std::env::vars().filter(|(name, _)| name.starts_with("HF_")));
    assert!(first.env("HF_HUB_CACHE", hub).status().unwrap().success());

    let mut short = command("add 'Invoices are sent monthly'");
    limit(
        short.env("MEMCORE_OFFLINE", "1"),
        libc::RLIMIT_AS,
        200 << 20,
    );
    let short = short.output().unwrap();
    assert!(
        short.status.success() && stderr(&short).contains("warning"),
        "{}",
        stderr(&short)
    );

    let mut later = command("search 'exercise for a young dog'");
    let found = later.env("MEMCORE_OFFLINE", "1").output().unwrap();
    assert!(String::from_utf8_lossy(&found.stdout).contains("Puppies"));
}
