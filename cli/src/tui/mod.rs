//! The browser that `memcore` opens with no arguments.

mod app;
mod conversations;
mod detail;
mod filters;
mod keys;
mod pairs;
mod rows;
#[cfg(test)]
mod tests;
mod undo;
mod view;
mod visits;

use std::time::Duration;

use memcore::MemoryStore;
use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, DisableBracketedPaste, EnableBracketedPaste};
use ratatui::crossterm::execute;

use self::app::{App, Next};
use crate::commands::strip_final_newline;
use crate::console::{Outcome, Stop};

/// How often to poll for search results while waiting for a key.
const POLL_INTERVAL: Duration = Duration::from_millis(25);

pub fn run(store: MemoryStore) -> Outcome {
    let (visits, began) = (visits::Visits::in_home(), store.now());
    let mut app = App::new(store.clone(), visits.last(&store))?;
    while with_terminal(|terminal| interact(terminal, &mut app))? == Next::Editor {
        let Some(old) = app.selected().cloned() else {
            continue;
        };
        match crate::editor::edit(&format!("{}\n", old.content), ".md", |text| {
            app.save_content(&old, strip_final_newline(text))
        }) {
            Err(Stop::Failed(error)) => app.show_error(&error),
            other => other?,
        }
    }
    app.visit.at = Some(began);
    Ok(visits.save(&store, app.visit)?)
}

/// Runs `work` in full-screen mode, and restores the terminal whether or not it succeeds.
fn with_terminal<T>(
    work: impl FnOnce(&mut DefaultTerminal) -> std::io::Result<T>,
) -> std::io::Result<T> {
    // Without bracketed paste, each letter of a pasted text would run as a command.
    let result = ratatui::try_init().and_then(|mut terminal| {
        execute!(std::io::stdout(), EnableBracketedPaste).and_then(|()| work(&mut terminal))
    });
    execute!(std::io::stdout(), DisableBracketedPaste)
        .and(ratatui::try_restore())
        .and(result)
}

fn interact(terminal: &mut DefaultTerminal, app: &mut App) -> std::io::Result<Next> {
    loop {
        terminal.draw(|frame| view::draw(frame, app))?;
        while !event::poll(POLL_INTERVAL)? && !app.take_results() && !pairs::receive(app) {}
        // Handle all pending keys before redrawing, so that a held key stops when it is released.
        while event::poll(Duration::ZERO)? {
            match keys::handle(app, &event::read()?) {
                Next::Stay => {}
                other => return Ok(other),
            }
        }
    }
}
