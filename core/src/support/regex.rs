//! Compiles memcore's own regular expressions.

use regex::Regex;

/// Compiles one of our own patterns, each of which a test exercises.
pub(crate) fn builtin_regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a built-in pattern is valid")
}
