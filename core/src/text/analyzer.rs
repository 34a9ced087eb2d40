//! Turns text into search terms: English stems, identifiers whole and split, CJK unigrams and
//! bigrams.

use std::borrow::Cow;

use unicode_normalization::char::is_combining_mark;
use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfkc_quick};

use super::function_words;
use super::stem::english_stem;

/// Raise this with any change to the terms of a text. A store with another version rebuilds its
/// index.
pub const VERSION: i64 = 1;
/// Longer words are data, and stemming or splitting them only costs time.
const MAX_WORD_LEN: usize = 64;

/// The part that a term plays in its text.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Word,
    /// A word such as "the", or a character of a particle or question word.
    Function,
    /// A whole identifier or path, emitted in addition to its parts.
    Whole,
    /// One character of a script without spaces.
    Character,
    /// Two such characters side by side.
    Pair,
}

/// Hashes a term. The index stores only these hashes, so its entries have a fixed width and hold no
/// readable text.
pub fn term_id(term: &str) -> u64 {
    let fnv = term.bytes().fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3)
    });
    // Mixed further, because lookups estimate a term's position from its high bits.
    let mixed = (fnv ^ (fnv >> 32)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    mixed ^ (mixed >> 29)
}

/// What the index keeps of one text.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Terms {
    /// Term ids in ascending order, each with how often it occurs.
    pub counts: Vec<(u64, u8)>,
    /// The text's length for BM25, which leaves out `Function` and `Whole` terms.
    pub length: u32,
}

impl Terms {
    pub fn of(text: &str) -> Self {
        let mut ids = Vec::new();
        let mut length = 0;
        analyze(text, &mut |term, role| {
            ids.push(term_id(term));
            length += u32::from(!matches!(role, Role::Function | Role::Whole));
        });
        ids.sort_unstable();
        let counts = ids
            .chunk_by(|a, b| a == b)
            .map(|run| (run[0], u8::try_from(run.len()).unwrap_or(u8::MAX)))
            .collect();
        Self { counts, length }
    }

