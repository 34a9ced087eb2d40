//! Conversations to search and read, with what was injected into each and why.

use memcore::{Conversation, ConversationSearch, MemoryStore, Result, Role, Timestamp, TurnSearch};
use ratatui::Frame;
use ratatui::crossterm::event::{Event, KeyCode};
use ratatui::layout::{Constraint, Layout, Rect, Size};
use ratatui::style::Stylize;
use ratatui::text::Line;
use ratatui::widgets::{Block, List, ListState, Paragraph, Wrap};
use tui_input::Input;

use super::detail::paragraphs;
use super::keys::type_into;
use super::view::{draw_input, head};
use crate::render::count;

const MAX_HITS: usize = 50;
const LINES_PER_PAGE: usize = 10;

/// A conversation, or a passage of one.
struct Entry {
    project: String,
    session: String,
    turn: Option<String>,
    at: Timestamp,
    text: String,
}

pub struct Conversations {
    store: MemoryStore,
    all_projects: bool,
    query: Input,
    pub is_typing: bool,
    entries: Vec<Entry>,
    selection: ListState,
    /// The lines of the conversation that is open, and the first one on screen.
    reading: Option<(Vec<Line<'static>>, usize)>,
    /// The room for those lines when the screen was last drawn.
    room: Size,
}

impl Conversations {
    pub fn of(store: MemoryStore, all_projects: bool) -> Result<Self> {
        let mut own = Self {
            store,
            all_projects,
            query: Input::default(),
            is_typing: false,
            entries: Vec::new(),
            selection: ListState::default(),
            reading: None,
            room: Size::new(78, 20),
        };
        own.load().map(|()| own)
    }

    pub fn hints(&self) -> &'static [(&'static str, &'static str)] {
        match (self.is_typing, &self.reading) {
            (true, _) => &[("Enter", "search"), ("Esc", "clear")],
            (_, Some(_)) => &[("↑↓ PgUp PgDn", "scroll"), ("Esc", "back"), ("q", "quit")],
            _ => &[
                ("Enter", "read"),
                ("/", "search"),
                ("↑↓", "move"),
                ("Tab", "next view"),
                ("q", "quit"),
            ],
        }
    }

    /// Lists the conversations or, for a query, the passages about it and then the turns with its words.
    fn load(&mut self) -> Result<()> {
        let query = self.query.value().trim();
        self.selection.select_first();
        if query.is_empty() {
            let entry = |info: memcore::SessionInfo| Entry {
                text: format!(
                    "{}  {}",
                    count(info.turns, "turn"),
                    info.opening.as_ref().unwrap_or(&info.session)
                ),
                project: info.project,
                session: info.session,
                turn: None,
                at: info.last_at,
            };
            self.entries = self
                .store
                .sessions(self.all_projects)?
                .into_iter()
                .map(entry)
                .collect();
            return Ok(());
        }
        let search = ConversationSearch::new(query)
            .limit(MAX_HITS)
            .touch(false)
            .all_projects(self.all_projects);
        let passages = self.store.search_conversations(search)?.hits.into_iter();
        let mut turns = std::collections::HashSet::new();
        self.entries = passages
            .filter(|hit| turns.insert(hit.turn.clone()))
            .map(|hit| Entry {
                project: hit.project,
                session: hit.session,
                turn: Some(hit.turn),
                at: hit.at,
                text: hit.text,
            })
            .collect();
        for memcore::TurnHit { turn, excerpt, .. } in self.store.search_turns(
            TurnSearch::new(query)
                .limit(MAX_HITS)
                .all_projects(self.all_projects),
        )? {
            if self
                .entries
                .iter()
                .all(|entry| entry.turn.as_ref() != Some(&turn.id))
            {
                self.entries.push(Entry {
                    project: turn.project,
                    session: turn.session,
                    turn: Some(turn.id),
                    at: turn.at,
                    text: excerpt,
                });
            }
        }
        Ok(())
    }

