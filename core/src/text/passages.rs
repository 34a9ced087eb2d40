//! Splits a long text into passages, which are indexed, embedded and shown one by one.
//!
//! The split is not stored, so changing it needs a new `analyzer::VERSION`.

use std::ops::Range;

/// A text up to this length is not split. Lengths count a CJK character as two.
const MAX_UNSPLIT: usize = 800;
/// A passage ends with a paragraph from the first of these lengths if that ends in a full stop, and
/// otherwise from the second. Joining paragraphs would blur what each is about.
const PARAGRAPH_LENGTHS: (usize, usize) = (50, 200);
/// Those lengths grow for a huge text, so that it has at most about this many passages.
const MAX_PASSAGES: usize = 1000;
/// Failing that, a passage ends at the strongest boundary between these lengths.
const LENGTHS: (usize, usize) = (400, 700);
/// The next passage repeats the sentences that start within this length of the end.
const OVERLAP: usize = 160;
/// A word up to this many bytes is whole in some passage, even where a cut falls inside it.
pub const MAX_UNCUT_WORD: usize = OVERLAP / 2;

/// Where a text can be cut, weakest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Boundary {
    Character,
    Word,
    Line,
    Sentence,
    Paragraph,
}

/// The byte ranges of the text's passages, in order. A short text is its own only passage.
pub fn split(text: &str) -> Vec<Range<usize>> {
    split_at(text, paragraph_end)
}

/// As `split`, but into passages of about equal length, whatever the paragraphs. A reply's short
/// paragraphs seldom stand alone.
pub fn split_evenly(text: &str) -> Vec<Range<usize>> {
    split_at(text, |_, _| None)
}

fn split_at(text: &str, paragraph_end: fn(&str, usize) -> Option<usize>) -> Vec<Range<usize>> {
    let is_short = |start: usize| {
        text.len() - start <= MAX_UNSPLIT || advance(text, start, MAX_UNSPLIT) == text.len()
    };
    let whole = || std::iter::once(0..text.len()).collect();
    if is_short(0) || text.trim().is_empty() {
        return whole();
    }
    let mut passages = Vec::new();
    let mut start = 0;
    loop {
        if let Some(end) = paragraph_end(text, start) {
            passages.push(start..end);
            start = end;
        } else if is_short(start) {
            passages.push(start..text.len());
            break;
        } else {
            let window = advance(text, start, LENGTHS.0)..advance(text, start, LENGTHS.1);
            let (kind, end) = boundaries(text, window.clone())
                .max()
                .unwrap_or((Boundary::Character, window.end));
            passages.push(start..end);
            start = boundaries(text, retreat(text, end, OVERLAP)..end)
                .find(|(other, _)| *other >= kind.min(Boundary::Line))
                .map_or(end, |(_, at)| at);
        }
    }
    let trimmed = |range: Range<usize>| {
        let rest = text[range.clone()].trim_start();
        let start = range.end - rest.len();
        (!rest.is_empty()).then(|| start..start + rest.trim_end().len())
    };
    passages.into_iter().filter_map(trimmed).collect()
}

/// Where the next paragraph starts, if the passage from `start` should end there.
fn paragraph_end(text: &str, start: usize) -> Option<usize> {
    let after = |length: usize| advance(text, start, length.max(text.len() / MAX_PASSAGES));
    let long_enough = after(PARAGRAPH_LENGTHS.1);
    // A heading, or a line that introduces a list, stays with what follows.
    let is_complete = |end: usize| {
        end >= long_enough
            || text[..end]
                .trim_end()
                .ends_with(['.', '!', '?', '。', '！', '？'])
    };
    boundaries(text, after(PARAGRAPH_LENGTHS.0)..after(LENGTHS.1))
        .find(|(kind, at)| *kind == Boundary::Paragraph && is_complete(*at))
        .map(|(_, at)| at)
}

/// The text of each passage.
pub fn texts(text: &str) -> impl Iterator<Item = &str> {
    split(text).into_iter().map(|range| &text[range])
}