    /// The Dice coefficient of the two texts' sets of terms, from 0 to 1.
    pub fn overlap(&self, other: &Self) -> f32 {
        let shared = self
            .counts
            .iter()
            .filter(|(id, _)| {
                other
                    .counts
                    .binary_search_by_key(id, |count| count.0)
                    .is_ok()
            })
            .count();
        2.0 * shared as f32 / (self.counts.len() + other.counts.len()).max(1) as f32
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Script {
    Spaced,
    /// Chinese, Japanese and the scripts of South-East Asia.
    Unspaced,
    Hangul,
    Emoji,
    None,
}

fn script(c: char) -> Script {
    match c as u32 {
        0..0x80 if c.is_ascii_alphanumeric() => Script::Spaced,
        0..0x80 | 0x30fb | 0xfe00..=0xfe0f => Script::None,
        0xac00..=0xd7af | 0x1100..=0x11ff => Script::Hangul,
        0x3005
        | 0x3040..=0x30ff
        | 0x3400..=0x9fff
        | 0xf900..=0xfaff
        | 0x2_0000..=0x3_ffff
        | 0x0e00..=0x0eff
        | 0x1000..=0x109f
        | 0x1780..=0x17ff => Script::Unspaced,
        0x2600..=0x27bf | 0x1_f300..=0x1_faff => Script::Emoji,
        _ if c.is_alphanumeric() || is_combining_mark(c) => Script::Spaced,
        _ => Script::None,
    }
}

/// The ids of terms that every text containing this one has too.
///
/// The first and last words are left out, since their neighbours could join them. Characters of
/// Chinese, Japanese or Korean are terms wherever they stand.
pub fn terms_in_any_context(text: &str) -> Vec<u64> {
    let mut ids = Vec::new();
    if let Some((first, last)) = text.find(' ').zip(text.rfind(' ')) {
        analyze(&text[first..last], &mut |term, _| ids.push(term_id(term)));
    }
    analyze(text, &mut |term, role| {
        if role == Role::Pair {
            ids.push(term_id(term));
        }
    });
    ids
}

/// Calls `emit` with each term of the text.
pub fn analyze(text: &str, emit: &mut dyn FnMut(&str, Role)) {
    let is_normal = text.is_ascii()
        || (!text.contains('’') && is_nfkc_quick(text.chars()) == IsNormalized::Yes);
    let text: Cow<'_, str> = if is_normal {
        text.into()
    } else {
        text.nfkc()
            .map(|c| if c == '’' { '\'' } else { c })
            .collect::<String>()
            .into()
    };
    let mut rest = text.as_ref();
    while let Some(first) = rest.chars().next() {
        let kind = script(first);
        let length = match kind {
            Script::Spaced => compound_length(rest),
            Script::Emoji | Script::None => first.len_utf8(),
            _ => rest.find(|c| script(c) != kind).unwrap_or(rest.len()),
        };
        let (run, tail) = rest.split_at(length);
        match kind {
            Script::Spaced => emit_compound(run, emit),
            Script::Unspaced => emit_characters(run, &function_words::mark_unspaced(run), emit),
            Script::Hangul => emit_characters(run, &function_words::mark_hangul(run), emit),
            Script::Emoji => emit(run, Role::Word),
            Script::None => {}
        }
        rest = tail;
    }
}

/// The length in bytes of the leading words joined by punctuation, as in `user_id`, `src/a.rs`,
/// `std::fs` and `C++`.
fn compound_length(text: &str) -> usize {
    let is_word = |c: char| script(c) == Script::Spaced;
    let mut end = 0;
    loop {
        end += text[end..]
            .find(|c| !is_word(c))
            .unwrap_or(text.len() - end);
        let tail = &text[end..];
        let joiner = tail
            .bytes()
            .take(2)
            .take_while(|byte| b"_-./:'".contains(byte))
            .count();
        if joiner == 0 || !tail[joiner..].starts_with(is_word) {
            let sign = ["++", "#"]
                .iter()
                .find(|sign| end <= 3 && tail.starts_with(**sign));
            return end + sign.map_or(0, |sign| sign.len());
        }
        end += joiner;
    }
}

/// Emits the terms of a word, identifier or path: its parts, and the wholes that they form.
fn emit_compound(text: &str, emit: &mut dyn FnMut(&str, Role)) {
    if text.ends_with(['+', '#']) {
        return emit(&fold(text), Role::Word);
    }
    let text = match text.rsplit_once('\'') {
        Some((_, "t" | "T")) => return emit("not", Role::Function),
        Some((word, ending)) if ["s", "d", "m", "re", "ve", "ll"].contains(&ending) => word,
        _ => text,
    };
    let pieces = |text, separators: &'static [char]| {
        str::split(text, separators).filter(|piece| !piece.is_empty())
    };
    let names = pieces(text, &['.', '/', ':']);
    if names.clone().nth(1).is_some() {
        emit(&fold(text), Role::Whole);
    }
    for name in names {
        // `user_service`, `user-service` and `UserService` are one name.
        let mut parts = 0;
        for part in pieces(name, &['_', '-', '\'']).flat_map(split_case) {
            let word = fold(part);
            let role = if function_words::is_english(&word) {
                Role::Function
            } else {
                Role::Word
            };
            emit(&stem(&word), role);
            parts += 1;
        }
        if parts > 1 {
            emit(
                &stem(&fold(&name.replace(['_', '-', '\''], ""))),
                Role::Whole,
            );
            let words = pieces(name, &['_', '-'])
                .filter(|word| word.len() < name.len() && split_case(word).len() > 1);
            words.for_each(|word| emit(&stem(&fold(word)), Role::Whole));
        }
    }
}