    pub fn handle(&mut self, event: &Event, code: KeyCode) -> Result<()> {
        let step = match code {
            KeyCode::Down | KeyCode::Char('j') => 1,
            KeyCode::Up | KeyCode::Char('k') => -1,
            KeyCode::PageDown | KeyCode::Char(' ') => LINES_PER_PAGE as isize,
            KeyCode::PageUp => -(LINES_PER_PAGE as isize),
            KeyCode::End | KeyCode::Char('G') => isize::MAX,
            KeyCode::Home | KeyCode::Char('g') => isize::MIN,
            _ => 0,
        };
        let moved = |from: usize, length: usize| {
            from.saturating_add_signed(step)
                .min(length.saturating_sub(1))
        };
        match (code, &mut self.reading) {
            (KeyCode::Esc, Some(_)) => self.reading = None,
            (_, Some((lines, top))) => {
                *top = moved(
                    *top,
                    (lines.len() + 1)
                        .saturating_sub(self.room.height.into())
                        .max(*top + 1),
                )
            }
            (KeyCode::Esc, None) => {
                (self.is_typing, self.query) = (false, Input::default());
                self.load()?;
            }
            (KeyCode::Enter, None) if std::mem::take(&mut self.is_typing) => self.load()?,
            _ if self.is_typing => type_into(&mut self.query, event),
            (KeyCode::Char('/'), None) => self.is_typing = true,
            (KeyCode::Enter, None) => {
                if let Some(entry) = self
                    .selection
                    .selected()
                    .and_then(|index| self.entries.get(index))
                {
                    let conversation =
                        self.store.scoped(&entry.project)?.session(&entry.session)?;
                    let (lines, top) = lines_of(&conversation, entry.turn.as_deref());
                    let rows = |lines: &[Line<'_>]| wrapped(lines, self.room.width);
                    self.reading = Some((rows(&lines), rows(&lines[..top]).len()));
                }
            }
            _ => self.selection.select(Some(moved(
                self.selection.selected().unwrap_or(0),
                self.entries.len(),
            ))),
        }
        Ok(())
    }

    pub fn draw(&mut self, frame: &mut Frame<'_>, area: Rect) {
        self.room = Block::bordered().inner(area).as_size();
        if let Some((lines, top)) = &self.reading {
            let shown: Vec<_> = lines
                .iter()
                .skip(*top)
                .take(area.height.into())
                .cloned()
                .collect();
            return frame.render_widget(
                Paragraph::new(shown)
                    .wrap(Wrap { trim: false })
                    .block(Block::bordered().title(" Conversation ")),
                area,
            );
        }
        let [search, list] =
            Layout::vertical([Constraint::Length(1), Constraint::Fill(1)]).areas(area);
        draw_input(frame, "/ ", &self.query, self.is_typing, search);
        let width = usize::from(list.width).saturating_sub(13);
        let rows = self.entries.iter().map(|entry| {
            Line::from_iter([
                format!("{} ", entry.at.local_date()).dim(),
                head(&entry.text, width).into(),
            ])
        });
        let what = if self
            .entries
            .first()
            .is_some_and(|entry| entry.turn.is_some())
        {
            "Turns"
        } else {
            "Conversations"
        };
        let block = Block::bordered().title(format!(" {what}: {} ", self.entries.len()));
        frame.render_stateful_widget(
            List::new(rows)
                .block(block)
                .highlight_style(ratatui::style::Style::new().reversed()),
            list,
            &mut self.selection,
        );
    }
}

/// One line for each row on screen, so that scrolling can reach the end of a long paragraph.
fn wrapped(lines: &[Line<'_>], width: u16) -> Vec<Line<'static>> {
    let rows_of = |line: &Line<'_>| {
        let text = line.to_string();
        let rows = textwrap::wrap(&text, usize::from(width.max(2))).into_iter();
        rows.map(|row| Line::styled(row.into_owned(), line.style))
            .collect::<Vec<_>>()
    };
    lines.iter().flat_map(rows_of).collect()
}

/// The turns, with what was injected before each reply and what was remembered from each turn. Also
/// returns the line at which the turn `wanted` starts.
fn lines_of(conversation: &Conversation, wanted: Option<&str>) -> (Vec<Line<'static>>, usize) {
    let mut lines = Vec::new();
    let mut top = 0;
    let mut injected = conversation.injected.iter().peekable();
    let given = |given: &memcore::Given| {
        let reason = given
            .reason
            .as_ref()
            .map(|reason| format!(", {reason}"))
            .unwrap_or_default();
        [
            Line::from(format!("Injected{reason}:")).yellow(),
            Line::from(format!("  {}", head(&given.fragment.content, 300))).yellow(),
        ]
    };
    for turn in &conversation.turns {
        let is_reply = turn.role != Role::User;
        while let Some(earlier) = injected.next_if(|given| is_reply && given.at <= turn.at) {
            lines.extend(given(earlier));
        }
        if wanted == Some(&turn.id) {
            top = lines.len();
        }
        let speaker = turn
            .peer
            .as_deref()
            .map_or(turn.role.to_string(), |peer| head(peer, 40));
        lines.push(
            Line::from(format!("{speaker}, {}", turn.at.local_minute()))
                .cyan()
                .bold(),
        );
        lines.extend(paragraphs(&turn.text));
        let kept = conversation
            .fragments
            .iter()
            .filter(|fragment| fragment.source.turn.as_ref() == Some(&turn.id));
        lines.extend(kept.map(|fragment| {
            Line::from(format!("Remembered: {}", head(&fragment.content, 300))).green()
        }));
        lines.push(Line::default());
    }
    lines.extend(injected.flat_map(given));
    (lines, top)
}
