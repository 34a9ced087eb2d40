//! Loading many fragments in constant memory.

use std::collections::{HashMap, VecDeque};
use std::hash::BuildHasher;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::add::{embed_drafts, prepare_draft};
use super::draft::Draft;
use super::put::{WriteMode, look_ahead, put};
use super::requests::{BulkOptions, NewFragment, OnConflict};
use super::results::{Added, ItemNote, Outcome, Report};
use crate::engine::Handle;
use crate::model::Fragment;
use crate::model::Status;
use crate::privacy;
use crate::settings::Config;
use crate::storage::Writer;
use crate::support::{Error, Result, Stage, Warning};
use crate::text::analyzer::Terms;

const BATCH_ITEMS: usize = 2048;
/// The batch size when items need embedding, which takes milliseconds each. Smaller batches report
/// progress sooner, and lose less work if the process is killed.
const EMBEDDED_BATCH_ITEMS: usize = 256;
const BATCH_BYTES: usize = 8 << 20;
/// A batch is stored after about this long even if it is not full.
const BATCH_AGE: Duration = Duration::from_secs(1);
const MAX_PREVIEWED: usize = 20;
const MAX_NOTES: usize = 10_000;

/// Where an item came from.
#[derive(Clone)]
struct ItemPosition {
    position: u64,
    file: Option<Arc<str>>,
    notes_file: Option<Arc<str>>,
    line: Option<u64>,
    key: Option<String>,
}

/// A note of a Markdown file, after it was stored.
pub(crate) struct StoredNote {
    pub file: Arc<str>,
    pub id: String,
    pub outcome: Outcome,
    /// Whether the file has it as a ticked task.
    pub is_ticked: bool,
}

/// A bulk load that is fed one item at a time, for sources that are not iterators.
///
/// Items are stored in batches. Call [`Loader::finish`] to store the last batch; dropping the
/// loader discards it.
#[must_use]
pub struct Loader {
    store: Handle,
    options: BulkOptions,
    config: Arc<Config>,
    batch: VecDeque<(ItemPosition, Draft)>,
    batch_bytes: usize,
    batch_started: Instant,
    next_position: u64,
    has_warned_of_model: bool,
    report: Report,
    /// The file that is being read, during the import of a folder.
    pub(crate) file: Option<Arc<str>>,
    /// The whole path of the file of notes that is being read.
    pub(crate) notes_file: Option<Arc<str>>,
    /// The notes that were stored from such files.
    pub(crate) stored_notes: Vec<StoredNote>,
    /// Whether the source reports progress itself, so that the loader must not.
    pub(crate) source_reports_progress: bool,
    /// What a dry run would have created so far. Maps a hash of the project and key (or identity,
    /// without a key) to a hash of the identity.
    dry_run_items: HashMap<u64, u64>,
}

/// Adds each item as `add` does, except that a repeat neither changes a stored fragment's status
/// nor counts as use.
pub fn add_many(
    store: &Handle,
    items: impl IntoIterator<Item = impl Into<NewFragment>>,
) -> Result<Report> {
    let mut loader = start_load(store, BulkOptions::default())?;
    items.into_iter().try_for_each(|item| loader.push(item))?;
    loader.finish()
}

/// Starts a bulk load, with defaults for its items.
pub fn start_load(store: &Handle, options: BulkOptions) -> Result<Loader> {
    store.database().check_writable()?;
    let config = store.current_config()?;
    if let (Some(kind), Ok(project)) = (
        &options.kind,
        store.project_name(&config, options.project.as_deref()),
    ) {
        config.of(&project).known_type(kind)?;
    }
    Ok(Loader {
        store: store.clone(),
        options,
        config,
        batch: VecDeque::new(),
        batch_bytes: 0,
        batch_started: Instant::now(),
        next_position: 0,
        has_warned_of_model: false,
        report: Report {
            dry_run: store.is_dry_run,
            ..Report::default()
        },
        file: None,
        notes_file: None,
        stored_notes: Vec::new(),
        source_reports_progress: false,
        dry_run_items: HashMap::new(),
    })
}

