//! Turns text into search terms: English stems, identifiers whole and split, CJK unigrams and
//! bigrams, and stems in the text's other languages.

use std::borrow::Cow;

use unicode_normalization::char::is_combining_mark;
use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfkc_quick};

use super::function_words;
use super::languages::{self, Languages};
use super::passages::MAX_UNCUT_WORD;
use super::stem::Stems;

/// Raise this with any change to the terms of a text. A store with an older version rebuilds its
/// index.
pub const VERSION: i64 = 2;
/// An index of this version or later has every term that a query had then, so it still works.
pub const OLDEST_USABLE_VERSION: i64 = 1;
/// Longer words are data, and stemming or splitting them only costs time.
pub(super) const MAX_WORD_LEN: usize = 64;
/// What joins the words of an identifier or path.
const JOINERS: [char; 5] = ['_', '-', '.', '/', ':'];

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

/// A term, and what is known of its source.
#[derive(Clone, Copy)]
pub(super) struct Token<'a> {
    pub term: &'a str,
    pub role: Role,
    /// The word as typed. Empty for a `Whole` term and in scripts without spaces.
    pub typed: &'a str,
    /// See [`languages::most_points`].
    points: u32,
    /// An index of version 1 lacks the term, so it must not change the text's length.
    is_extra: bool,
}

impl<'a> Token<'a> {
    fn new(term: &'a str, role: Role) -> Self {
        Self {
            term,
            role,
            typed: "",
            points: 0,
            is_extra: false,
        }
    }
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
    /// The text's length for BM25, which leaves out `Function` and `Whole` terms, tagged stems
    /// and markers.
    pub length: u32,
}

impl Terms {
    /// The terms of [`analyze`], and for each language that the text seems to be in, a marker and
    /// the tagged stems of its words.
    pub fn of(text: &str) -> Self {
        let mut tally = Tally::of(text);
        if tally.has_non_ascii_word || languages::may_be_foreign(tally.points, tally.length) {
            add_tagged_stems(text, &mut tally.ids);
        }
        tally.into_terms()
    }

    /// The terms of each of the text's passages, as the index holds them.
    pub fn by_passage(text: &str) -> Vec<Self> {
        super::passages::texts(text).map(Self::of).collect()
    }

