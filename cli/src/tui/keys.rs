//! The browser's key bindings and their help text.

use ratatui::crossterm::event::{Event, KeyCode, KeyEventKind, KeyModifiers};
use tui_input::backend::crossterm::to_input_request;
use tui_input::{Input, InputRequest};

use super::app::{App, Mode, Next, Screen};
use super::pairs;

pub const HELP: [(&str, &str); 20] = [
    ("↑ ↓ j k", "move; also PgUp, PgDn, Home and End"),
    ("J K", "scroll the detail"),
    ("/", "search as you type; Esc clears it"),
    ("1 2 3 4", "next project, type, time or status"),
    ("n", "what is new since your last visit, and back"),
    ("c", "the queue of candidates, and back"),
    ("Space a", "mark one or all, for the keys below"),
    ("y", "confirm a candidate"),
    ("e", "edit here"),
    ("E", "edit in your editor"),
    ("p", "pin or unpin"),
    ("+ -", "raise or lower the weight"),
    ("x", "close a todo"),
    ("r", "restore what is archived, done or superseded"),
    ("d", "delete for good"),
    ("u", "undo"),
    ("Tab", "conflicting pairs, then conversations"),
    ("R", "read the store again"),
    ("?", "these keys"),
    ("q", "quit"),
];

/// The keys for the bottom line.
pub fn hints(app: &App) -> &'static [(&'static str, &'static str)] {
    match &app.screen {
        Screen::Pairs(_) => return pairs::HINTS,
        Screen::Conversations(own) => return own.hints(),
        Screen::Memories => {}
    }
    match app.mode {
        Mode::Search => &[("Enter", "to the list"), ("Esc", "clear"), ("↑↓", "move")],
        Mode::Edit(..) => &[("Enter", "save"), ("Esc", "cancel")],
        Mode::Delete(_) => &[("y", "delete for good"), ("any other key", "keep it")],
        Mode::Help => &[("any key", "back")],
        Mode::Browse if app.filters.shows_candidates() => &[
            ("y", "confirm"),
            ("d", "reject"),
            ("e", "edit"),
            ("c", "leave the queue"),
            ("?", "keys"),
            ("q", "quit"),
        ],
        Mode::Browse => &[
            ("q", "quit"),
            ("?", "keys"),
            ("/", "search"),
            ("n", "new"),
            ("Space", "mark"),
            ("d", "delete"),
            ("u", "undo"),
            ("Tab", "views"),
        ],
    }
}

pub fn type_into(input: &mut Input, event: &Event) {
    let requests: Vec<_> = match event {
        Event::Paste(text) => text
            .chars()
            .map(|c| InputRequest::InsertChar(if c.is_control() { ' ' } else { c }))
            .collect(),
        other => to_input_request(other).into_iter().collect(),
    };
    for request in requests {
        input.handle(request);
    }
}

pub fn handle(app: &mut App, event: &Event) -> Next {
    let code = match event {
        Event::Key(key) if key.kind == KeyEventKind::Release => return Next::Stay,
        Event::Key(key)
            if key.code == KeyCode::Char('c') && key.modifiers == KeyModifiers::CONTROL =>
        {
            return Next::Quit;
        }
        Event::Key(key)
            if key
                .modifiers
                .intersects(KeyModifiers::CONTROL | KeyModifiers::ALT) =>
        {
            KeyCode::Null
        }
        Event::Key(key) => key.code,
        Event::Paste(_) => KeyCode::Null,
        _ => return Next::Stay,
    };
    app.message = None;
    let is_typing = matches!(&app.screen, Screen::Conversations(own) if own.is_typing)
        || !matches!(app.mode, Mode::Browse);
    let handled = match (code, &mut app.screen) {
        (KeyCode::Char('q'), _) if !is_typing => return Next::Quit,
        (KeyCode::Tab, _) if !is_typing => app.next_screen(),
        (_, Screen::Conversations(own)) => own.handle(event, code),
        (KeyCode::Char('u'), _) if !is_typing => app.undo(),
        (_, Screen::Pairs(_)) => pairs::handle(app, code),
        (_, Screen::Memories) => return in_memories(app, event, code),
    };
    app.attempt(|_| handled);
    Next::Stay
}

