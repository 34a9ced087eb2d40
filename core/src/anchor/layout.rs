//! Separates code from layout, which a formatter may change, without knowing the language.

/// The role of one byte of source text.
#[derive(Clone, Copy, PartialEq)]
pub enum ByteKind {
    /// White space, semicolons, trailing commas, and brackets around a whole expression.
    Layout,
    Code,
    /// Inside a single-line string, where every byte is significant.
    Quoted,
    /// The first byte of a line that leaves this many indented blocks.
    Outdented(u8),
}

/// Classifies each byte. With `is_indented`, as for Python and YAML, the end of an indented block
/// is significant too.
pub fn classify(bytes: &[u8], is_indented: bool) -> Vec<ByteKind> {
    let mut kinds = vec![ByteKind::Code; bytes.len()];
    let mut brackets = Vec::new();
    let mut indents = vec![0];
    let mut index = 0;
    let mut line_start = 0;
    let mut is_first_word = true;
    // The end of the current comment or triple-quoted string.
    let mut prose_end = 0;
    while let Some(&byte) = bytes.get(index) {
        let before = &bytes[..index];
        let rest = &bytes[index + 1..];
        let is_prose = index < prose_end;
        let is_layout = match byte {
            b';' => true,
            b',' => matches!(next_code(rest).first(), Some(b')' | b']' | b'}')),
            b'\\' => ends_line(rest),
            _ => byte.is_ascii_whitespace(),
        };
        if is_layout {
            kinds[index] = ByteKind::Layout;
            if byte == b'\n' {
                line_start = index + 1;
                is_first_word = !before.trim_ascii_end().ends_with(b"\\");
            }
        } else if std::mem::take(&mut is_first_word)
            && is_indented
            && !is_prose
            && brackets.is_empty()
            && byte != b'#'
        {
            let indent = index - line_start;
            let open = indents.len();
            indents.retain(|outer| *outer <= indent);
            if indents.len() < open {
                kinds[index] = ByteKind::Outdented((open - indents.len()).min(255) as u8);
            }
            indents.extend((indents.last() != Some(&indent)).then_some(indent));
        }
        match byte {
            _ if is_prose => {}
            b'#' if is_indented => {
                prose_end = index + 1 + rest.iter().take_while(|byte| **byte != b'\n').count()
            }
            b'/' if !is_indented && rest.starts_with(b"/") => {
                prose_end = index + 1 + rest.iter().take_while(|byte| **byte != b'\n').count();
            }
            b'"' | b'\'' if rest.starts_with(&[byte; 2]) => {
                let length = rest[2..].windows(3).position(|three| three == [byte; 3]);
                prose_end = length.map_or(bytes.len(), |length| index + length + 6);
            }
            b'"' | b'\'' if byte == b'"' || !is_apostrophe(before) => {
                let ends_in_lifetime = |length: &usize| {
                    byte == b'\'' && *length > 1 && matches!(rest[length - 1], b'&' | b'<')
                };
                if let Some(length) =
                    string_length(rest, byte).filter(|length| !ends_in_lifetime(length))
                {
                    for inner in 0..length {
                        let escapes_quote =
                            rest[inner] == b'\\' && matches!(rest[inner + 1], b'"' | b'\'');
                        kinds[index + 1 + inner] = if escapes_quote {
                            ByteKind::Layout
                        } else {
                            ByteKind::Quoted
                        };
                    }
                    index += length + 1;
                }
            }
            b'(' | b'[' | b'{' => brackets.push(index),
            b')' | b']' | b'}' => {
                let opening = brackets
                    .pop()
                    .filter(|opening| byte == b')' && kinds[*opening] == ByteKind::Code);
                if let Some(opening) = opening.filter(|opening| {
                    is_wrapper(&bytes[..*opening], &bytes[opening + 1..index], rest)
                }) {
                    kinds[opening] = ByteKind::Layout;
                    kinds[index] = ByteKind::Layout;
                }
            }
            _ => {}
        }
        index += 1;
    }
    kinds
}

/// Removes the code's layout, and turns single quotes into double quotes.
pub fn plain_code(code: &str) -> String {
    let kept = code
        .bytes()
        .zip(classify(code.as_bytes(), false))
        .filter(|(_, kind)| *kind != ByteKind::Layout);
    let plain = String::from_utf8_lossy(&kept.map(|(byte, _)| byte).collect::<Vec<_>>())
        .replace('\'', "\"");
    plain.trim_end_matches(',').to_owned()
}

