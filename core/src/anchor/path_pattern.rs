//! Matches files against the path of a verdict or a fragment.

use globset::{GlobBuilder, GlobMatcher};

use crate::model::is_glob;
use crate::support::{Error, Result, quoted};

pub enum PathPattern {
    /// A file, or a folder and everything under it.
    Literal(String),
    Glob(GlobMatcher),
}

impl PathPattern {
    /// As in `.gitignore`, a glob without a slash applies in every folder, and one that matches a
    /// folder covers everything under it.
    pub fn new(path: &str) -> Result<Self> {
        if !is_glob(path) {
            return Ok(Self::Literal(path.trim_end_matches('/').to_owned()));
        }
        let path = path.trim_end_matches('/');
        let escaped = path.replace('[', "\\[").replace(']', "\\]");
        let anywhere = if path.contains('/') {
            escaped
        } else {
            format!("**/{escaped}")
        };
        let glob = GlobBuilder::new(&anywhere)
            .literal_separator(true)
            .backslash_escape(true)
            .build();
        let glob = glob.map_err(|error| {
            Error::invalid(format!(
                "{} is not a valid glob: {}",
                quoted(path),
                error.kind()
            ))
        })?;
        Ok(Self::Glob(glob.compile_matcher()))
    }

    pub fn covers(&self, path: &str) -> bool {
        match self {
            Self::Literal(own) => {
                own == "."
                    || path
                        .strip_prefix(own)
                        .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
            }
            Self::Glob(glob) => {
                glob.is_match(path)
                    || path
                        .match_indices('/')
                        .any(|(end, _)| glob.is_match(&path[..end]))
            }
        }
    }
}
