//! Retrospectives. A day's lines are built from its turns, fragments and commits, and each longer
//! period is built from the level below.

mod build;
pub(crate) mod commits;
pub(crate) mod day;
pub(crate) mod files;
pub(crate) mod markdown;
mod period;
mod wording;

pub use self::build::{Retro, Retrospective};
pub(crate) use self::build::{build_retro, keep_days_before};
pub use self::period::Level;
use crate::model::{Line, Section};

/// Picks up to `limit` lines per section from the parts of a period: first each part's
/// highest-weighted line, then each part's second, and so on. Drops repeated lines, and open items
/// that were done within the period.
pub fn condensed(parts: Vec<Vec<Line>>, limit: usize) -> Vec<Line> {
    let done: Vec<_> = parts
        .iter()
        .flatten()
        .filter(|line| line.section == Section::Done)
        .flat_map(|line| line.citations.clone())
        .collect();
    let mut kept = Vec::new();
    for section in Section::ALL {
        let mut ranked = Vec::new();
        for part in &parts {
            let is_settled = |line: &Line| {
                line.section == Section::Open && line.citations.iter().any(|id| done.contains(id))
            };
            let mut own: Vec<_> = part
                .iter()
                .filter(|line| line.section == *section && !is_settled(line))
                .collect();
            own.sort_by_key(|line| std::cmp::Reverse(line.weight));
            ranked.extend(own.into_iter().enumerate());
        }
        ranked.sort_by_key(|(rank, line)| (*rank, std::cmp::Reverse(line.weight)));
        let mut seen = std::collections::HashSet::new();
        kept.extend(
            ranked
                .into_iter()
                .map(|(_, line)| line)
                .filter(|line| seen.insert((&line.text, &line.outcome)))
                .take(limit)
                .cloned(),
        );
    }
    kept.sort_by_key(|line| line.at);
    kept
}
