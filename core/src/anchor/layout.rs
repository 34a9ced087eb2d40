//! Tells what a formatter may change in source text from what it may not, without knowing the language.

/// What one byte counts as.
#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    /// White space, semicolons, trailing commas, and brackets around a whole expression.
    Layout,
    Code,
    /// Inside a string on one line, where everything counts.
    Quoted,
    /// The first byte of a line that leaves this many indented blocks.
    Outdented(u8),
}

/// With `is_indented`, as for Python and YAML, the end of a block counts too.
pub fn parts(bytes: &[u8], is_indented: bool) -> Vec<Part> {
    let mut parts = vec![Part::Code; bytes.len()];
    let mut brackets = Vec::new();
    let mut indents = vec![0];
    let mut place = 0;
    let mut line_start = 0;
    let mut is_first_word = true;
    let mut prose_end = 0;
    while let Some(&byte) = bytes.get(place) {
        let before = &bytes[..place];
        let rest = &bytes[place + 1..];
        let is_prose = place < prose_end;
        let is_layout = match byte {
            b';' => true,
            b',' => matches!(next_code(rest).first(), Some(b')' | b']' | b'}')),
            b'\\' => ends_line(rest),
            _ => byte.is_ascii_whitespace(),
        };
        if is_layout {
            parts[place] = Part::Layout;
            if byte == b'\n' {
                line_start = place + 1;
                is_first_word = !before.trim_ascii_end().ends_with(b"\\");
            }
        } else if std::mem::take(&mut is_first_word)
            && is_indented
            && !is_prose
            && brackets.is_empty()
            && byte != b'#'
        {
            let indent = place - line_start;
            let open = indents.len();
            indents.retain(|outer| *outer <= indent);
            if indents.len() < open {
                parts[place] = Part::Outdented((open - indents.len()).min(255) as u8);
            }
            indents.extend((indents.last() != Some(&indent)).then_some(indent));
        }
        match byte {
            _ if is_prose => {}
            b'#' if is_indented => {
                prose_end = place + 1 + rest.iter().take_while(|byte| **byte != b'\n').count()
            }
            b'/' if !is_indented && rest.starts_with(b"/") => {
                prose_end = place + 1 + rest.iter().take_while(|byte| **byte != b'\n').count();
            }
            b'"' | b'\'' if rest.starts_with(&[byte; 2]) => {
                let length = rest[2..].windows(3).position(|three| three == [byte; 3]);
                prose_end = length.map_or(bytes.len(), |length| place + length + 6);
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
                        parts[place + 1 + inner] = if escapes_quote {
                            Part::Layout
                        } else {
                            Part::Quoted
                        };
                    }
                    place += length + 1;
                }
            }
            b'(' | b'[' | b'{' => brackets.push(place),
            b')' | b']' | b'}' => {
                let opening = brackets
                    .pop()
                    .filter(|opening| byte == b')' && parts[*opening] == Part::Code);
                if let Some(opening) = opening.filter(|opening| {
                    is_wrapper(&bytes[..*opening], &bytes[opening + 1..place], rest)
                }) {
                    parts[opening] = Part::Layout;
                    parts[place] = Part::Layout;
                }
            }
            _ => {}
        }
        place += 1;
    }
    parts
}

/// The code without its layout, and with one kind of quote.
pub fn plain_code(code: &str) -> String {
    let kept = code
        .bytes()
        .zip(parts(code.as_bytes(), false))
        .filter(|(_, part)| *part != Part::Layout);
    let plain = String::from_utf8_lossy(&kept.map(|(byte, _)| byte).collect::<Vec<_>>())
        .replace('\'', "\"");
    plain.trim_end_matches(',').to_owned()
}

pub fn ends_line(rest: &[u8]) -> bool {
    rest.iter()
        .take(NEARBY)
        .find(|byte| !matches!(byte, b' ' | b'\t' | b'\r'))
        .is_none_or(|byte| *byte == b'\n')
}

/// How far ahead anything is looked for, which keeps the work linear.
const NEARBY: usize = 400;

/// Past white space and a comment.
fn next_code(rest: &[u8]) -> &[u8] {
    let rest = rest[..rest.len().min(NEARBY)].trim_ascii_start();
    let is_comment = rest.starts_with(b"# ") || rest.starts_with(b"//");
    rest[rest
        .iter()
        .take_while(|byte| is_comment && **byte != b'\n')
        .count()..]
        .trim_ascii_start()
}

/// As in "don't" and `&'a str`, and unlike `rb'…'`.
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

fn string_length(rest: &[u8], quote: u8) -> Option<usize> {
    let mut is_escaped = false;
    rest.iter()
        .take(NEARBY)
        .take_while(|byte| **byte != b'\n')
        .position(|byte| {
            let is_end = *byte == quote && !is_escaped;
            is_escaped = *byte == b'\\' && !is_escaped;
            is_end
        })
}

/// Whether round brackets hold a whole expression, or an arrow function's one parameter.
fn is_wrapper(before: &[u8], inside: &[u8], rest: &[u8]) -> bool {
    let is_name = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    let before = before[before.len().saturating_sub(NEARBY)..].trim_ascii_end();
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
    let goes_on = match next {
        [b'(' | b'[', ..] => !ends_line(rest),
        [b'/', b'*', ..] => false,
        [operator, ..] if b"*/%+-.&|^<>=?".contains(operator) => true,
        _ => next.starts_with(b"and ") || next.starts_with(b"or "),
    };
    starts_expression && !goes_on && !inside.is_empty()
}