fn in_memories(app: &mut App, event: &Event, code: KeyCode) -> Next {
    match (std::mem::replace(&mut app.mode, Mode::Browse), code) {
        (Mode::Browse, code) => return browse(app, code),
        (Mode::Search, KeyCode::Esc) => return browse(app, code),
        (Mode::Search, KeyCode::Enter) | (Mode::Edit(..), KeyCode::Esc) | (Mode::Help, _) => {}
        (Mode::Search, KeyCode::Up | KeyCode::Down | KeyCode::PageUp | KeyCode::PageDown) => {
            browse(app, code);
            app.mode = Mode::Search;
        }
        (Mode::Search, _) => {
            let before = app.query.value().to_owned();
            type_into(&mut app.query, event);
            if app.query.value() != before {
                app.reload();
            }
            app.mode = Mode::Search;
        }
        (Mode::Edit(old, input), KeyCode::Enter) => {
            // If the edit is rejected, keep the typed text on screen.
            if let Err(error) = app.save_content(&old, input.value()) {
                app.show_error(&error);
                app.mode = Mode::Edit(old, input);
            }
        }
        (Mode::Edit(old, mut input), _) => {
            type_into(&mut input, event);
            app.mode = Mode::Edit(old, input);
        }
        (Mode::Delete(fragments), KeyCode::Char('y')) => app.attempt(|app| app.delete(fragments)),
        (Mode::Delete(_), _) => {}
    }
    Next::Stay
}

fn browse(app: &mut App, code: KeyCode) -> Next {
    let selected = app.selected().cloned().map(Box::new);
    match (code, selected) {
        (KeyCode::Char(' '), _) => app.toggle_mark(),
        (KeyCode::Char('a'), _) => app.toggle_all_marks(),
        (KeyCode::Esc, _) if !app.marked.is_empty() => app.marked.clear(),
        (KeyCode::Down | KeyCode::Char('j'), _) => app.go_to(app.cursor + 1),
        (KeyCode::Up | KeyCode::Char('k'), _) => app.go_to(app.cursor.saturating_sub(1)),
        (KeyCode::PageDown, _) => app.go_to(app.cursor + app.height),
        (KeyCode::PageUp, _) => app.go_to(app.cursor.saturating_sub(app.height)),
        (KeyCode::Home | KeyCode::Char('g'), _) => app.go_to(0),
        (KeyCode::End | KeyCode::Char('G'), _) => app.go_to(usize::MAX),
        (KeyCode::Char('J'), _) => app.detail_scroll = app.detail_scroll.saturating_add(3),
        (KeyCode::Char('K'), _) => app.detail_scroll = app.detail_scroll.saturating_sub(3),
        (KeyCode::Char('/'), _) => app.mode = Mode::Search,
        (KeyCode::Char('?'), _) => app.mode = Mode::Help,
        (KeyCode::Esc | KeyCode::Char('1'..='4' | 'c' | 'n' | 'R'), _) => {
            match code {
                KeyCode::Esc => app.query.reset(),
                KeyCode::Char('1') => app.filters.project.advance(),
                KeyCode::Char('2') => app.filters.kind.advance(),
                KeyCode::Char('3') => app.filters.time.advance(),
                KeyCode::Char('4') => app.filters.status.advance(),
                KeyCode::Char('n') => app.filters.toggle_new(),
                KeyCode::Char('c') => app.filters.toggle_candidates(),
                _ => {}
            }
            app.reload();
        }
        (KeyCode::Char('e'), Some(old)) if !old.content.contains(char::is_control) => {
            app.mode = Mode::Edit(old.clone(), Input::new(old.content));
        }
        (KeyCode::Char('e' | 'E'), Some(_)) => return Next::Editor,
        (KeyCode::Char('d') | KeyCode::Delete, Some(_)) => app.mode = Mode::Delete(app.chosen()),
        (KeyCode::Char('p'), _) if app.chosen().iter().all(|old| old.pinned) => {
            app.change("Unpinned.", |store, target, _| store.unpin(target))
        }
        (KeyCode::Char('p'), _) => app.change("Pinned.", |store, target, _| store.pin(target)),
        (KeyCode::Char('y'), _) => {
            app.change("Confirmed.", |store, target, _| store.confirm(target))
        }
        (KeyCode::Char('x'), _) => app.change("Closed.", |store, target, _| store.done(target)),
        (KeyCode::Char('r'), _) => {
            app.change("Restored.", |store, target, _| store.restore(target))
        }
        (KeyCode::Char('+' | '='), _) => app.shift_weight(1.0),
        (KeyCode::Char('-'), _) => app.shift_weight(-1.0),
        _ => {}
    }
    Next::Stay
}
