//! Decides what verdict a thread has ended in.

use std::collections::HashSet;

use super::answers::{self, Answer};
use super::comment::Comment;
use crate::review::diff::{Mark, marked_lines};
use crate::review::requests::{Review, Verdict};
use crate::support::limits;
use crate::text::truncate;

const MAX_REASON_LEN: usize = 500;

/// Whose word counts.
pub struct Trust {
    /// The logins that have commented as maintainers.
    pub maintainers: HashSet<String>,
    /// Whether a thumbs-down counts if it is not known who gave it.
    pub has_trusted_reactions: bool,
}

pub struct ThreadOutcome {
    pub review: Review,
    /// If not, the verdict is only a candidate.
    pub is_clear: bool,
}

/// `replies` are in the order in which they were written.
pub fn outcome(first: &Comment, replies: &[Comment], trust: &Trust) -> Option<ThreadOutcome> {
    if first.details.is_by_outsider()
        || answers::is_chatter(&first.body)
        || first.body.len() > limits::QUERY_BYTES
    {
        return None;
    }
    let mut answered: Option<ThreadOutcome> = None;
    for reply in replies
        .iter()
        .filter(|reply| reply.details.is_by_maintainer())
    {
        let (verdict, is_clear) = match (answers::read(&reply.body), &answered) {
            (Answer::Courtesy, _) => continue,
            (Answer::Clear(verdict), _) => (verdict, true),
            // A discussion that goes on after a dismissal puts it in doubt. Other verdicts hide nothing.
            (Answer::Unclear(_), Some(earlier))
                if earlier.is_clear && earlier.review.verdict != Verdict::Dismissed =>
            {
                continue;
            }
            (Answer::Unclear(verdict), _) => (verdict, false),
        };
        let mut review = review_of(first, verdict, &truncate(&reply.body, MAX_REASON_LEN));
        review.peer.clone_from(&reply.author);
        review.at = reply.created_at.clone().map(Into::into).or(review.at);
        answered = Some(ThreadOutcome { review, is_clear });
    }
    // A thumbs-down does not outweigh what a maintainer wrote.
    let thumbs_down = answered.is_none().then(|| by_thumbs_down(first, trust));
    let mut all: Vec<_> = [answered, by_resolution(first, trust), thumbs_down.flatten()]
        .into_iter()
        .flatten()
        .collect();
    all.sort_by_key(|outcome| !outcome.is_clear);
    all.into_iter().next()
}

/// Resolving a thread says nothing by itself, but the reason given for it does. The author of a pull
/// request can resolve its threads, so it matters who did.
fn by_resolution(first: &Comment, trust: &Trust) -> Option<ThreadOutcome> {
    let details = &first.details;
    let (verdict, reason) = match details.resolution.as_deref()? {
        "ADDRESSED" => (Verdict::Fixed, "Resolved as addressed"),
        "INVALID" => (Verdict::Dismissed, "Resolved as invalid"),
        "WONT_FIX" => (Verdict::Dismissed, "Resolved as won't fix"),
        _ => return None,
    };
    let mut review = review_of(first, verdict, reason);
    review.peer.clone_from(&details.resolved_by);
    let is_clear = details
        .resolved_by
        .as_ref()
        .is_some_and(|login| trust.maintainers.contains(login));
    (details.resolved == Some(true)).then_some(ThreadOutcome { review, is_clear })
}

fn by_thumbs_down(first: &Comment, trust: &Trust) -> Option<ThreadOutcome> {
    let details = &first.details;
    let is_trusted = match &details.thumbs_down_by {
        Some(logins) => logins.iter().any(|login| trust.maintainers.contains(login)),
        None => trust.has_trusted_reactions,
    };
    (details.is_by_bot() && details.reaction_count("-1") > 0).then(|| ThreadOutcome {
        review: review_of(first, Verdict::Dismissed, "It got a thumbs-down"),
        is_clear: is_trusted && details.reaction_count("+1") == 0,
    })
}

fn review_of(first: &Comment, verdict: Verdict, reason: &str) -> Review {
    let mut review = Review::new(&first.body, verdict)
        .reason(reason)
        .key(super::verdict_key(&first.id));
    review.path = first.file.as_ref().map(|file| file.path.clone());
    review.code = commented_code(first);
    review.reference.clone_from(&first.details.reference);
    review.at = first.created_at.clone().map(Into::into);
    review
}

/// The lines that the comment is on, which end its hunk.
fn commented_code(comment: &Comment) -> Option<String> {
    let hunk = comment.details.hunk.as_deref()?;
    let body = hunk
        .strip_prefix("@@")
        .map_or(Some(hunk), |rest| Some(rest.split_once('\n')?.1))?;
    let mut lines: Vec<_> = marked_lines(body).collect();
    let other_side = if lines.last()?.0 == Mark::Removed {
        Mark::Added
    } else {
        Mark::Removed
    };
    lines.retain(|(mark, _)| *mark != other_side);
    let count = comment.details.hunk_lines.unwrap_or(1) as usize;
    let own = lines[lines.len().saturating_sub(count)..]
        .iter()
        .map(|(_, text)| *text);
    let code = own.collect::<Vec<_>>().join("\n");
    Some(code).filter(|code| !code.trim().is_empty() && code.len() <= limits::QUERY_BYTES)
}
