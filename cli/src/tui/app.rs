//! The browser's state, and what can be done to the selected memory.

use std::collections::BTreeSet;

use memcore::{Edit, Error, Fragment, MemoryStore, Outlook, Result, Target, Turn};
use tui_input::Input;

use super::conversations::Conversations;
use super::filters::Filters;
use super::pairs::Pairs;
use super::rows::Rows;
use super::undo::Change;
use super::visits::Visit;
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
    /// `Edit` and `Delete` hold copies of the memories from when the mode began, because a running
    /// search may still replace the rows.
    Edit(Box<Fragment>, Input),
    Delete(Vec<Fragment>),
    Help,
}

/// The view that fills the screen. Tab goes to the next one.
pub enum Screen {
    Memories,
    Pairs(Pairs),
    Conversations(Box<Conversations>),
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
    pub screen: Screen,
    /// The previous visit, with the pairs that were kept since.
    pub visit: Visit,
    /// The ids of the rows that the next action applies to, in place of the selected one.
    pub marked: BTreeSet<String>,
    /// What each action changed, the latest last.
    pub changes: Vec<Vec<Change>>,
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

pub fn target(fragment: &Fragment) -> Target {
    Target::id(&fragment.id).projects([&fragment.project])
}

impl App {
    pub fn new(store: MemoryStore, visit: Visit) -> Outcome<Self> {
        let filters = Filters::new(&store, visit.at)?;
        let rows = Rows::new(store.clone())?;
        let query = Input::default();
        let mode = Mode::Browse;
        let mut app = Self {
            store,
            filters,
            rows,
            query,
            mode,
            screen: Screen::Memories,
            visit,
            marked: BTreeSet::new(),
            changes: Vec::new(),
            cursor: 0,
            top: 0,
            height: 1,
            detail_scroll: 0,
            message: None,
        };
        app.reload();
        if let Some(at) = app.visit.at {
            let new = app.store.count(&app.filters.filter()?.stored_since(at))?;
            app.message = (new > 0).then(|| {
                (
                    format!("{new} new since your last visit; n shows only those."),
                    false,
                )
            });
        }
        Ok(app)
    }

    /// The memories that an action applies to.
    pub fn chosen(&self) -> Vec<Fragment> {
        let marked = self
            .rows
            .loaded
            .iter()
            .filter(|fragment| self.marked.contains(&fragment.id));
        marked
            .chain(self.selected().filter(|_| self.marked.is_empty()))
            .cloned()
            .collect()
    }

    pub fn toggle_mark(&mut self) {
        if let Some(id) = self
            .selected()
            .map(|fragment| fragment.id.clone())
            .filter(|id| !self.marked.remove(id))
        {
            self.marked.insert(id);
        }
        self.go_to(self.cursor + 1);
    }

    pub fn toggle_all_marks(&mut self) {
        if std::mem::take(&mut self.marked).is_empty() {
            self.attempt(|app| app.rows.load(usize::MAX));
            self.marked = self
                .rows
                .loaded
                .iter()
                .map(|fragment| fragment.id.clone())
                .collect();
        }
    }

    /// The store in the project that the filter shows, and whether that is every project.
    fn shown_store(&self) -> Result<(MemoryStore, bool)> {
        let filter = self.filters.filter()?;
        Ok((
            filter
                .project
                .map_or(Ok(self.store.clone()), |name| self.store.scoped(&name))?,
            filter.all_projects,
        ))
    }

    pub fn next_screen(&mut self) -> Result<()> {
        let (store, all_projects) = self.shown_store()?;
        match self.screen {
            Screen::Memories => {
                self.screen = Screen::Pairs(Pairs::find(store, self.visit.kept_pairs.len()))
            }
            Screen::Pairs(_) => {
                self.screen = Screen::Conversations(Conversations::of(store, all_projects)?.into())
            }
            Screen::Conversations(_) => {
                self.screen = Screen::Memories;
                self.reload();
            }
        }
        Ok(())
    }

    pub fn undo(&mut self) -> Result<()> {
        let Some(changes) = self.changes.pop() else {
            self.message = Some(("There is nothing to undo.".to_owned(), false));
            return Ok(());
        };
        let undone: Vec<_> = changes
            .iter()
            .rev()
            .map(|change| change.undo(&self.store))
            .collect();
        let cursor = self.cursor;
        self.reload();
        self.go_to(cursor);
        if matches!(self.screen, Screen::Pairs(_)) {
            self.screen = Screen::Pairs(Pairs::find(
                self.shown_store()?.0,
                self.visit.kept_pairs.len(),
            ));
        }
        let message = if changes.iter().any(|change| change.after.is_none()) {
            "Back again, without its history, or the words that were erased from its conversation."
        } else {
            "Undone."
        };
        self.message = Some((message.to_owned(), false));
        undone.into_iter().try_for_each(|result| result.map(drop))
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
        self.marked.clear();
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
                None => {
                    self.rows.loaded.remove(index);
                    self.cursor -= usize::from(index < self.cursor);
                }
            }
        }
        self.marked.remove(id);
        self.go_to(self.cursor);
        self.message = Some((message.to_owned(), false));
    }

    /// Applies a change to each chosen memory. Those that refuse it stay marked.
    pub fn change(
        &mut self,
        message: &str,
        apply: impl Fn(&MemoryStore, Target, &Fragment) -> Result<Fragment>,
    ) {
        let (mut changes, mut failure) = (Vec::new(), None);
        for before in self.chosen() {
            match apply(&self.store, target(&before), &before) {
                Ok(after) => {
                    self.replace(&before.id, Some(after.clone()), message);
                    changes.push(Change {
                        before,
                        after: Some(after),
                    });
                }
                Err(error) => failure = Some(error),
            }
        }
        self.changes
            .extend((!changes.is_empty()).then_some(changes));
        failure.iter().for_each(|error| self.show_error(error));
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
        self.changes.push(vec![Change {
            before: old.clone(),
            after: Some(edited.fragment.clone()),
        }]);
        Ok(())
    }

    pub fn delete(&mut self, fragments: Vec<Fragment>) -> Result<()> {
        let deleted = self.store.delete_all(fragments.iter().map(target))?;
        let remains = format!(
            "Deleted. The same text is still in: {}.",
            deleted.remaining_in.join(", ")
        );
        for fragment in &fragments {
            self.replace(
                &fragment.id,
                None,
                if deleted.purged { "Deleted." } else { &remains },
            );
        }
        self.changes.push(
            fragments
                .into_iter()
                .map(|before| Change {
                    before,
                    after: None,
                })
                .collect(),
        );
        Ok(())
    }
}
