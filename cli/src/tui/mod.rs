//! The browser that `memcore` opens with no arguments.

mod app;
mod detail;
mod filters;
mod keys;
mod rows;
#[cfg(test)]
mod tests;
mod view;

use std::time::Duration;

use memcore::MemoryStore;
use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, DisableBracketedPaste, EnableBracketedPaste};
use ratatui::crossterm::execute;

use self::app::{App, Next};
use crate::commands::without_last_break;
use crate::console::{Outcome, Stop};

/// How often it looks for a search's results while it waits for a key.
const TICK: Duration = Duration::from_millis(25);

pub fn run(store: MemoryStore) -> Outcome {
    let mut app = App::new(store)?;
    while on_screen(|terminal| interact(terminal, &mut app))? == Next::Editor {
        let Some(old) = app.selected().cloned() else {
            continue;
        };
        match crate::editor::edit(&format!("{}\n", old.content), ".md", |text| {
            app.reword(&old, without_last_break(text))
        }) {
            Err(Stop::Failed(error)) => app.complain(&error),
            other => other?,
        }
    }
    Ok(())
}

/// Gives the terminal back however `work` ends.
fn on_screen<T>(
    work: impl FnOnce(&mut DefaultTerminal) -> std::io::Result<T>,
) -> std::io::Result<T> {
    // Otherwise each letter of a pasted text would be a command.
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
        while !event::poll(TICK)? && !app.take_results() {}
        // All the keys that are waiting, so that a held key never runs on after it is let go.
        while event::poll(Duration::ZERO)? {
            match keys::handle(app, &event::read()?) {
                Next::Stay => {}
                other => return Ok(other),
            }
        }
    }
}
