//! The browser's state, and what can be done to the selected memory.

use memcore::{Edit, Error, Fragment, MemoryStore, Outlook, Result, Target, Turn};
use tui_input::Input;

use super::filters::Filters;
use super::rows::Rows;
use crate::console::Outcome;

const WEIGHT_STEP: f64 = 0.1;
/// Rows that are read beyond the selected one.
const READ_AHEAD: usize = 500;

#[derive(PartialEq, Eq, Debug)]
pub enum Next {
    Stay,
    Editor,
    Quit,
}

pub enum Mode {
    Browse,
    Search,
    /// Each holds the memory as it was when the mode began, since a search may still replace the rows.
    Edit(Box<Fragment>, Input),
    Delete(Box<Fragment>),
    Help,
}

/// What the detail pane shows beside a memory.
pub struct Background {
    pub outlook: Option<Outlook>,
    pub turn: Option<Turn>,
}

pub struct App {
    pub store: MemoryStore,
    pub filters: Filters,
    pub rows: Rows,
    pub query: Input,
    pub mode: Mode,
    pub place: usize,
    /// The first row on screen, and how many fit.
    pub top: usize,
    pub height: usize,
    pub detail_scroll: u16,
    /// What happened last, and whether it went wrong.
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
            place: 0,
            top: 0,
            height: 1,
            detail_scroll: 0,
            message: None,
        };
        app.reload();
        Ok(app)
    }

    pub fn selected(&self) -> Option<&Fragment> {
        self.rows.loaded.get(self.place)
    }

    pub fn background(&self, fragment: &Fragment) -> Background {
        let turn = fragment
            .source
            .turn
            .as_ref()
            .and_then(|id| self.store.scoped(&fragment.project).ok()?.turn(id).ok());
        Background {
            outlook: self.store.outlook(fragment).ok(),
            turn,
        }
    }

    pub fn complain(&mut self, error: &Error) {
        self.message = Some((error.to_string(), true));
    }

    pub fn attempt(&mut self, work: impl FnOnce(&mut Self) -> Result<()>) {
        work(self).unwrap_or_else(|error| self.complain(&error));
    }

    pub fn reload(&mut self) {
        self.attempt(|app| {
            app.rows
                .request(&app.store, app.query.value(), app.filters.filter()?)
        });
        self.go_to(0);
    }

    pub fn go_to(&mut self, place: usize) {
        self.attempt(|app| app.rows.load(place.saturating_add(READ_AHEAD)));
        self.place = place.min(self.rows.loaded.len().saturating_sub(1));
        self.detail_scroll = 0;
    }

    /// Returns whether a search has brought something.
    pub fn take_results(&mut self) -> bool {
        match self.rows.receive() {
            None => return false,
            Some(Err(error)) => self.complain(&error),
            Some(Ok((is_new, warnings))) => {
                self.go_to(if is_new { 0 } else { self.place });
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
        if let Some(place) = self
            .rows
            .loaded
            .iter()
            .position(|fragment| fragment.id == id)
        {
            match new
                .filter(|new| !self.filters.is_queue() || new.status == memcore::Status::Candidate)
            {
                Some(new) => self.rows.loaded[place] = new,
                None => drop(self.rows.loaded.remove(place)),
            }
        }
        self.go_to(self.place);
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

    /// Fails if another process has changed the memory since it was read.
    pub fn reword(&mut self, old: &Fragment, content: &str) -> Result<()> {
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