/// Splits `parseHTTPResponse2xx` at changes of case, and where a long word meets a number.
fn split_case(word: &str) -> Vec<&str> {
    let bytes = word.as_bytes();
    let is_hash = bytes.len() >= 7 && bytes.iter().all(u8::is_ascii_hexdigit);
    if is_hash || bytes.len() > MAX_WORD_LEN {
        return vec![word];
    }
    let mut parts = Vec::new();
    let mut start = 0;
    for at in 1..bytes.len() {
        let before = bytes[at - 1];
        let here = bytes[at];
        let next = bytes.get(at + 1);
        let is_plural_acronym = next == Some(&b's')
            && bytes
                .get(at + 2)
                .is_none_or(|after| !after.is_ascii_lowercase());
        let starts_word = here.is_ascii_uppercase()
            && (before.is_ascii_lowercase()
                || (before.is_ascii_alphanumeric()
                    && next.is_some_and(u8::is_ascii_lowercase)
                    && !is_plural_acronym));
        let starts_number =
            here.is_ascii_digit() && before.is_ascii_alphabetic() && at - start >= 4;
        let starts_unit =
            here.is_ascii_alphabetic() && bytes[start..at].iter().all(u8::is_ascii_digit);
        if starts_word || starts_number || starts_unit {
            parts.push(&word[start..at]);
            start = at;
        }
    }
    parts.push(&word[start..]);
    parts
}

/// Folds case, and drops the accents of Latin, Greek and Cyrillic letters.
fn fold(word: &str) -> Cow<'_, str> {
    if !word.is_ascii() {
        caseless::default_case_fold_str(word)
            .nfd()
            .filter(|c| !('\u{300}'..='\u{36f}').contains(c))
            .collect::<String>()
            .into()
    } else if word.bytes().any(|byte| byte.is_ascii_uppercase()) {
        word.to_ascii_lowercase().into()
    } else {
        word.into()
    }
}

fn stem(word: &str) -> Cow<'_, str> {
    let is_english = (3..=MAX_WORD_LEN).contains(&word.len())
        && word.bytes().all(|byte| byte.is_ascii_lowercase());
    if is_english {
        english_stem(word).into()
    } else {
        word.into()
    }
}

/// Emits each character and each pair. `is_function` has one flag per character.
fn emit_characters(run: &str, is_function: &[bool], emit: &mut dyn FnMut(&str, Role)) {
    let mut previous = None;
    for ((start, c), &is_function) in run.char_indices().zip(is_function) {
        let end = start + c.len_utf8();
        emit(
            &run[start..end],
            if is_function {
                Role::Function
            } else {
                Role::Character
            },
        );
        if let Some((previous_start, was_function)) = previous {
            // A pair with a particle in it may still be a word, as in 目的 or 평가.
            let role = match (was_function, is_function) {
                (false, false) => Role::Pair,
                (true, true) => Role::Function,
                _ => Role::Whole,
            };
            emit(&run[previous_start..end], role);
        }
        previous = Some((start, is_function));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn terms(text: &str) -> Vec<String> {
        let mut terms = Vec::new();
        analyze(text, &mut |term, _| terms.push(term.to_owned()));
        terms
    }

    #[test]
    fn identifiers_are_kept_whole_and_split() {
        assert_eq!(terms("UserService"), ["user", "servic", "userservic"]);
        assert_eq!(terms("user_service"), terms("UserService"));
        assert_eq!(
            terms("parseHTTPResponse"),
            ["pars", "http", "respons", "parsehttprespons"]
        );
        assert_eq!(terms("src/a.rs"), ["src/a.rs", "src", "a", "rs"]);
        assert_eq!(terms("C++, C# and C"), ["c++", "c#", "and", "c"]);
        assert_eq!(terms("URLs 30s"), ["url", "30", "s", "30s"]);
    }

    #[test]
    fn scripts_are_split_apart_and_cjk_gives_pairs() {
        assert_eq!(
            terms("重跑gen-itgc后"),
            ["重", "跑", "重跑", "gen", "itgc", "genitgc", "后"]
        );
        assert_eq!(terms("캐시는"), ["캐", "시", "캐시", "는", "시는"]);
    }

    #[test]
    fn width_case_and_accents_are_folded() {
        assert_eq!(
            terms("ＲＥＤＩＳ Café STRASSE ｶﾅ"),
            terms("redis cafe straße カナ")
        );
    }
}
