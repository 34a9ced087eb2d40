//! The hashes under which a verdict is filed, so that a finding reads only those that may apply.
//!
//! They are stored, so a change to them needs a migration.

use super::fragment::Metadata;
use crate::text::plain_finding;

/// Whether the path is a glob. Square brackets are literal, because web frameworks put them in file
/// names.
pub fn is_glob(path: &str) -> bool {
    path.contains(['*', '?']) || (path.contains('{') && path.contains(','))
}

/// Where a verdict holds.
#[derive(Clone, Copy)]
pub enum Place<'a> {
    /// It has no path.
    Everywhere,
    /// All globs share one place.
    Glob,
    Path(&'a str),
    /// Every verdict is also filed here, whatever its path.
    Any,
}

impl<'a> Place<'a> {
    pub fn of(path: Option<&'a str>) -> Self {
        match path {
            None => Self::Everywhere,
            Some(path) if is_glob(path) => Self::Glob,
            Some(path) => Self::Path(path.trim_end_matches('/')),
        }
    }

    /// The places of the verdicts that may cover a file, the narrowest first.
    pub fn around(path: Option<&'a str>) -> Vec<Self> {
        let own = path.into_iter().flat_map(|path| {
            let folders = path.rmatch_indices('/').map(|(end, _)| &path[..end]);
            let paths = [path].into_iter().chain(folders).chain(["."]);
            paths.map(Self::Path).chain([Self::Glob])
        });
        own.chain([Self::Everywhere]).collect()
    }

    /// The key of the verdicts here that have this text, as [`plain_finding`] gives it.
    pub fn with_text(self, text: &str) -> i64 {
        self.key("text", text)
    }

    /// The key of the verdicts here that have this rule, in lower case.
    pub fn with_rule(self, rule: &str) -> i64 {
        self.key("rule", rule)
    }

    /// The key of all verdicts here. They are filed under it with [`NO_CODE`].
    pub fn all(self) -> i64 {
        self.key("all", "")
    }

    fn key(self, field: &str, value: &str) -> i64 {
        let (kind, path) = match self {
            Self::Everywhere => ("everywhere", ""),
            Self::Glob => ("glob", ""),
            Self::Path(path) => ("path", path),
            Self::Any => ("any", ""),
        };
        hash(&[kind, path, field, value].join("\0"))
    }
}

pub const NO_CODE: i64 = 0;

/// A hash of the letters and digits of some code, which formatting does not change.
pub fn code_key(code: Option<&str>) -> i64 {
    code.map_or(NO_CODE, |code| {
        hash(&code.replace(|c: char| !c.is_alphanumeric(), "")) | 1
    })
}

fn hash(text: &str) -> i64 {
    let mut bytes = [0; 8];
    bytes.copy_from_slice(&blake3::hash(text.as_bytes()).as_bytes()[..8]);
    i64::from_le_bytes(bytes)
}

/// One entry of a verdict in the index.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct VerdictKey {
    pub subject: i64,
    pub code: i64,
}

/// The entries for a `review` fragment with this metadata. There are none if it is no verdict.
pub fn verdict_keys(metadata: &Metadata) -> Vec<VerdictKey> {
    let field = |name: &str| metadata.get(name)?.as_str();
    let Some(finding) = field("verdict").and(field("finding")) else {
        return Vec::new();
    };
    let text = plain_finding(finding);
    let rule = field("rule").map(str::to_lowercase);
    let code = code_key(field("code"));
    let own = Place::of(field("path"));
    let subjects = [own, Place::Any].into_iter().flat_map(|place| {
        let by_rule = rule.as_ref().map(|rule| place.with_rule(rule));
        by_rule.into_iter().chain([place.with_text(&text)])
    });
    let all = VerdictKey {
        subject: own.all(),
        code: NO_CODE,
    };
    let keys = subjects.map(|subject| VerdictKey { subject, code });
    keys.chain([all]).collect()
}
