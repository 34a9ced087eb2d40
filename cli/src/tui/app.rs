//! The browser's state, and what can be done to the selected memory.

use memcore::{Edit, Error, Fragment, MemoryStore, Outlook, Result, Target, Turn};
use tui_input::Input;

use super::filters::Filters;
use super::rows::Rows;
use crate::console::Outcome;

const WEIGHT_STEP: f64 = 0.1;
/// How many rows to load beyond the selected one.
const READ_AHEAD: usize = 500;

/// What the event loop does after a key.
#[derive(PartialEq, Eq, Debug)]
pub enum Next {
    Stay,
    Editor,
    Quit,
}

pub enum Mode {
    Browse,
    Search,
    /// `Edit` and `Delete` hold a copy of the memory from when the mode began, because a running
    /// search may still replace the rows.
    Edit(Box<Fragment>, Input),
    Delete(Box<Fragment>),
    Help,
}

/// What the detail pane shows beside a memory.
pub struct Details {
    pub outlook: Option<Outlook>,
    pub turn: Option<Turn>,
}

pub struct App {
    pub store: MemoryStore,
    pub filters: Filters,
    pub rows: Rows,
    pub query: Input,
    pub mode: Mode,
    /// The index of the selected row.
    pub cursor: usize,
    /// The index of the first row on screen.
    pub top: usize,
    /// How many rows fit on screen.
    pub height: usize,
    pub detail_scroll: u16,
    /// The latest status message, and whether it is an error.
    pub message: Option<(String, bool)>,
}

fn target(fragment: &Fragment) -> Target {
    Target::id(&fragment.id).projects([&fragment.project])
}

impl App {
    pub fn new(store: MemoryStore) -> Outcome<Self> {
        let filters = Filters::new(&store)?;
        let rows = Rows::new(store.clone())?;
        let query = Input::default();
        let mode = Mode::Browse;
        let mut app = Self {
            store,
            filters,
            rows,
            query,
            mode,
            cursor: 0,
            top: 0,
            height: 1,
            detail_scroll: 0,
            message: None,
        };
        app.reload();
        Ok(app)
    }

    pub fn selected(&self) -> Option<&Fragment> {
        self.rows.loaded.get(self.cursor)
    }

    pub fn details(&self, fragment: &Fragment) -> Details {
        let turn = fragment
            .source
            .turn
            .as_ref()
            .and_then(|id| self.store.scoped(&fragment.project).ok()?.turn(id).ok());
        Details {
            outlook: self.store.outlook(fragment).ok(),
            turn,
        }
    }

    pub fn show_error(&mut self, error: &Error) {
        self.message = Some((error.to_string(), true));
    }

    /// Runs `work`, and shows its error, if any, as the status message.
    pub fn attempt(&mut self, work: impl FnOnce(&mut Self) -> Result<()>) {
        work(self).unwrap_or_else(|error| self.show_error(&error));
    }

    pub fn reload(&mut self) {
        self.attempt(|app| {
            app.rows
                .request(&app.store, app.query.value(), app.filters.filter()?)
        });
        self.go_to(0);
    }

    pub fn go_to(&mut self, index: usize) {
        self.attempt(|app| app.rows.load(index.saturating_add(READ_AHEAD)));
        self.cursor = index.min(self.rows.loaded.len().saturating_sub(1));
        self.detail_scroll = 0;
    }

    /// Applies any search results that have arrived. Returns whether there were any.
    pub fn take_results(&mut self) -> bool {
        match self.rows.receive() {
            None => return false,
            Some(Err(error)) => self.show_error(&error),
            Some(Ok((is_new, warnings))) => {
                self.go_to(if is_new { 0 } else { self.cursor });
                self.message = warnings
                    .first()
                    .map(|warning| (warning.message.clone(), true))
                    .or(self.message.take());
            }
        }
        true
    }

    /// Shows a changed memory in its row, or with `None` drops the row.
    fn replace(&mut self, id: &str, new: Option<Fragment>, message: &str) {
        if let Some(index) = self
            .rows
            .loaded
            .iter()
            .position(|fragment| fragment.id == id)
        {
            match new.filter(|new| {
                !self.filters.shows_candidates() || new.status == memcore::Status::Candidate
            }) {
                Some(new) => self.rows.loaded[index] = new,
                None => drop(self.rows.loaded.remove(index)),
            }
        }
        self.go_to(self.cursor);
        self.message = Some((message.to_owned(), false));
    }

    pub fn change(
        &mut self,
        message: &str,
        apply: impl FnOnce(&MemoryStore, Target, &Fragment) -> Result<Fragment>,
    ) {
        if let Some(old) = self.selected().cloned() {
            self.attempt(|app| {
                apply(&app.store, target(&old), &old)
                    .map(|new| app.replace(&old.id, Some(new), message))
            });
        }
    }

    pub fn shift_weight(&mut self, steps: f64) {
        self.change("Changed the weight.", |store, target, old| {
            let weight =
                ((old.weight + steps * WEIGHT_STEP).clamp(0.0, 1.0) * 100.0).round() / 100.0;
            Ok(store.update(target, Edit::new().weight(weight))?.fragment)
        });
    }

    /// Changes a memory's content. Fails if another process has changed the memory since it was
    /// read.
    pub fn save_content(&mut self, old: &Fragment, content: &str) -> Result<()> {
        let edited = self.store.update(
            target(old),
            Edit::new().content(content).expected_revision(old.revision),
        )?;
        let message = edited
            .warnings
            .first()
            .map_or("Saved.", |warning| &warning.message);
        self.replace(&old.id, Some(edited.fragment.clone()), message);
        Ok(())
    }

    pub fn delete(&mut self, fragment: &Fragment) -> Result<()> {
        let deleted = self.store.delete(target(fragment))?;
        let remains = format!(
            "Deleted. The same text is still in: {}.",
            deleted.remaining_in.join(", ")
        );
        self.replace(
            &fragment.id,
            None,
            if deleted.purged { "Deleted." } else { &remains },
        );
        Ok(())
    }
}