    /// The terms of [`analyze`] alone. These suit [`Self::overlap`], because two texts that are
    /// nearly the same may still get different languages.
    pub fn as_written(text: &str) -> Self {
        Tally::of(text).into_terms()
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

/// The terms of a text, and the signs of other languages that come for free with them.
#[derive(Default)]
struct Tally {
    ids: Vec<u64>,
    length: u32,
    points: u32,
    has_non_ascii_word: bool,
}

impl Tally {
    fn of(text: &str) -> Self {
        let mut tally = Self::default();
        tally.ids.reserve(text.len() / 4);
        scan(text, &mut |token| {
            tally.ids.push(term_id(token.term));
            let is_counted = !matches!(token.role, Role::Function | Role::Whole) && !token.is_extra;
            tally.length += u32::from(is_counted);
            tally.points = tally.points.saturating_add(token.points);
            tally.has_non_ascii_word |= !token.typed.is_ascii();
        });
        tally
    }

    fn into_terms(mut self) -> Terms {
        self.ids.sort_unstable();
        let runs = self.ids.chunk_by(|a, b| a == b);
        let mut counts = Vec::with_capacity(runs.clone().count());
        counts.extend(runs.map(|run| (run[0], u8::try_from(run.len()).unwrap_or(u8::MAX))));
        Terms {
            counts,
            length: self.length,
        }
    }
}

fn add_tagged_stems(text: &str, ids: &mut Vec<u64>) {
    let text = normalized(text);
    let latin = Languages::of_text(&text);
    if latin.is_empty() && text.is_ascii() {
        return;
    }
    let mut present = latin;
    scan(&text, &mut |token| {
        let languages = latin | Languages::by_script(token.typed);
        if token.role == Role::Word && !languages.is_empty() {
            let word = languages::lower_case(token.typed);
            ids.extend(languages.iter().filter_map(|one| one.stem_id(&word)));
            present = present | languages;
        }
    });
    ids.extend(present.iter().map(|language| language.marker_id()));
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
/// The first and last words are left out, since their neighbours could join them, and so is a word
/// that the end of a passage could cut. Characters of Chinese, Japanese or Korean are terms
/// wherever they stand. Tagged stems depend on the whole text, so there are none here.
pub fn terms_in_any_context(text: &str) -> Vec<u64> {
    let mut ids = Vec::new();
    if let Some((first, last)) = text.find(' ').zip(text.rfind(' ')) {
        let words = text[first..last].split(' ');
        for word in words.filter(|word| word.len() <= MAX_UNCUT_WORD) {
            scan(word, &mut |token| {
                if !token.is_extra {
                    ids.push(term_id(token.term));
                }
            });
        }
    }
    if !text.is_ascii() {
        analyze(text, &mut |term, role| {
            if role == Role::Pair {
                ids.push(term_id(term));
            }
        });
    }
    ids
}

/// Calls `emit` with each term of the text, without tagged stems or markers.
pub fn analyze(text: &str, emit: &mut dyn FnMut(&str, Role)) {
    scan(text, &mut |token| emit(token.term, token.role));
}

pub(super) fn normalized(text: &str) -> Cow<'_, str> {
    let is_normal = text.is_ascii()
        || (!text.contains('’') && is_nfkc_quick(text.chars()) == IsNormalized::Yes);
    if is_normal {
        text.into()
    } else {
        text.nfkc()
            .map(|c| if c == '’' { '\'' } else { c })
            .collect::<String>()
            .into()
    }
}

/// Like [`analyze`], with the source of each term.
pub(super) fn scan(text: &str, emit: &mut dyn FnMut(Token<'_>)) {
    let text = normalized(text);
    let stems = &mut Stems::of_thread();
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
            Script::Spaced => emit_compound(run, stems, emit),
            Script::Unspaced => emit_characters(run, &function_words::mark_unspaced(run), emit),
            Script::Hangul => emit_characters(run, &function_words::mark_hangul(run), emit),
            Script::Emoji => emit(Token::new(run, Role::Word)),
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
fn emit_compound(text: &str, stems: &mut Stems, emit: &mut dyn FnMut(Token<'_>)) {
    // Most words have nothing to split at.
    if text.bytes().skip(1).all(|byte| byte.is_ascii_lowercase())
        && text.starts_with(|c: char| c.is_ascii_alphabetic())
    {
        return emit_word(text, stems, emit);
    }
    if text.ends_with(['+', '#']) {
        return emit(Token::new(&fold(text), Role::Word));
    }
    match text.rsplit_once('\'') {
        Some((negated, "t" | "T")) => {
            if let Some((others, _verb)) = negated.rsplit_once(JOINERS) {
                emit_names(others.trim_end_matches(JOINERS), stems, &mut |token| {
                    emit(Token {
                        is_extra: true,
                        ..token
                    });
                });
            }
            emit(Token::new("not", Role::Function));
        }
        Some((word, "s" | "d" | "m" | "re" | "ve" | "ll")) => emit_names(word, stems, emit),
        _ => emit_names(text, stems, emit),
    }
}

fn emit_names(text: &str, stems: &mut Stems, emit: &mut dyn FnMut(Token<'_>)) {
    let pieces = |text, separators: &'static [char]| {
        str::split(text, separators).filter(|piece| !piece.is_empty())
    };
    let names = pieces(text, &['.', '/', ':']);
    if names.clone().nth(1).is_some() {
        emit(Token::new(&fold(text), Role::Whole));
    }
    for name in names {
        // `user_service`, `user-service` and `UserService` are one name.
        let mut parts = 0;
        for part in pieces(name, &['_', '-', '\'']).flat_map(split_case) {
            emit_word(part, stems, emit);
            parts += 1;
        }
        if parts > 1 {
            let mut emit_whole = |whole: &str| {
                stems.look_up(whole, |stem, _| emit(Token::new(stem, Role::Whole)));
            };
            emit_whole(&name.replace(['_', '-', '\''], ""));
            pieces(name, &['_', '-'])
                .filter(|word| word.len() < name.len() && split_case(word).nth(1).is_some())
                .for_each(emit_whole);
        }
    }
}

fn emit_word(typed: &str, stems: &mut Stems, emit: &mut dyn FnMut(Token<'_>)) {
    stems.look_up(typed, |stem, traits| {
        let role = if traits.is_function {
            Role::Function
        } else {
            Role::Word
        };
        emit(Token {
            typed,
            points: traits.points,
            ..Token::new(stem, role)
        });
    });
}

/// Splits `parseHTTPResponse2xx` at changes of case, and where a long word meets a number.
fn split_case(word: &str) -> impl Iterator<Item = &str> {
    let is_hash = word.len() >= 7 && word.bytes().all(|byte| byte.is_ascii_hexdigit());
    let is_data = is_hash || word.len() > MAX_WORD_LEN;
    let mut rest = word;
    std::iter::from_fn(move || {
        let end = (1..rest.len()).find(|at| !is_data && starts_part(rest.as_bytes(), *at));
        let part;
        (part, rest) = rest.split_at(end.unwrap_or(rest.len()));
        (!part.is_empty()).then_some(part)
    })
}

/// Whether the part that `bytes` begins with ends before `at`.
fn starts_part(bytes: &[u8], at: usize) -> bool {
    let before = bytes[at - 1];
    let here = bytes[at];
    let next = bytes.get(at + 1);
    let is_plural_acronym = || {
        next == Some(&b's')
            && bytes
                .get(at + 2)
                .is_none_or(|after| !after.is_ascii_lowercase())
    };
    let starts_word = here.is_ascii_uppercase()
        && (before.is_ascii_lowercase()
            || (before.is_ascii_alphanumeric()
                && next.is_some_and(u8::is_ascii_lowercase)
                && !is_plural_acronym()));
    let starts_number = here.is_ascii_digit() && before.is_ascii_alphabetic() && at >= 4;
    let starts_unit = here.is_ascii_alphabetic() && bytes[..at].iter().all(u8::is_ascii_digit);
    starts_word || starts_number || starts_unit
}

/// Folds case, and drops the accents of Latin, Greek and Cyrillic letters.
pub(super) fn fold(word: &str) -> Cow<'_, str> {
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

/// Emits each character and each pair. `is_function` has one flag per character.
fn emit_characters(run: &str, is_function: &[bool], emit: &mut dyn FnMut(Token<'_>)) {
    let mut emit = |term, role| emit(Token::new(term, role));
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

    #[test]
    fn a_negation_keeps_the_words_joined_to_it() {
        assert_eq!(terms("can't"), ["not"]);
        assert_eq!(terms("foo/can't"), ["foo", "not"]);
        assert_eq!(terms("a.rs::won’t"), ["a.rs", "a", "rs", "not"]);
        assert_eq!(Terms::of("foo/can't run").length, 1);
    }

    #[test]
    fn tagged_stems_only_add_terms() {
        let text = "Die Bestellungen werden nachts exportiert";
        let (all, written) = (Terms::of(text), Terms::as_written(text));
        assert_eq!((all.length, written.length), (5, 5));
        assert!(written.counts.iter().all(|term| all.counts.contains(term)));
        // Three stems and a marker.
        assert_eq!((all.counts.len(), written.counts.len()), (9, 5));
    }

    #[test]
    fn terms_in_any_context_are_inner_uncut_words_and_pairs() {
        let long = "x/".repeat(MAX_UNCUT_WORD);
        for (text, expected) in [
            (&*format!("first caches {long} b last"), &["cach", "b"][..]),
            ("Мы храним заказы здесь", &["храним", "заказы"]),
            ("one foo/can't two", &["not"]),
            ("缓存", &["缓存"]),
            ("two words", &[]),
        ] {
            let expected: Vec<_> = expected.iter().map(|term| term_id(term)).collect();
            assert_eq!(terms_in_any_context(text), expected, "{text}");
        }
    }

    #[test]
    fn a_callback_may_analyze_too() {
        let mut inner = Vec::new();
        analyze("running", &mut |_, _| inner = terms("caches"));
        assert_eq!(inner, ["cach"]);
    }
}