/// How many bytes the characters take that add up to at most `length`.
fn bytes_within(characters: impl Iterator<Item = char>, length: usize) -> usize {
    let mut total = 0;
    characters
        .take_while(|c| {
            total += super::prose::width(*c);
            total <= length
        })
        .map(char::len_utf8)
        .sum()
}

fn advance(text: &str, from: usize, length: usize) -> usize {
    from + bytes_within(text[from..].chars(), length)
}

fn retreat(text: &str, from: usize, length: usize) -> usize {
    from - bytes_within(text[..from].chars().rev(), length)
}

/// The boundary before each character in the range that is not white space.
fn boundaries(text: &str, range: Range<usize>) -> impl Iterator<Item = (Boundary, usize)> {
    let starts = text[range.clone()]
        .char_indices()
        .filter(|(_, c)| !c.is_whitespace());
    starts.map(move |(offset, c)| {
        let at = range.start + offset;
        (boundary_before(&text[..at], c), at)
    })
}

fn boundary_before(before: &str, next: char) -> Boundary {
    const CLOSERS: [char; 6] = ['"', '\'', ')', '”', '」', '）'];
    let words = before.trim_end();
    let gap = &before[words.len()..];
    let last = words
        .strip_suffix(CLOSERS)
        .unwrap_or(words)
        .chars()
        .next_back();
    let line_breaks = gap.bytes().filter(|byte| *byte == b'\n').count();
    match last {
        _ if line_breaks > 1 => Boundary::Paragraph,
        Some('。' | '！' | '？') if !CLOSERS.contains(&next) => Boundary::Sentence,
        Some('.' | '!' | '?') if !gap.is_empty() => Boundary::Sentence,
        _ if line_breaks == 1 => Boundary::Line,
        Some('，' | '、' | '；') => Boundary::Word,
        _ if !gap.is_empty() => Boundary::Word,
        _ => Boundary::Character,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_text_is_one_passage() {
        for text in ["", " a ", &"word ".repeat(160), &"字".repeat(400)] {
            assert_eq!(texts(text).collect::<Vec<_>>(), [text]);
        }
    }

    #[test]
    fn passages_are_whole_sentences() {
        for sentence in [
            "The node is drained first. ",
            "先把节点排空，再重启。",
            "노드를 먼저 비운다. ",
        ] {
            let text = sentence.repeat(200);
            assert!(split(&text).len() > 4);
            for passage in texts(&text) {
                assert_eq!(passage.replace(sentence.trim(), "").trim(), "");
            }
        }
    }

    #[test]
    fn a_paragraph_is_a_passage_and_keeps_its_heading() {
        let fact = "The staging database is restored from a snapshot every night.";
        let filler = "Nothing here matters much. ".repeat(20);
        let text = format!("{filler}\n\n{fact}\n\n## Backups\n\n{fact}\n\n{filler}");
        let headed = format!("## Backups\n\n{fact}");
        assert_eq!(
            texts(&text).collect::<Vec<_>>(),
            [filler.trim(), fact, &headed, filler.trim()]
        );
        let huge = format!("{fact}\n\n").repeat(crate::support::limits::CONTENT_BYTES / 63);
        assert!(split(&huge).len() <= MAX_PASSAGES);
    }

    #[test]
    fn any_text_is_covered_by_passages_of_bounded_length() {
        let pieces = [
            "a", "word", " ", "\n", "\n\n", ". ", "。", "字", "🦀", ")", "é",
        ];
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let run = |rng: &mut fastrand::Rng| {
                let count = if rng.u8(..) < 8 { 900 } else { 1 };
                pieces[rng.usize(..pieces.len())].repeat(count)
            };
            let text: String = (0..rng.usize(..400)).map(|_| run(&mut rng)).collect();
            let mut covered = 0;
            for passage in split(&text) {
                assert!(text[covered..passage.start.max(covered)].trim().is_empty());
                assert!(text[passage.clone()].chars().count() <= MAX_UNSPLIT);
                covered = covered.max(passage.end);
            }
            assert!(text[covered..].trim().is_empty());
        }
    }
}
