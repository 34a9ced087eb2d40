//! The four filters, each a ring of choices that one key turns.

use memcore::{Filter, MemoryStore, Result, Status};

pub const ANY: &str = "all";
const LIVE: &str = "live";

pub struct Ring {
    pub name: &'static str,
    choices: Vec<String>,
    place: usize,
}

impl Ring {
    fn new(name: &'static str, choices: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self {
            name,
            choices: choices.into_iter().map(Into::into).collect(),
            place: 0,
        }
    }

    pub fn turn(&mut self) {
        self.place = (self.place + 1) % self.choices.len();
    }

    pub fn choice(&self) -> &str {
        &self.choices[self.place]
    }

    /// By place, since a project or a type may itself be called "all".
    fn narrowed_to(&self, any_at: usize) -> Option<&str> {
        (self.place != any_at).then(|| self.choice())
    }
}

pub struct Filters {
    pub project: Ring,
    pub kind: Ring,
    pub time: Ring,
    pub status: Ring,
}

impl Filters {
    pub fn new(store: &MemoryStore) -> Result<Self> {
        let here = store.project().unwrap_or_default().to_owned();
        let others = store
            .projects()?
            .into_iter()
            .map(|project| project.name)
            .filter(|name| *name != here);
        let settings = store.config()?;
        Ok(Self {
            project: Ring::new(
                "project",
                [here.clone(), ANY.to_owned()].into_iter().chain(others),
            ),
            kind: Ring::new(
                "type",
                [ANY].into_iter().chain(
                    settings
                        .iter()
                        .filter_map(|setting| setting.name.strip_prefix("half_life.")),
                ),
            ),
            time: Ring::new("time", [ANY, "today", "7d", "30d", "365d"]),
            status: Ring::new(
                "status",
                [LIVE]
                    .into_iter()
                    .chain(Status::ALL.iter().map(|status| status.as_str()))
                    .chain([ANY]),
            ),
        })
    }

    pub fn is_queue(&self) -> bool {
        self.status.choice() == Status::Candidate.as_str()
    }

    pub fn toggle_queue(&mut self) {
        let wanted = if self.is_queue() {
            LIVE
        } else {
            Status::Candidate.as_str()
        };
        self.status.place = self
            .status
            .choices
            .iter()
            .position(|choice| choice == wanted)
            .unwrap_or(0);
    }

    pub fn filter(&self) -> Result<Filter> {
        let mut filter = Filter::new()
            .types(self.kind.narrowed_to(0))
            .include_global(self.project.place <= 1);
        filter.project = self.project.narrowed_to(1).map(str::to_owned);
        filter.all_projects = filter.project.is_none();
        filter.since = self.time.narrowed_to(0).map(Into::into);
        filter.status_words(&Vec::from_iter(
            self.status.narrowed_to(0).map(str::to_owned),
        ))
    }
}
