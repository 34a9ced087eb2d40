//! Project names and git targets under the user's own git and ssh settings, which need a home of their own.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Output};

use crate::{Shell, stderr};

impl Shell {
    fn git(&self, folder: &str, line: &str) {
        std::fs::create_dir_all(self.path(folder)).unwrap();
        let mut git = Command::new("git");
        git.current_dir(self.path(folder))
            .env("HOME", self.path(""))
            .env_remove("XDG_CONFIG_HOME");
        let output = git.args(shlex::split(line).unwrap()).output().unwrap();
        assert!(output.status.success(), "git {line}: {}", stderr(&output));
    }

    fn checkout(&self, folder: &str, origin: &str) {
        self.git(folder, "init");
        self.git(folder, &format!("remote add origin {origin}"));
    }

    /// Runs in a folder, for the project that it stands for.
    fn run_in(&self, folder: &str, line: &str) -> Output {
        std::fs::create_dir_all(self.path(folder)).unwrap();
        self.command(line)
            .current_dir(self.path(folder))
            .env_remove("MEMCORE_PROJECT")
            .output()
            .unwrap()
    }

    fn text_in(&self, folder: &str, line: &str) -> String {
        let output = self.run_in(folder, line);
        assert!(output.status.success(), "{line}: {}", stderr(&output));
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }

    /// Stores a note under a name that this version would not give a project.
    fn add_as_first_release(&self, project: &str) {
        self.text("add 'orders use ULIDs' --project placeholder");
        let store = rusqlite::Connection::open(self.path("home/memories.db")).unwrap();
        store
            .execute(
                "UPDATE projects SET name = ? WHERE name = 'placeholder'",
                [project],
            )
            .unwrap();
    }
}

fn shell_with_aliases() -> Shell {
    let shell = Shell::new();
    shell.write(".ssh/config", "Host work example.com-home\n  HostName example.com\nHost tunnel\n  HostName 127.0.0.1\nHost git.example.org\n  HostName internal.example.org\n");
    shell.write(".gitconfig", "[include]\n\tpath = ~/.gitconfig-urls\n");
    shell.write(".gitconfig-urls", "[url \"https://example.com/\"]\n\tinsteadOf = ex:\n[url \"git@work:acme/\"]\n\tinsteadOf = ex:mine/\n[url \"https://mirror.example.net/hub/\"]\n\tinsteadOf = https://github.com/\n");
    shell
}

#[test]
fn a_private_name_for_a_remote_gives_the_shared_project_and_its_memories_follow() {
    for (origin, first_release_name, name) in [
        (
            "git@work:acme/app.git",
            "work/acme/app",
            "example.com/acme/app",
        ),
        (
            "ssh://git@example.com-home/acme/app",
            "example.com-home/acme/app",
            "example.com/acme/app",
        ),
        ("ex:acme/app", "ex/acme/app", "example.com/acme/app"),
        ("ex:mine/app", "ex/mine/app", "example.com/acme/app"),
        (
            "https://org.visualstudio.com/proj/_git/app",
            "org.visualstudio.com/proj/_git/app",
            "dev.azure.com/org/proj/app",
        ),
        (
            "https://org.visualstudio.com/DefaultCollection/proj/_git/app",
            "org.visualstudio.com/DefaultCollection/proj/_git/app",
            "dev.azure.com/org/proj/app",
        ),
        (
            "org@vs-ssh.visualstudio.com:v3/org/proj/app",
            "vs-ssh.visualstudio.com/v3/org/proj/app",
            "dev.azure.com/org/proj/app",
        ),
        (
            "https://dev.azure.com/org/_git/app",
            "dev.azure.com/org/app",
            "dev.azure.com/org/app/app",
        ),
        (
            "https://example.com/acme/app",
            "git@example.com:acme/app.git",
            "example.com/acme/app",
        ),
    ] {
        let shell = shell_with_aliases();
        shell.checkout("app", origin);
        shell.add_as_first_release(first_release_name);
        assert_eq!(shell.text_in("app", "project id"), name);
        assert!(
            shell
                .text_in("app", "search ULIDs")
                .contains("orders use ULIDs"),
            "{origin}"
        );
        assert_eq!(
            shell
                .contents(&format!("--project {first_release_name}"))
                .len(),
            1
        );
    }
}

