//! Finds the values in a `Cookie` or `Set-Cookie` header that could log someone in.

use super::SecretSpan;
use super::assignments::is_placeholder;

/// The attributes of `Set-Cookie`, which are not cookies themselves.
const ATTRIBUTES: [&str; 6] = [
    "path", "domain", "expires", "max-age", "samesite", "priority",
];

/// A cookie with one of these in its name is a secret even if its value is short.
const SECRET_NAME_PARTS: [&str; 8] = [
    "sess", "sid", "auth", "token", "csrf", "xsrf", "jwt", "remember",
];

/// The shortest value to mask if the cookie's name contains one of [`SECRET_NAME_PARTS`].
const MIN_NAMED_LEN: usize = 6;
/// The shortest value to mask in any other cookie.
const MIN_UNNAMED_LEN: usize = 16;

pub fn find(text: &str) -> Vec<SecretSpan> {
    if !["ookie", "OOKIE", " -b "]
        .iter()
        .any(|cue| text.contains(cue))
    {
        return Vec::new();
    }
    let header = pattern!(
        r#"(?:(?i-u:cookies?)\\?["']? *[:=,] *|--cookie[ =]| -b )\\?["']?((?:[A-Za-z0-9_.-]+(?:=[^\n;"'`]*)?; *)*[A-Za-z0-9_.-]+=[^\s;"'`]*)"#
    );
    let lists = header.captures_iter(text).filter_map(|found| found.get(1));
    lists
        .flat_map(|list| secret_values(list.as_str(), list.start()))
        .collect()
}

/// Whether a metadata field is a cookie header that holds a secret.
pub fn is_secret_field(name: &str, value: &str) -> bool {
    let name = name.to_ascii_lowercase();
    name.trim_end_matches('s').ends_with("cookie") && !secret_values(value, 0).is_empty()
}

/// The secret values in a `name=value; name=value` list that starts at `offset` in the full text.
fn secret_values(list: &str, mut offset: usize) -> Vec<SecretSpan> {
    let mut spans = Vec::new();
    for pair in list.split(';') {
        if let Some((name, rest)) = pair.split_once('=') {
            let start = offset + name.len() + 1;
            let name = name.trim().to_ascii_lowercase();
            let value = rest
                .split(|c: char| !c.is_ascii_graphic())
                .next()
                .unwrap_or_default()
                .trim_end_matches(['.', ',', ')', '\\']);
            let has_secret_name = SECRET_NAME_PARTS.iter().any(|part| name.contains(part));
            let min_len = if has_secret_name {
                MIN_NAMED_LEN
            } else {
                MIN_UNNAMED_LEN
            };
            let is_long = value.len() >= min_len;
            if is_long && !ATTRIBUTES.contains(&name.as_str()) && !is_placeholder(value) {
                spans.push((start..start + value.len(), "cookie"));
            }
        }
        offset += pair.len() + 1;
    }
    spans
}
