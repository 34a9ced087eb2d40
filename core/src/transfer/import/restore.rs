//! Imports memcore's own exports.

use serde_json::Value;

use super::Importer;
use crate::capture::turn_text;
use crate::engine::Embedding;
use crate::model::ModelSpec;
use crate::project::GLOBAL;
use crate::settings::catalog::Home;
use crate::settings::{EVERY_PROJECT, catalog};
use crate::storage::{RetroPart, StoredTurn};
use crate::support::{Error, ErrorKind, Result, Warning, from_json, limits};
use crate::transfer::export::{Entry, Header, StoredFragment};
use crate::transfer::rows::Fields;
use crate::write::{Draft, Restored};
use crate::{peers, privacy, write};

const TURNS_PER_BATCH: usize = 128;

fn decode<T: serde::de::DeserializeOwned>(row: Fields) -> Result<T> {
    from_json(Value::Object(row))
}

impl Importer<'_> {
    pub(super) fn restore_entry(&mut self, line: u64, row: Fields) -> Result<()> {
        match row.get("memcore_export") {
            Some(version) if *version == Header::VERSION => {
                return self.begin_export(line, decode(row)?);
            }
            Some(_) => {
                return Err(Error::new(
                    ErrorKind::NewerSchema,
                    "a newer memcore wrote this export; upgrade memcore",
                ));
            }
            None => {}
        }
        match decode(row).inspect_err(|_| self.history.clear())? {
            Entry::Setting {
                project,
                name,
                value,
            } => self
                .setting_owners(project, &name)?
                .iter()
                .try_for_each(|owner| self.restore_setting(line, owner, &name, &value)),
            Entry::Alias { alias, project } => self.restore_alias(&alias, &project),
            Entry::PeerAlias { alias, .. }
                if self.loader.config().peer_aliases.contains_key(&alias) =>
            {
                Ok(())
            }
            Entry::PeerAlias { alias, peer } => {
                peers::alias_peer(self.store, &alias, &peer).and_then(|()| self.loader.flush())
            }
            Entry::Retro { project, part } => self.restore_retro(&project, part),
            Entry::Revision(revision) => {
                self.history.push(revision);
                Ok(())
            }
            Entry::Turn(mut stored) => {
                stored.turn.project = self.destination(&stored.turn.project)?;
                self.buffer_turn(stored)
            }
            Entry::Seen { project, ids } => self.restore_seen(&project, ids),
            Entry::Judgements { project, answers } => self.restore_judgements(&project, answers),
            Entry::End { .. } => {
                self.header = None;
                Ok(())
            }
            Entry::Fragment(stored) => self.restore_fragment(line, stored),
        }
    }

    /// Restores a fragment that has no export header, as from `list --json` or a CSV export.
    pub(super) fn restore_lone_fragment(&mut self, line: u64, row: Fields) -> Result<()> {
        self.restore_fragment(line, decode(row)?)
    }

    /// Handles an export's header. An empty store with no explicitly chosen model adopts the
    /// export's model, unless that is a Hugging Face repository, a local folder or an API.
    fn begin_export(&mut self, line: u64, header: Header) -> Result<()> {
        let store = self.store;
        let spec = ModelSpec::from_stored(&header.model).ok().filter(|spec| {
            !matches!(
                spec,
                ModelSpec::Hub { .. } | ModelSpec::Folder(_) | ModelSpec::Api(_)
            )
        });
        if let Some(spec) = spec.as_ref().filter(|spec| {
            !store.state.has_named_model && **spec != self.loader.config().model.spec
        }) {
            store.database().write(&store.wait(), |writer| {
                if writer.state.changes == 0 && writer.config.model.spec == ModelSpec::default() {
                    writer.begin_model_change(Some(spec))?;
                    writer.finish_model_change()?;
                }
                Ok(())
            })?;
        }
        self.loader.flush()?;
        let model = &self.loader.config().model.spec;
        if spec.is_some_and(|spec| matches!(spec, ModelSpec::External(_)) && spec != *model)
            && !self.options.dry_run
        {
            let message = format!(
                "the export's vectors were left out: its model is {} and the store's is \
                 {model}; import into a new store to keep them",
                header.model
            );
            self.loader
                .warn_at(Some(line), &Warning::new("vectors_dropped", message));
        }
        if self.options.project.is_some()
            && header
                .projects
                .iter()
                .filter(|name| *name != GLOBAL)
                .count()
                > 1
        {
            self.loader.warn_at(
                Some(line),
                &Warning::new(
                    "projects_kept",
                    "the export has several projects, so each keeps its own name",
                ),
            );
        }
        self.header = Some(header);
        Ok(())
    }

    /// The project to import `project` into. It keeps its name, unless `map_projects` renames it,
    /// or it is the file's only project and the caller named another.
    fn destination(&self, project: &str) -> Result<String> {
        let is_only_project = self.header.as_ref().is_none_or(|header| {
            header
                .projects
                .iter()
                .filter(|name| *name != GLOBAL)
                .count()
                <= 1
        });
        let named = || {
            (is_only_project && project != GLOBAL)
                .then(|| self.named_project(project))
                .flatten()
        };
        self.store.project_name(
            &self.loader.config(),
            self.mapped_project(project)
                .or_else(named)
                .as_deref()
                .or(Some(project)),
        )
    }

    /// The projects that an exported setting applies to. A store-wide value of a per-project
    /// setting must not affect the projects that this store already had.
    fn setting_owners(&self, project: Option<String>, name: &str) -> Result<Vec<String>> {
        let home = catalog::definition(name)?.home;
        if home == Home::Machine || (home == Home::Store && project.is_some()) {
            return Err(Error::invalid(format!(
                "an export cannot set {name} there; use `set_config()`"
            )));
        }
        let exported = self
            .header
            .iter()
            .flat_map(|header| &header.projects)
            .map(|project| self.destination(project))
            .collect::<Result<Vec<_>>>()?;
        let has_others = self.store.database().read(|reader| {
            Ok(reader
                .projects()?
                .iter()
                .any(|(_, name)| !exported.contains(name)))
        })?;
        Ok(match project {
            Some(project) => vec![self.destination(&project)?],
            None if has_others && home == Home::Project => exported,
            None => vec![EVERY_PROJECT.to_owned()],
        })
    }

    /// Applies a setting unless the store has its own value. Lists, such as patterns and
    /// exclusions, are merged.
    fn restore_setting(&mut self, line: u64, owner: &str, name: &str, value: &Value) -> Result<()> {
        let value = catalog::check(name, value)?;
        let is_kept = self.store.database().write(&self.store.wait(), |writer| {
            let merged = match (
                writer
                    .config
                    .values
                    .get(owner)
                    .and_then(|values| values.get(name)),
                &value,
            ) {
                (None, _) => value.clone(),
                (Some(own), _) if *own == value => return Ok(false),
                (Some(Value::Array(own)), Value::Array(more)) => own
                    .iter()
                    .chain(more.iter().filter(|item| !own.contains(item)))
                    .cloned()
                    .collect(),
                (Some(_), _) => return Ok(true),
            };
            writer
                .put_setting(owner, name, Some(&merged))
                .map(|()| false)
        })?;
        if is_kept {
            self.loader.warn_at(
                Some(line),
                &Warning::new(
                    "setting_kept",
                    format!(
                        "the store keeps its own {name}; to take the export's, run \
                         `set_config({name}, {value})`"
                    ),
                ),
            );
        }
        self.loader.flush()
    }

    fn restore_alias(&mut self, alias: &str, project: &str) -> Result<()> {
        // A copy under another name must not take over the original's aliases.
        let config = self.loader.config();
        if self.destination(project)? == config.canonical(project)
            && !config.aliases.contains_key(alias)
        {
            write::alias_project(self.store, alias, project)?;
        }
        self.loader.flush()
    }

    /// Redacts a turn and buffers it for `store_turns`, unless the privacy rules reject it.
    pub(super) fn buffer_turn(&mut self, mut stored: StoredTurn) -> Result<()> {
        let config = self.loader.config();
        let turn = &mut stored.turn;
        let mut redactor = config.rules.redactor();
        for (field, value) in [
            ("turn", Some(&turn.id)),
            ("session", Some(&turn.session)),
            ("peer", turn.peer.as_ref()),
            ("parent", stored.parent.as_ref()),
        ] {
            value
                .into_iter()
                .try_for_each(|value| redactor.identifier(field, value))?;
        }
        turn.text = turn_text(&mut redactor, &turn.text);
        self.loader.note_project(&turn.project);
        self.turns
            .extend((!redactor.filtered && !turn.text.is_empty()).then_some(stored));
        if self.turns.len() >= TURNS_PER_BATCH {
            self.store_turns()
        } else {
            Ok(())
        }
    }

    pub(super) fn store_turns(&mut self) -> Result<()> {
        self.store.write_in_slices(
            &self.store.wait(),
            std::mem::take(&mut self.turns),
            |writer, mut stored| {
                let project = writer.ensure_project(&stored.turn.project)?;
                // As with fragments, an import restores a turn that was deleted.
                writer.mark_seen(project, &stored.turn.id)?;
                if writer.turn(project, &stored.turn.id)?.is_none() {
                    self.ingest_state.report.turns += 1;
                    writer.cancel_tombstone(&stored.turn.id, self.store.now())?;
                    writer.insert_turn(project, &mut stored)
                } else {
                    Ok(())
                }
            },
        )
    }

    fn restore_retro(&mut self, project: &str, mut part: RetroPart) -> Result<()> {
        let project = self.destination(project)?;
        let config = self.loader.config();
        privacy::check_identifier("period", &part.period)?;
        part.lines = part
            .lines
            .into_iter()
            .filter_map(|line| config.rules.redactor().retro_line(line))
            .collect();
        self.store
            .database()
            .write(&self.store.wait().in_bulk(), |writer| {
                let project = writer.ensure_project(&project)?;
                if writer.retro_part(project, &part.period)?.is_some() {
                    writer.join_retro_part(project, part).map(drop)
                } else {
                    writer.put_retro_part(project, &part)
                }
            })
    }

    fn restore_seen(&mut self, project: &str, ids: Vec<String>) -> Result<()> {
        let project = self.destination(project)?;
        let ids = ids
            .into_iter()
            .filter(|id| ulid::Ulid::from_string(id).is_ok());
        self.store
            .write_in_slices(&self.store.wait(), ids, |writer, id| {
                let project = writer.ensure_project(&project)?;
                writer.mark_seen(project, &id).map(drop)
            })
    }

    fn restore_judgements(&mut self, project: &str, answers: Vec<(String, bool)>) -> Result<()> {
        let project = self.destination(project)?;
        let answers = answers
            .into_iter()
            .filter(|(pair, _)| ulid::Ulid::from_string(pair).is_ok());
        self.store
            .write_in_slices(&self.store.wait(), answers, |writer, (pair, is_same)| {
                writer
                    .ensure_project(&project)
                    .and_then(|project| writer.put_judgement(project, &pair, is_same))
            })
    }

    fn restore_fragment(&mut self, line: u64, stored: StoredFragment) -> Result<()> {
        let config = self.loader.config();
        let history = std::mem::take(&mut self.history);
        let model = &config.model;
        let embedding = self
            .header
            .as_ref()
            .zip(stored.vectors())
            .and_then(|(header, vectors)| {
                let width = model
                    .width
                    .or(header.width)
                    .filter(|width| *width <= limits::VECTOR_WIDTH && vectors.fit(*width))?;
                let has_other_files = model
                    .fingerprint
                    .as_ref()
                    .zip(header.fingerprint.as_ref())
                    .is_some_and(|(ours, theirs)| ours != theirs);
                (header.model == model.spec.stored_name() && !has_other_files).then(|| Embedding {
                    model: model.id,
                    width,
                    fingerprint: header.fingerprint.clone(),
                    vectors,
                })
            });
        let StoredFragment {
            mut fragment,
            revision_id,
            parent_id,
            archived_from,
            id_aliases,
            ..
        } = stored;
        fragment.project = self.destination(&fragment.project)?;
        let key = fragment.key.clone();
        let restored = Restored {
            revision_ids: revision_id.map(|id| (id, parent_id)),
            archived_from,
            history,
            id_aliases,
        };
        let draft = Draft::restore(fragment, restored, embedding, &config)
            .map(|draft| draft.with_options(self.options.on_conflict, self.options.embed));
        self.loader.push_draft(Some(line), key, draft)
    }
}