impl Loader {
    /// Adds the next item, and stores the batch if it is due. A bad item goes into the report; this
    /// fails only if the load cannot go on.
    pub fn push(&mut self, item: impl Into<NewFragment>) -> Result<()> {
        self.push_at(None, item.into())
    }

    /// Queues the next item without storing the batch, even if it is full.
    pub(crate) fn hold(&mut self, item: NewFragment) {
        let key = item.key.clone();
        let draft = self.draft_of(item);
        if let Err(error) = self.enqueue(None, key.clone(), draft) {
            self.reject(key, &error);
        }
    }

    /// Records the next item as failed, for a host that could not convert it.
    pub fn reject(&mut self, key: Option<String>, error: &Error) {
        self.reject_at(None, key, error);
    }

    /// Stores the items pushed so far.
    ///
    /// If it fails, no item is lost: each is stored, listed as failed, or kept for the next flush.
    pub fn flush(&mut self) -> Result<()> {
        let _span = tracing::debug_span!("add_batch", items = self.batch.len()).entered();
        self.embed_batch()?;
        while !self.batch.is_empty() {
            self.store_slice()?;
        }
        self.batch_bytes = 0;
        self.config = match self.store.database().server() {
            // The batch's transaction has just seen it.
            Some(server) => server.last_status()?.1,
            None => self.store.current_config()?,
        };
        if self.source_reports_progress {
            self.store.watch.check()
        } else {
            self.store
                .watch
                .report(Stage::Write, self.next_position, None)
        }
    }

    /// Computes the batch's vectors and search terms before any lock is taken.
    fn embed_batch(&mut self) -> Result<()> {
        let mut warnings = Vec::new();
        let mut drafts: Vec<_> = self.batch.iter_mut().map(|(_, draft)| draft).collect();
        embed_drafts(&self.store, &self.config, &mut drafts, &mut warnings)?;
        analyse(&mut drafts);
        if !self.has_warned_of_model
            && let Some((warning, (place, _))) = warnings.pop().zip(self.batch.front())
        {
            self.has_warned_of_model = true;
            note(
                &mut self.report.warnings,
                place,
                &warning.code,
                &warning.message,
            );
        }
        Ok(())
    }

    /// Stores as much of the batch as fits in one short transaction. Items are counted only after
    /// it has committed.
    fn store_slice(&mut self) -> Result<()> {
        let store = self.store.clone();
        let mut taken = Vec::new();
        let projects = self.batch.iter().map(|(_, draft)| &*draft.fragment.project);
        let mut wait = store.wait().in_bulk();
        if store.database().server().is_some() {
            wait = wait.within(projects).adding(self.batch.len());
        }
        let committed = store.database().write(&wait, |writer| {
            if wait.projects.is_some() {
                let drafts = || {
                    self.batch
                        .iter()
                        .map(|(_, draft)| draft)
                        .filter(|draft| !draft.is_skipped)
                };
                for draft in drafts() {
                    let name = writer.config.canonical(&draft.fragment.project).to_owned();
                    writer.ensure_project(&name)?;
                }
                look_ahead(writer, drafts())?;
            }
            while let Some((place, draft)) = self.batch.pop_front() {
                let is_ticked = draft.fragment.status == Status::Done;
                let added = self.put_item(writer, draft);
                let fatal = added
                    .as_ref()
                    .err()
                    .filter(|error| !error.is_about_one_item())
                    .cloned();
                taken.push((place, is_ticked, added));
                if let Some(error) = fatal {
                    return Err(error);
                }
                if writer.should_yield() {
                    break;
                }
            }
            Ok(())
        });
        for (place, is_ticked, added) in taken {
            match committed.clone().and(added) {
                Ok(added) => {
                    count(&mut self.report, &place, &added);
                    self.stored_notes
                        .extend(place.notes_file.zip(added.id).map(|(file, id)| StoredNote {
                            file,
                            id,
                            outcome: added.outcome,
                            is_ticked,
                        }));
                }
                Err(error) => refuse(&mut self.report, &place, &error),
            }
        }
        committed
    }

