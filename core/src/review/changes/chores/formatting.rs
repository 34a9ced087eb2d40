//! Tells whether a formatter could have made a hunk.

use std::borrow::Cow;

use crate::anchor::{differ_only_in_layout, interpolations};

/// Whether the two sides of a hunk, each with its context lines, are the same code.
pub fn is_reformatted(path: &str, old: &str, new: &str) -> bool {
    if quotes_matter(path) && interpolations(old) != interpolations(new) {
        return false;
    }
    if !pattern!(r"\.pyi?$").is_match(path) {
        return differ_only_in_layout(path, old, new);
    }
    let opening = opening_of(old);
    let [old, new] = [old, new].map(|code| format!("{opening}{}", with_plain_literals(code)));
    differ_only_in_layout(path, &old, &new)
}

/// Whether the two sides have the same words and operators, and were wrapped or quoted anew. That
/// alone does not show that the code is the same.
pub fn is_likely_reformatted(path: &str, old: &str, new: &str) -> bool {
    let words = |code: &str| {
        let code = with_plain_literals(code);
        let kept = code
            .chars()
            .filter(|c| !c.is_whitespace() && !"()\"',;\\".contains(*c));
        kept.collect::<String>()
    };
    let shape = |code: &str| (code.lines().count(), code.matches('\'').count());
    !quotes_matter(path) && shape(old) != shape(new) && words(old) == words(new)
}

/// Whether the file's language expands variables in double quotes only.
fn quotes_matter(path: &str) -> bool {
    pattern!(r"\.(?:sh|bash|zsh|php|pl|rb|ps1|groovy|gradle)$").is_match(path)
}

/// What must have been opened above a hunk of Python: a docstring, or brackets. Indentation means
/// nothing within those.
fn opening_of(code: &str) -> String {
    let first_quotes = code.split_once(r#"""""#);
    let ends_docstring = first_quotes.is_some_and(|(before, after)| {
        // A docstring opens after a definition's colon, and another string within an expression.
        let follows_prose = pattern!(r"[^\s:=(\[{,+%]\s*\z").is_match(before);
        follows_prose && after.starts_with('\n') && !pattern!(r"\b[fbr]{1,2}\z").is_match(before)
    });
    if ends_docstring {
        return r#"""""#.to_owned();
    }
    let brackets = pattern!(r#"#.*|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|[(\[{}\])]"#);
    let (mut depth, mut unopened) = (0_isize, 0);
    for found in brackets.find_iter(code) {
        match found.as_str() {
            "(" | "[" | "{" => depth += 1,
            ")" | "]" | "}" => depth -= 1,
            _ => {}
        }
        unopened = unopened.max(-depth);
    }
    "[".repeat(unopened.unsigned_abs())
}

/// Spells Python's literals in one way: no `u` prefix, hexadecimal digits in lower case, and
/// strings that continue on the next line joined.
fn with_plain_literals(code: &str) -> String {
    let code = pattern!(r#"([\s(\[{,=:+%])[uU](["'])"#).replace_all(code, "$1$2");
    let code = pattern!(r"\b0[xX][0-9a-fA-F_]+\b")
        .replace_all(&code, |number: &regex::Captures<'_>| {
            number[0].to_lowercase()
        });
    let joint = pattern!(r#"(?m)(["']+)[ \t]*\\?\n[ \t]+(["']+)"#);
    let joined = joint.replace_all(&code, |quotes: &regex::Captures<'_>| {
        if quotes[1].len() == 1 && quotes[1] == quotes[2] {
            Cow::Borrowed("")
        } else {
            Cow::Owned(quotes[0].to_owned())
        }
    });
    joined.into_owned()
}
