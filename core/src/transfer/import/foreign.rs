//! Imports other tools' records, and chooses the project for each.

use std::collections::BTreeMap;
use std::path::Path;

use super::Importer;
use crate::capture::{Event, EventKind};
use crate::engine::{Purpose, permits};
use crate::model::Turn;
use crate::privacy::check_identifier;
use crate::project::{DerivedName, GLOBAL};
use crate::storage::{StoredTurn, TurnState};
use crate::support::{Result, Warning, quoted};
use crate::transfer::sources::{Item, Origin};
use crate::{capture, engine, project};

const EVENTS_PER_BATCH: usize = 512;

/// Replaces each folder and git URL among the mapping's values with its project's name.
pub fn resolve_projects(mapping: &BTreeMap<String, String>) -> Result<BTreeMap<String, String>> {
    let project = |target: &String| {
        let is_place = target.starts_with(['/', '~', '.'])
            || target.contains("://")
            || target.starts_with("git@");
        if is_place {
            project::project_id(target).map_err(|error| error.about("map_projects"))
        } else {
            Ok(target.clone())
        }
    };
    mapping
        .iter()
        .map(|(name, target)| Ok((name.clone(), project(target)?)))
        .collect()
}

impl Importer<'_> {
    /// Imports one item. An error that concerns only this item is recorded as a rejection.
    pub(super) fn take_item(
        &mut self,
        line: Option<u64>,
        origin: Origin,
        item: Result<Item>,
    ) -> Result<()> {
        let taken = item.and_then(|item| match item {
            Item::Fragment(new) => {
                let project = self.project_for(line, origin)?;
                self.loader.push_at(line, new.project(project))
            }
            Item::Comment(comment) => {
                self.comments
                    .add((self.loader.file.clone(), line), *comment);
                Ok(())
            }
            Item::Said(event) => self
                .project_for(line, origin)
                .and_then(|project| self.take_event(project, event)),
            Item::Prompt(event) => self
                .project_for(line, origin)
                .and_then(|project| self.take_prompt(line, project, event)),
            Item::Skipped(warning) => {
                warning.inspect(|warning| self.loader.warn_at(line, warning));
                self.loader.skip();
                Ok(())
            }
            Item::Remark(warning) => {
                self.loader.warn_at(line, &warning);
                Ok(())
            }
        });
        self.reject_on_error(line, None, taken)
    }

    /// The project that `map_projects` gives for `name`. Records that the entry was used.
    pub(super) fn mapped_project(&self, name: &str) -> Option<String> {
        let target = self.options.map_projects.get(name)?;
        self.mapped.borrow_mut().insert(name.to_owned());
        Some(target.clone())
    }

    /// The project that the caller named, if `own` is the first project seen in the source. Later
    /// ones get `None`, so that separate projects are not mixed.
    pub(super) fn named_project(&self, own: &str) -> Option<String> {
        let named = self.options.project.clone()?;
        let mut seen_projects = self.seen_projects.borrow_mut();
        if seen_projects.len() < 2 && !seen_projects.iter().any(|known| known == own) {
            seen_projects.push(own.to_owned());
        }
        (seen_projects[0] == own).then_some(named)
    }

    /// Chooses an item's project. In order of precedence: its folder's project if that is excluded,
    /// `map_projects`, the caller's project, its folder's project, and the source's own name.
    pub(super) fn project_for(&mut self, line: Option<u64>, mut origin: Origin) -> Result<String> {
        match (&origin.directory, &origin.project) {
            (Some(folder), Some(project)) => {
                drop(self.folder_projects.insert(folder.clone(), project.clone()))
            }
            (Some(folder), None) => origin.project = self.folder_projects.get(folder).cloned(),
            _ => {}
        }
        if let Some(known) = self.destinations.get(&origin) {
            return Ok(known.clone());
        }
        let config = self.loader.config();
        let directory = origin
            .directory
            .as_deref()
            .filter(|folder| Path::new(folder).is_absolute());
        let on_disk = directory
            .and_then(|folder| DerivedName::from_path(folder.as_ref()).ok())
            .map(|derived| engine::derived_name(&config, derived));
        let mapped = origin
            .project
            .iter()
            .chain(&origin.directory)
            .find_map(|name| self.mapped_project(name));
        // Several projects are never merged into one, and no renaming bypasses an exclusion.
        let named = || match origin.project.as_ref().or(origin.directory.as_ref()) {
            Some(own) => (!origin.is_one_of_several)
                .then(|| self.named_project(own))
                .flatten(),
            None => self.options.project.clone(),
        };
        let excluded = on_disk
            .clone()
            .filter(|own| !permits(&config, config.canonical(own), Purpose::Refile));
        let chosen = excluded.or(mapped).or_else(named).or(on_disk);
        let own = origin.project.as_deref().or(directory);
        // A source project that happens to be called `global` must not become visible to every
        // project.
        let kept = own.filter(|_| chosen.is_none()).map(|own| {
            if own == GLOBAL {
                "imported/global"
            } else {
                own
            }
        });
        let project = self
            .store
            .project_name(&config, chosen.as_deref().or(kept))?;
        if kept == Some(&project)
            && self.store.project() != Some(&project)
            && !self.destinations.values().any(|known| *known == project)
        {
            let message = format!(
                "the project {} keeps that name, which no checkout has; give the option \
                 `map_projects` as {project}=FOLDER, or afterwards run \
                 `merge_projects({project}, PROJECT)`",
                quoted(&project)
            );
            self.loader
                .warn_at(line, &Warning::new("project_unmapped", message));
        }
        self.destinations.insert(origin, project.clone());
        Ok(project)
    }

    fn take_event(&mut self, project: String, event: Event) -> Result<()> {
        check_identifier("session", &event.session)?;
        if self.events.0 != project || self.events.1.len() >= EVENTS_PER_BATCH {
            self.store_events()?;
        }
        self.loader.note_project(&project);
        self.events.0 = project;
        self.events.1.push(event);
        Ok(())
    }

    pub(super) fn store_events(&mut self) -> Result<()> {
        let (project, events) = std::mem::take(&mut self.events);
        if events.is_empty() {
            Ok(())
        } else {
            capture::store_events(self.store, &project, events, &mut self.ingest_state)
        }
    }

    /// Stores a prompt as a turn, without queuing it for extraction.
    fn take_prompt(
        &mut self,
        line: Option<u64>,
        project: String,
        Event {
            id,
            session,
            at,
            what,
            ..
        }: Event,
    ) -> Result<()> {
        let now = self.store.now();
        let EventKind::Said { role, text, .. } = what else {
            return Ok(());
        };
        if let Some(refusal) = engine::refusal(&self.loader.config(), &project, Purpose::Capture) {
            self.ingest_state.report.warn(refusal);
            return self.take_item(line, Origin::default(), Ok(Item::Skipped(None)));
        }
        let turn = Turn {
            id,
            project,
            session,
            peer: None,
            role,
            at: at.unwrap_or(now),
            text,
        };
        self.buffer_turn(StoredTurn {
            row: 0,
            turn,
            stored_at: now,
            is_pending: false,
            state: TurnState::Firm,
            parent: None,
        })
    }
}