    fn put_item(&mut self, writer: &mut Writer<'_>, draft: Draft) -> Result<Added> {
        let preview = self
            .store
            .is_dry_run
            .then(|| (draft.fragment.clone(), draft.on_conflict));
        let added = put(writer, draft, WriteMode::Replay, self.store.now())?;
        let Some((fragment, on_conflict)) = preview else {
            return Ok(added);
        };
        let outcome = dry_run_outcome(
            &mut self.dry_run_items,
            &fragment,
            on_conflict,
            added.outcome,
        )?;
        if matches!(outcome, Outcome::Created | Outcome::Updated)
            && self.report.preview.len() < MAX_PREVIEWED
        {
            self.report.preview.push(fragment);
        }
        Ok(Added { outcome, ..added })
    }

    /// Stores the last batch, and reports on the whole load.
    pub fn finish(mut self) -> Result<Report> {
        self.flush()?;
        self.store.state.retry_purge();
        self.report.errors.sort_by_key(|note| note.position);
        Ok(self.report)
    }

    pub(crate) fn push_at(&mut self, line: Option<u64>, new: NewFragment) -> Result<()> {
        let key = new.key.clone();
        let draft = self.draft_of(new);
        self.push_draft(line, key, draft)
    }

    /// Applies the load's defaults to an item, and prepares it.
    fn draft_of(&mut self, mut new: NewFragment) -> Result<Draft> {
        new.kind = new.kind.or_else(|| self.options.kind.clone());
        new.project = new.project.or_else(|| self.options.project.clone());
        new.on_conflict = new.on_conflict.or(self.options.on_conflict);
        new.embed = new.embed.or(self.options.embed);
        if new.vector.is_some() && self.config.model.width.is_none() {
            self.config = self.store.config_for_vectors(true)?;
        }
        prepare_draft(&self.store, new, &self.config)
    }

    pub(crate) fn push_draft(
        &mut self,
        line: Option<u64>,
        key: Option<String>,
        draft: Result<Draft>,
    ) -> Result<()> {
        if self.enqueue(line, key, draft)? {
            self.flush()
        } else {
            Ok(())
        }
    }

    /// Adds the draft to the batch, or lists why it was refused. Returns whether the batch is due
    /// to be stored.
    fn enqueue(
        &mut self,
        line: Option<u64>,
        key: Option<String>,
        draft: Result<Draft>,
    ) -> Result<bool> {
        let draft = match draft {
            Ok(draft) => draft,
            Err(error) if error.is_about_one_item() => {
                let is_column = line.is_some() && error.message().starts_with("unknown type");
                let advice = if is_column {
                    ". If the column means something else, pass the option `map` as type="
                } else {
                    ""
                };
                self.reject_at(
                    line,
                    key,
                    &Error::new(error.kind(), format!("{error}{advice}")),
                );
                return Ok(false);
            }
            Err(error) => return Err(error),
        };
        if self.batch.is_empty() {
            self.batch_started = Instant::now();
        }
        let needs_model = self.store.can_embed(&self.config.model)
            && draft.wants_embedding
            && draft.embedding.is_none();
        self.batch_bytes += draft.size();
        self.note_project(&draft.fragment.project);
        let place = self.next_place(line, key);
        self.batch.push_back((place, draft));
        let max_items = if needs_model {
            EMBEDDED_BATCH_ITEMS
        } else {
            BATCH_ITEMS
        };
        let is_full = self.batch.len() >= max_items || self.batch_bytes >= BATCH_BYTES;
        Ok(is_full || self.batch_started.elapsed() >= BATCH_AGE)
    }

    pub(crate) fn reject_at(&mut self, line: Option<u64>, key: Option<String>, error: &Error) {
        // A key that was refused for holding a secret must not come back in the report.
        let place = self.next_place(
            line,
            key.filter(|key| privacy::check_identifier("key", key).is_ok()),
        );
        refuse(&mut self.report, &place, error);
    }

    /// Counts the next item as skipped.
    pub(crate) fn skip(&mut self) {
        self.next_position += 1;
        self.report.skipped += 1;
    }

