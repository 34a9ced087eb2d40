//! Finds long runs of characters that look random, with or without a secret-sounding name.

use super::SecretSpan;

const MIN_RUN_LEN: usize = 24;

pub fn find(text: &str) -> Vec<SecretSpan> {
    let is_run_byte = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/_-".contains(byte);
    let mut spans = Vec::new();
    let mut start = 0;
    for run in text.as_bytes().split(|byte| !is_run_byte(byte)) {
        let span = start..start + run.len();
        start = span.end + 1;
        if run.len() >= MIN_RUN_LEN
            && !is_public(&text[..span.start], &text[span.clone()])
            && is_random(&text[span.clone()])
        {
            let padding = text[span.end..]
                .bytes()
                .take(2)
                .take_while(|byte| *byte == b'=')
                .count();
            spans.push((span.start..span.end + padding, "high_entropy"));
        }
    }
    spans
}

/// Whether the run is a checksum, or the path of a URL or file. These may look random but are not
/// secrets.
fn is_public(before: &str, run: &str) -> bool {
    let is_checksum = ["sha1-", "sha256-", "sha384-", "sha512-"]
        .iter()
        .any(|name| run.starts_with(name))
        || ["sha256:", "SHA256:", "h1:"]
            .iter()
            .any(|name| before.ends_with(name));
    let follows_host = before.ends_with('.')
        && run
            .split('/')
            .next()
            .is_some_and(|domain| domain.len() <= 6);
    is_checksum
        || follows_host
        || ["/home/", "/Users/", "/tmp/", "/var/", "/nix/", "/usr/"]
            .iter()
            .any(|root| run.starts_with(root))
}

/// Whether less than half of the run reads as words, numbers or hashes.
pub fn is_random(run: &str) -> bool {
    let has = |class: fn(&u8) -> bool| run.as_bytes().iter().any(class);
    let lower = has(u8::is_ascii_lowercase);
    let upper = has(u8::is_ascii_uppercase);
    let digit = has(u8::is_ascii_digit);
    // Ids such as ULIDs use one case and are shorter than this.
    let is_mixed = (lower && upper) || (digit && run.len() >= 32);
    let segments = || run.split(|c: char| !c.is_ascii_alphanumeric());
    let readable: usize = segments().map(readable_length).sum();
    is_mixed
        && segments().any(|segment| segment.len() >= 12)
        && readable * 2 < segments().map(str::len).sum()
}

/// How many bytes of an alphanumeric segment read as words, numbers, hashes or ids.
fn readable_length(segment: &str) -> usize {
    let bytes = segment.as_bytes();
    let is_one_case =
        !bytes.iter().any(u8::is_ascii_uppercase) || !bytes.iter().any(u8::is_ascii_lowercase);
    let is_hash = segment
        .trim_start_matches("0x")
        .bytes()
        .all(|byte| byte.is_ascii_hexdigit());
    // As in the anchors of links to a diff: a hash, then a line number.
    let starts_with_hash = bytes
        .iter()
        .take_while(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
        .count()
        >= 32;
    if starts_with_hash || (is_one_case && (is_hash || bytes.len() <= 12 || segment.len() == 26)) {
        return bytes.len();
    }
    let continues = |left: &u8, right: &u8| {
        (left.is_ascii_alphabetic() && right.is_ascii_lowercase())
            || (left.is_ascii_digit() && right.is_ascii_digit())
            || (is_one_case && left.is_ascii_uppercase() && right.is_ascii_uppercase())
    };
    bytes
        .chunk_by(continues)
        .filter(|piece| is_word(piece))
        .map(<[u8]>::len)
        .sum()
}

/// Whether a piece is a number of four or more digits, or is pronounceable.
fn is_word(piece: &[u8]) -> bool {
    if piece[0].is_ascii_digit() {
        return piece.len() >= 4;
    }
    let is_vowel = |byte: &u8| b"aeiouy".contains(&byte.to_ascii_lowercase());
    let vowels = piece.iter().filter(|byte| is_vowel(byte)).count();
    let rare = piece
        .iter()
        .filter(|byte| b"jqxz".contains(&byte.to_ascii_lowercase()))
        .count();
    piece.len() >= 3
        && vowels * 6 >= piece.len()
        && rare * 4 <= piece.len()
        && piece
            .split(is_vowel)
            .all(|consonants| consonants.len() <= 4)
}