/// How many strings in double quotes hold a variable. In a shell, PHP, Perl or Ruby, single quotes
/// would leave it as text, so there the kind of quotes matters.
pub fn interpolations(code: &str) -> usize {
    let strings = pattern!(r#""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'"#).find_iter(code);
    strings
        .filter(|string| pattern!(r#"\A".*(?:\$[A-Za-z_{(]|#\{)"#).is_match(string.as_str()))
        .count()
}

/// Whether two versions of some lines of the file at `path` are the same code.
pub fn differ_only_in_layout(path: &str, old: &str, new: &str) -> bool {
    let significant = |code: &str| -> Vec<(u8, u8)> {
        let kinds = classify(code.as_bytes(), is_indented(path));
        let kept = code.bytes().zip(kinds).filter_map(|(byte, kind)| {
            let byte = if byte == b'\'' { b'"' } else { byte };
            match kind {
                ByteKind::Layout => None,
                ByteKind::Outdented(blocks) => Some((byte, blocks)),
                _ => Some((byte, 0)),
            }
        });
        kept.collect()
    };
    significant(old) == significant(new)
}

/// Whether indentation has a meaning in the file.
pub fn is_indented(path: &str) -> bool {
    [".py", ".pyi", ".yml", ".yaml"]
        .iter()
        .any(|ending| path.ends_with(ending))
}

/// Whether only white space is left before the end of the line.
pub fn ends_line(rest: &[u8]) -> bool {
    rest.iter()
        .take(MAX_SCAN)
        .find(|byte| !matches!(byte, b' ' | b'\t' | b'\r'))
        .is_none_or(|byte| *byte == b'\n')
}

/// The most bytes that any scan looks ahead or behind, which keeps the work linear.
const MAX_SCAN: usize = 400;

/// Skips white space and one line comment.
fn next_code(rest: &[u8]) -> &[u8] {
    let rest = rest[..rest.len().min(MAX_SCAN)].trim_ascii_start();
    let is_comment = rest.starts_with(b"# ") || rest.starts_with(b"//");
    rest[rest
        .iter()
        .take_while(|byte| is_comment && **byte != b'\n')
        .count()..]
        .trim_ascii_start()
}

/// Whether a `'` after `before` is an apostrophe or a lifetime, as in "don't" and `&'a str`, rather
/// than the start of a string, as in `rb'…'`.
fn is_apostrophe(before: &[u8]) -> bool {
    let word = &before[before.len()
        - before
            .iter()
            .rev()
            .take(3)
            .take_while(|byte| byte.is_ascii_alphanumeric())
            .count()..];
    matches!(before.last(), Some(b'&' | b'<'))
        || !word.iter().all(|letter| b"bfruBFRU".contains(letter))
}

/// The length of a string's contents, if its closing quote is on the same line.
fn string_length(rest: &[u8], quote: u8) -> Option<usize> {
    let mut is_escaped = false;
    rest.iter()
        .take(MAX_SCAN)
        .take_while(|byte| **byte != b'\n')
        .position(|byte| {
            let is_end = *byte == quote && !is_escaped;
            is_escaped = *byte == b'\\' && !is_escaped;
            is_end
        })
}

/// Whether parentheses wrap a whole expression or an arrow function's only parameter, so that a
/// formatter may add or remove them.
fn is_wrapper(before: &[u8], inside: &[u8], rest: &[u8]) -> bool {
    let is_name = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    let before = before[before.len().saturating_sub(MAX_SCAN)..].trim_ascii_end();
    let next = next_code(rest);
    let word =
        &before[before.len() - before.iter().rev().take_while(|byte| is_name(byte)).count()..];
    if next.starts_with(b"=>") {
        return (word.is_empty() || word == b"async")
            && !inside.is_empty()
            && inside.iter().all(is_name);
    }
    let keywords: [&[u8]; 10] = [
        b"return", b"import", b"assert", b"if", b"elif", b"while", b"with", b"for", b"in", b"yield",
    ];
    let starts_expression = keywords.contains(&word)
        || matches!(before, [.., b',' | b':'] | [.., b'=', b'>'])
        || matches!(before, [.., last, b'='] if !b"=!<>".contains(last));
    let continues = match next {
        [b'(' | b'[', ..] => !ends_line(rest),
        [b'/', b'*', ..] => false,
        [operator, ..] if b"*/%+-.&|^<>=?".contains(operator) => true,
        _ => next.starts_with(b"and ") || next.starts_with(b"or "),
    };
    starts_expression && !continues && !inside.is_empty()
}