    /// Adds a project to the report's sorted list.
    pub(crate) fn note_project(&mut self, project: &str) {
        if let Err(place) = self
            .report
            .projects
            .binary_search_by(|known| known.as_str().cmp(project))
        {
            self.report.projects.insert(place, project.to_owned());
        }
    }

    pub(crate) fn warn_at(&mut self, line: Option<u64>, warning: &Warning) {
        let place = ItemPosition {
            position: self.next_position,
            file: self.file.clone(),
            notes_file: self.notes_file.clone(),
            line,
            key: None,
        };
        note(
            &mut self.report.warnings,
            &place,
            &warning.code,
            &warning.message,
        );
    }

    pub(crate) fn config(&self) -> Arc<Config> {
        self.config.clone()
    }

    fn next_place(&mut self, line: Option<u64>, key: Option<String>) -> ItemPosition {
        self.next_position += 1;
        ItemPosition {
            position: self.next_position - 1,
            file: self.file.clone(),
            notes_file: self.notes_file.clone(),
            line,
            key,
        }
    }
}

/// Fills in the drafts' search terms, on two cores if there are many.
fn analyse(drafts: &mut [&mut Draft]) {
    const MIN_FOR_A_THREAD: usize = 512;
    let fill = |drafts: &mut [&mut Draft]| {
        for draft in drafts {
            draft
                .terms
                .get_or_insert_with(|| Terms::by_passage(&draft.fragment.content));
        }
    };
    if drafts.len() >= MIN_FOR_A_THREAD && crate::support::fork::cores() > 1 {
        // The other thread starts with an empty cache of stems, so it gets the smaller share.
        let (other, own) = drafts.split_at_mut(drafts.len() * 2 / 5);
        std::thread::scope(|threads| {
            let helper = std::thread::Builder::new().spawn_scoped(threads, || fill(other));
            fill(own);
            // Left to the scope, the wait would park this thread, which macOS does not allow after a fork.
            let _ = helper.map(|thread| thread.join());
        });
    }
    fill(drafts);
}

/// Corrects an item's outcome in a dry run. Each transaction is rolled back, so the store cannot
/// tell that an item repeats one from an earlier transaction.
fn dry_run_outcome(
    dry_run_items: &mut HashMap<u64, u64>,
    fragment: &Fragment,
    on_conflict: OnConflict,
    outcome: Outcome,
) -> Result<Outcome> {
    let identity = dry_run_items.hasher().hash_one(fragment.identity());
    let name = dry_run_items
        .hasher()
        .hash_one((&fragment.project, fragment.key.as_ref().ok_or(identity)));
    let earlier_identity = if outcome == Outcome::Created {
        dry_run_items.insert(name, identity)
    } else {
        None
    };
    match (earlier_identity, on_conflict) {
        (None, _) => Ok(outcome),
        (Some(earlier), OnConflict::Error) if earlier != identity => Err(Error::conflict(
            "an earlier item has this key with other values; set on_conflict to update, or to keep",
        )),
        (Some(earlier), OnConflict::Update) if earlier != identity => Ok(Outcome::Updated),
        _ => Ok(Outcome::Duplicate),
    }
}

fn count(report: &mut Report, place: &ItemPosition, added: &Added) {
    match added.outcome {
        Outcome::Created => report.created += 1,
        Outcome::Updated => report.updated += 1,
        Outcome::Duplicate => report.duplicate += 1,
        Outcome::Skipped => report.skipped += 1,
    }
    for warning in &added.warnings {
        note(&mut report.warnings, place, &warning.code, &warning.message);
    }
}

fn refuse(report: &mut Report, place: &ItemPosition, error: &Error) {
    report.failed += 1;
    note(&mut report.errors, place, error.code(), error.message());
}

fn note(notes: &mut Vec<ItemNote>, place: &ItemPosition, code: &str, message: &str) {
    if notes.len() < MAX_NOTES {
        let ItemPosition {
            position,
            file,
            line,
            key,
            ..
        } = place.clone();
        notes.push(ItemNote {
            position,
            file: file.as_deref().map(str::to_owned),
            line,
            key,
            code: code.to_owned(),
            message: message.to_owned(),
        });
    }
}
