//! Pairs of memories that may conflict, side by side, with one key to choose.

use std::sync::mpsc::{self, Receiver};

use memcore::{Fragment, MemoryStore, NearDuplicates, Result, TidyReport};
use ratatui::Frame;
use ratatui::crossterm::event::KeyCode;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Stylize;
use ratatui::text::Line;
use ratatui::widgets::{Block, Paragraph, Wrap};

use super::app::{App, Screen, target};
use super::detail::paragraphs;
use super::undo::Change;

const MAX_PAIRS: usize = 200;

pub const HINTS: &[(&str, &str)] = &[
    ("1", "keep left"),
    ("2", "keep right"),
    ("b", "both"),
    ("↑↓", "move"),
    ("u", "undo"),
    ("Tab", "next view"),
    ("q", "quit"),
];

pub struct Pairs {
    list: Vec<NearDuplicates>,
    cursor: usize,
    /// Finding them compares every memory, so it runs in the background.
    pub pending: Option<Receiver<Result<TidyReport>>>,
}

impl Pairs {
    pub fn find(store: MemoryStore, kept: usize) -> Self {
        let (sender, receiver) = mpsc::channel();
        let spawned = std::thread::Builder::new()
            .spawn(move || sender.send(store.tidy(Some(MAX_PAIRS + kept))).is_ok());
        Self {
            list: Vec::new(),
            cursor: 0,
            pending: spawned.ok().map(|_| receiver),
        }
    }
}

fn ids(pair: &NearDuplicates) -> (String, String) {
    (pair.older.id.clone(), pair.newer.id.clone())
}

/// Takes the pairs if they have arrived, and returns whether they had.
pub fn receive(app: &mut App) -> bool {
    let Screen::Pairs(pairs) = &mut app.screen else {
        return false;
    };
    let Some(found) = pairs
        .pending
        .as_ref()
        .and_then(|pending| pending.try_recv().ok())
    else {
        return false;
    };
    pairs.pending = None;
    match found {
        Ok(report) => {
            pairs.list = report
                .pairs
                .into_iter()
                .filter(|pair| !app.visit.kept_pairs.contains(&ids(pair)))
                .collect()
        }
        Err(error) => app.show_error(&error),
    }
    true
}

pub fn handle(app: &mut App, code: KeyCode) -> Result<()> {
    let Screen::Pairs(Pairs { list, cursor, .. }) = &mut app.screen else {
        return Ok(());
    };
    let Some(pair) = list.get(*cursor).cloned() else {
        return Ok(());
    };
    match code {
        KeyCode::Down | KeyCode::Char('j') => *cursor += 1,
        KeyCode::Up | KeyCode::Char('k') => *cursor = cursor.saturating_sub(1),
        KeyCode::Char('b') => {
            app.visit.kept_pairs.insert(ids(&list.remove(*cursor)));
            app.message = Some((
                "Both stay, and this pair will not come up again.".to_owned(),
                false,
            ));
        }
        KeyCode::Char(side @ ('1' | '2')) => {
            let (kept, lost) = if side == '1' {
                (pair.older, pair.newer)
            } else {
                (pair.newer, pair.older)
            };
            let after = app.store.supersede(target(&lost), &kept.id)?;
            list.retain(|other| other.older.id != lost.id && other.newer.id != lost.id);
            app.changes.push(vec![Change {
                before: lost,
                after: Some(after),
            }]);
            app.message = Some(("The other one is superseded.".to_owned(), false));
        }
        _ => {}
    }
    *cursor = (*cursor).min(list.len().saturating_sub(1));
    Ok(())
}

pub fn draw(frame: &mut Frame<'_>, pairs: &Pairs, area: Rect) {
    let [title, sides] = Layout::vertical([Constraint::Length(1), Constraint::Fill(1)]).areas(area);
    let Some(pair) = pairs.list.get(pairs.cursor) else {
        let state = if pairs.pending.is_some() {
            "Comparing the memories…"
        } else {
            "No memories conflict."
        };
        return frame.render_widget(Line::from(state).dim(), title);
    };
    let relation = if pair.reversal {
        "the newer may take back the older"
    } else {
        "nearly the same"
    };
    frame.render_widget(
        Line::from(format!(
            "Pair {} of {}: {relation}",
            pairs.cursor + 1,
            pairs.list.len()
        ))
        .bold(),
        title,
    );
    let [left, right] = Layout::horizontal([Constraint::Fill(1); 2]).areas(sides);
    let side = |key: char, fragment: &Fragment| {
        let block = Block::bordered().title(format!(
            " {key}: {}, {} ",
            fragment.created_at.local_date(),
            fragment.kind
        ));
        Paragraph::new(paragraphs(&fragment.content))
            .wrap(Wrap { trim: false })
            .block(block)
    };
    frame.render_widget(side('1', &pair.older), left);
    frame.render_widget(side('2', &pair.newer), right);
}
