//! Judges whether a later text puts an earlier one out of date.
//!
//! The classifier alone is too eager on real talk, where most remarks are about the same few files.
//! So a change must also be said in so many words, about words that both texts have.

use std::sync::LazyLock;

use crate::capture::classify::{Said, UTTERANCES, bearing};
use crate::capture::markers;
use crate::text::{Words, prose};

/// The classifier knows no longer texts, and those mostly say several things.
const MAX_LENGTH: usize = 280;
/// The probability of one subject that a doubt needs, and that a verdict needs.
const SAME_SUBJECT: [f32; 2] = [0.5, 0.8];
/// The probability of being out of date that is possible, likely, and beyond doubt.
const OUTDATED: [f32; 3] = [0.3, 0.4, 0.85];
/// From this probability of being a task or a report, a remark states no new value.
const TASK_SHARE: f32 = 0.8;
const MIN_SHARED_WORDS: usize = 2;
/// The two probabilities that a verdict needs if the texts share only one word.
const SAME_SUBJECT_BY_ONE_WORD: f32 = 0.95;
const OUTDATED_BY_ONE_WORD: f32 = 0.7;
/// The share of its words that a statement keeps when its amount changes. The amount and its unit are
/// among those that it loses.
const MIN_COVERAGE_BY_AMOUNT: f32 = 0.4;
/// What both need if the later text announces a swap.
const SWAP_SHARE: f32 = 0.65;

/// Words that any two statements may share, memcore's own labels among them.
static COMMON_WORDS: LazyLock<Words> = LazyLock::new(|| {
    Words::of(
        "use always never now decide drop go make set run want need keep put get new add change \
         switch ok let dont remember todo project repo code file 统一 使用 决定 一律 以后 现在 不要 需要 \
         항상 사용 이제 앞으로 하기로 chose agreed approved 选定 已同意 선택 합의 1 2 3 4",
    )
});

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outdated {
    No,
    Possibly,
    Yes,
    BeyondDoubt,
}

/// The verdict on `earlier`, and a score by which to rank several of those.
pub fn judge(earlier: Said<'_>, later: Said<'_>, is_todo: bool) -> (Outdated, f32) {
    let words = Words::of(earlier.0).without(&COMMON_WORDS);
    let shared = words.shared_with(&Words::of(later.0));
    if shared == 0
        || prose::length(earlier.0).max(prose::length(later.0)) > MAX_LENGTH
        || markers::names_other_part(earlier.0, later.0)
    {
        return (Outdated::No, 0.0);
    }
    let found = bearing(earlier, later, is_todo);
    let comparison = found.comparison;
    // "Logs are kept 7 days" and "logs are now kept 30 days" need no classifier.
    let is_new_amount = !is_todo
        && comparison.differs_in_amount
        && !comparison.names_sibling
        && comparison.coverage[0] >= MIN_COVERAGE_BY_AMOUNT;
    let is_said = if is_todo {
        markers::ends_work(later.0) && !markers::leaves_work(later.0)
    } else {
        let is_task = || {
            UTTERANCES
                .classify(later.0, later.1)
                .probability_of(&["command", "report", "question", "chatter"])
                >= TASK_SHARE
        };
        // A text that has all the words of the other only repeats it.
        markers::marks_change(later.0)
            && comparison.coverage[0] < 0.95
            && (comparison.differs_in_number || !is_task())
    };
    let is_same = found.same_subject >= SAME_SUBJECT[1]
        && (shared >= MIN_SHARED_WORDS.min(words.len())
            || comparison.differs_in_amount
            || (found.same_subject > SAME_SUBJECT_BY_ONE_WORD
                && found.outdates >= OUTDATED_BY_ONE_WORD));
    // After "we switched formatters", the two tools' names are all that could be shared.
    let is_same = is_same
        || (markers::marks_swap(later.0)
            && !comparison.names_sibling
            && found.same_subject.min(found.outdates) >= SWAP_SHARE);
    let is_clear = found.outdates >= OUTDATED[2];
    let verdict = match () {
        () if is_same && is_said && is_clear => Outdated::BeyondDoubt,
        () if is_same && is_said && (is_new_amount || found.outdates >= OUTDATED[1]) => {
            Outdated::Yes
        }
        () if is_same && is_new_amount && is_clear => Outdated::Yes,
        () if found.same_subject >= SAME_SUBJECT[0]
            && found.outdates >= OUTDATED[0]
            && (is_said || (is_same && is_clear)) =>
        {
            Outdated::Possibly
        }
        () => Outdated::No,
    };
    (verdict, found.same_subject * found.outdates)
}