#[test]
fn a_mirror_a_tunnel_or_an_internal_address_renames_nothing() {
    let shell = shell_with_aliases();
    for (url, name) in [
        ("https://github.com/acme/app", "github.com/acme/app"),
        ("git@tunnel:acme/app", "tunnel/acme/app"),
        ("git@git.example.org:acme/app", "git.example.org/acme/app"),
    ] {
        assert_eq!(shell.text_in("", &format!("project id {url}")), name);
    }
}

#[test]
fn an_exclusion_follows_a_corrected_name() {
    let shell = shell_with_aliases();
    shell.checkout("app", "git@work:acme/app.git");
    shell.text("project exclude work/acme");
    shell.text_in("app", "add 'orders use ULIDs'");
    assert!(stderr(&shell.run_in("app", "load")).contains("excluded"));
}

#[test]
fn a_submodule_points_to_the_project_around_it() {
    let shell = Shell::new();
    shell.checkout("app", "https://example.com/acme/app");
    shell.git("app/.git/modules", "init --separate-git-dir lib ../../lib");
    shell.git("app/lib", "remote add origin https://example.com/acme/lib");
    shell.text_in("app", "add 'orders use ULIDs'");
    let inside = shell.run_in("app/lib", "search ULIDs");
    assert!(
        inside.stdout.is_empty() && stderr(&inside).contains("inside example.com/acme/app"),
        "{inside:?}"
    );
    assert!(!stderr(&shell.run_in("app", "search zebras")).contains("inside"));
}

#[test]
fn folders_beside_dotfiles_are_projects_of_their_own() {
    let shell = Shell::new();
    shell.checkout("", "git@example.com:me/dotfiles.git");
    for folder in ["", ".config/editor"] {
        assert_eq!(
            shell.text_in(folder, "project id"),
            "example.com/me/dotfiles"
        );
    }
    for folder in ["taxes", "novel"] {
        assert!(
            shell
                .text_in(folder, "project id")
                .ends_with(&format!("/{folder}"))
        );
    }
    shell.text_in("", "add 'orders use ULIDs'");
    assert!(
        stderr(&shell.run_in("taxes", "search ULIDs")).contains("inside example.com/me/dotfiles")
    );

    shell.text_in("", "project exclude");
    let is_excluded = || stderr(&shell.run_in("taxes", "load")).contains("excluded");
    assert!(is_excluded());
    shell.text_in("taxes", "project include");
    assert!(!is_excluded());
}

/// Answers every request as a public, empty repository does. Returns its URL.
fn serve_to_anyone() -> String {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let head: Vec<_> = BufReader::new(&client)
                .lines()
                .map_while(Result::ok)
                .take_while(|line| !line.is_empty())
                .collect();
            let body = if head[0].contains("/HEAD") {
                "ref: refs/heads/main\n"
            } else {
                ""
            };
            let _ = write!(
                client,
                "HTTP/1.1 200 OK\r\ncontent-length: {}\r\nconnection: close\r\n\r\n{body}",
                body.len()
            );
        }
    });
    url
}

#[test]
fn a_public_remote_is_refused_behind_a_rewrite() {
    for rule in ["insteadOf", "pushInsteadOf"] {
        let shell = Shell::new();
        shell.git("notes.git", "init --bare");
        let private = format!("file://{}", shell.path("").display());
        shell.write(
            ".gitconfig",
            &format!("[url \"{}\"]\n\t{rule} = {private}\n", serve_to_anyone()),
        );
        let output = shell.run(&format!("sync {private}notes.git"));
        assert!(
            stderr(&output).contains("anyone can read")
                && stderr(&output).contains("pass --allow-public"),
            "{output:?}"
        );
    }
}

#[test]
fn machines_agree_on_the_remote_and_the_branch_whatever_their_settings() {
    let server = Shell::new();
    server.git("notes.git", "init --bare --initial-branch=trunk");
    let machines = ["master", "develop"].map(|branch| {
        let shell = Shell::new();
        shell.write(".gitconfig", &format!("[protocol]\n\tversion = 0\n[clone]\n\tdefaultRemoteName = upstream\n[init]\n\tdefaultBranch = {branch}\n"));
        shell.add(&format!("'written on {branch}'"));
        shell
    });
    for machine in machines.iter().cycle().take(3) {
        machine.text(&format!("sync {}", server.path("notes.git").display()));
    }
    for machine in &machines {
        assert_eq!(machine.contents("").len(), 2);
    }
}
