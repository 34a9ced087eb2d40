//! The browser's four filters. One key cycles through each filter's choices.

use memcore::{Filter, MemoryStore, Result, Status, Timestamp};

pub const ANY: &str = "all";
const LIVE: &str = "live";
/// Since the last visit or, at a first one, in the last week.
const NEW: &str = "new";

pub struct Selector {
    pub name: &'static str,
    choices: Vec<String>,
    index: usize,
}

impl Selector {
    fn new(name: &'static str, choices: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self {
            name,
            choices: choices.into_iter().map(Into::into).collect(),
            index: 0,
        }
    }

    pub fn advance(&mut self) {
        self.index = (self.index + 1) % self.choices.len();
    }

    pub fn choice(&self) -> &str {
        &self.choices[self.index]
    }

    /// The current choice, unless it is the unfiltered one at index `any_at`. Compares indexes,
    /// because a project or a type may itself be called "all".
    fn narrowed_to(&self, any_at: usize) -> Option<&str> {
        (self.index != any_at).then(|| self.choice())
    }
}

pub struct Filters {
    pub project: Selector,
    pub kind: Selector,
    pub time: Selector,
    pub status: Selector,
    last_visit: Option<Timestamp>,
}

impl Filters {
    pub fn new(store: &MemoryStore, last_visit: Option<Timestamp>) -> Result<Self> {
        let here = store.project().unwrap_or_default().to_owned();
        let others = store
            .projects()?
            .into_iter()
            .map(|project| project.name)
            .filter(|name| *name != here);
        let settings = store.config()?;
        Ok(Self {
            last_visit,
            project: Selector::new(
                "project",
                [here.clone(), ANY.to_owned()].into_iter().chain(others),
            ),
            kind: Selector::new(
                "type",
                [ANY].into_iter().chain(
                    settings
                        .iter()
                        .filter_map(|setting| setting.name.strip_prefix("half_life.")),
                ),
            ),
            time: Selector::new("time", [ANY, "today", "7d", "30d", "365d", NEW]),
            status: Selector::new(
                "status",
                [LIVE]
                    .into_iter()
                    .chain(Status::ALL.iter().map(|status| status.as_str()))
                    .chain([ANY]),
            ),
        })
    }

    pub fn shows_candidates(&self) -> bool {
        self.status.choice() == Status::Candidate.as_str()
    }

    pub fn toggle_new(&mut self) {
        self.time.index = if self.time.choice() == NEW {
            0
        } else {
            self.time.choices.len() - 1
        };
    }

    pub fn toggle_candidates(&mut self) {
        let wanted = if self.shows_candidates() {
            LIVE
        } else {
            Status::Candidate.as_str()
        };
        self.status.index = self
            .status
            .choices
            .iter()
            .position(|choice| choice == wanted)
            .unwrap_or(0);
    }

    pub fn filter(&self) -> Result<Filter> {
        let mut filter = Filter::new()
            .types(self.kind.narrowed_to(0))
            .include_global(self.project.index <= 1);
        filter.project = self.project.narrowed_to(1).map(str::to_owned);
        filter.all_projects = filter.project.is_none();
        match self.time.narrowed_to(0) {
            Some(NEW) => {
                filter.stored_since = Some(self.last_visit.map_or("7d".into(), Into::into))
            }
            time => filter.since = time.map(Into::into),
        }
        filter.status_words(&Vec::from_iter(
            self.status.narrowed_to(0).map(str::to_owned),
        ))
    }
}
