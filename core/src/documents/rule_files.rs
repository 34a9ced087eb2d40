//! The files in which coding agents keep their rules, and the code that each one covers.

use super::sections::Document;
use crate::anchor::PathPattern;

/// These cover the folder that they are in.
const FOLDER_RULES: [&str; 6] = [
    "claude.md",
    "agents.md",
    "gemini.md",
    "agents.override.md",
    ".cursorrules",
    ".windsurfrules",
];
/// The hidden folders that hold rules. Their files cover the folder above, or the globs that they name.
pub const RULE_FOLDERS: [&str; 5] = [".cursor", ".claude", ".github", ".clinerules", ".windsurf"];

/// For a rule file, the folder that it is about, which is empty or ends in a slash.
pub fn rule_base(path: &str) -> Option<&str> {
    let in_rule_folder = pattern!(
        r"(?i)^(|.*/)(?:\.(?:cursor|claude|windsurf)/rules/.*|\.claude/CLAUDE\.md|\.clinerules(?:/.*)?|\.github/(?:instructions/.*|copilot-instructions\.md))$"
    );
    if let Some(found) = in_rule_folder.captures(path) {
        return found.get(1).map(|base| base.as_str());
    }
    let (base, name) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
    let name = name.to_ascii_lowercase();
    match name.ends_with(".mdc") {
        true => Some(""),
        false => FOLDER_RULES.contains(&name.as_str()).then_some(base),
    }
}

/// The globs that a rule file covers. None means everywhere, so that its rules are found by meaning.
pub fn scope(document: &Document, base: &str) -> Vec<String> {
    let is_always = document
        .listed("alwaysapply")
        .iter()
        .any(|value| value.eq_ignore_ascii_case("true"));
    let named = ["globs", "paths", "applyto"]
        .into_iter()
        .flat_map(|name| document.listed(name));
    let glob = |named: String| {
        let named = named.trim_start_matches("./").trim_start_matches('/');
        match (named.contains('/') || base.is_empty(), named.ends_with('/')) {
            (true, true) => format!("{base}{named}**"),
            (true, false) => format!("{base}{named}"),
            (false, _) => format!("{base}**/{named}"),
        }
    };
    let mut globs: Vec<String> = named
        .filter(|_| !is_always)
        .map(glob)
        .filter(|glob| PathPattern::new(glob).is_ok())
        .collect();
    if globs.is_empty() && !base.is_empty() {
        globs.push(format!("{base}**"));
    }
    globs
}
