//! The one line that tells the user what was remembered, and how to undo it.
//!
//! It comes with the next prompt, because Claude Code does not show what a background hook prints.

use memcore::{Fragment, Status};

use crate::render::{cut, one_line};

const QUOTED_COLUMNS: usize = 70;
/// With more news than this, the line points to the list.
const MAX_IDS: usize = 3;

pub fn line(remembered: &[Fragment]) -> Option<String> {
    let of_status = |status| -> Vec<&Fragment> {
        remembered
            .iter()
            .filter(|fragment| fragment.status == status)
            .collect()
    };
    let kinds = [
        (of_status(Status::Active), "remembered", "rm"),
        (of_status(Status::Superseded), "replaced", "restore"),
        (of_status(Status::Done), "closed", "restore"),
    ];
    let mut news = Vec::new();
    let mut commands = Vec::new();
    for (fragments, verb, command) in kinds {
        let Some(last) = fragments.last() else {
            continue;
        };
        let words = cut(
            one_line(
                last.content
                    .lines()
                    .next()
                    .unwrap_or_default()
                    .trim_end_matches(['.', '。']),
            ),
            QUOTED_COLUMNS,
        );
        let more = match fragments.len() - 1 {
            0 => String::new(),
            more => format!(" and {more} more"),
        };
        news.push(format!("{verb} \"{words}\"{more}"));
        commands.extend(
            fragments
                .iter()
                .map(|fragment| format!("`memcore {command} {}`", fragment.id)),
        );
    }
    let undo = match commands.len() {
        0 => return None,
        1..=MAX_IDS => commands.join(", "),
        _ => "`memcore list --status all`, then `memcore rm ID` or `memcore restore ID`".to_owned(),
    };
    Some(format!("memcore {}. To undo: {undo}", news.join("; ")))
}
