//! Keeps the docs true to the code.

use std::fs;
use std::path::{Path, PathBuf};

use crate::Shell;
use crate::output::all_commands;

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

#[test]
fn the_command_reference_is_what_help_prints() {
    let shell = Shell::new();
    let mut page = "# Command line\n\nThis page is `--help`, written by `MEMCORE_WRITE_DOCS=1 scripts/test-one --test cli docs`. Results go to stdout; progress, warnings and errors \
        go to stderr.\nA failure exits with 1, or with 2 for a wrong command line; with `--json` it is `{\"error\": {\"code\", \"message\"}}`.\n"
        .to_owned();
    for words in all_commands() {
        let help = shell.text(&format!("{words} --help"));
        let is_wanted =
            |section: &&str| words.is_empty() || !section.starts_with("Options of every command");
        let sections: Vec<_> = help.split("\n\n").filter(is_wanted).collect();
        page += &format!(
            "\n## {}\n\n```text\n{}```\n",
            format!("memcore {words}").trim_end(),
            sections.join("\n\n")
        );
    }
    let path = root().join("docs/cli.md");
    if std::env::var_os("MEMCORE_WRITE_DOCS").is_some() {
        fs::write(&path, &page).unwrap();
    }
    assert!(
        fs::read_to_string(path).unwrap() == page,
        "docs/cli.md is stale; run MEMCORE_WRITE_DOCS=1 scripts/test-one --test cli docs"
    );
}

#[test]
fn every_link_in_the_docs_leads_somewhere() {
    let pages = fs::read_dir(root().join("docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .chain([root().join("README.md"), root().join("CONTRIBUTING.md")]);
    for page in pages.filter(|page| page.extension().is_some_and(|extension| extension == "md")) {
        let text = fs::read_to_string(&page).unwrap();
        for link in text
            .split("](")
            .skip(1)
            .filter_map(|rest| rest.split(')').next())
            .filter(|link| !link.contains("://"))
        {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() {
                page.clone()
            } else {
                page.with_file_name(file)
            };
            assert!(target.exists(), "{}: {link}", page.display());
            let has_heading = || {
                fs::read_to_string(&target).unwrap().lines().any(|line| {
                    line.trim_start_matches('#')
                        .trim()
                        .to_lowercase()
                        .replace('\'', "")
                        .replace(' ', "-")
                        == anchor
                })
            };
            assert!(
                anchor.is_empty() || has_heading(),
                "{}: {link}",
                page.display()
            );
        }
    }
}
