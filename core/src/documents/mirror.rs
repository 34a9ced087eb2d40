//! Keeps a project's mirrored fragments equal to a folder of documents.
//!
//! It keeps no state of its own: each run reads the folder and the fragments, and compares them.

use std::collections::{HashMap, HashSet};
use std::ops::RangeFrom;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::folder::{Contents, DocumentFile, read_folder};
use super::pairing::{Text, pair};
use super::sections::Section;
use crate::engine::{Handle, store_embedding};
use crate::model::{
    DEFAULT_TYPE, FileRef, Fragment, MIRROR, Metadata, REMOVED, Status, is_mirrored,
};
use crate::privacy::check_identifier;
use crate::settings::Config;
use crate::storage::{Record, Writer};
use crate::support::{Error, Result, Stage, Warning, paths};
use crate::write::{
    Draft, NewFragment, OnConflict, TopicPolicy, WriteMode, embed_drafts, look_ahead, put, revise,
};

const SECTIONS_PER_BATCH: usize = 256;
const MAX_NAMED_FILES: usize = 100;
const MAX_NAMED_OTHERS: usize = 20;

/// How to mirror a folder.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Mirror {
    /// What tells this mirror from the project's others. By default the folder's path in the checkout or,
    /// outside one, its whole path. Give one if the folder is somewhere else on each run.
    pub name: Option<String>,
    /// Whether to report what would change without storing anything.
    pub dry_run: bool,
}

impl Mirror {
    /// The default options.
    pub fn new() -> Self {
        Self::default()
    }

    setters! { some name: String, set dry_run: bool }
}

/// What mirroring a folder changed.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Mirrored {
    /// How many sections are new.
    pub created: u64,
    /// How many sections were edited, renamed or brought back.
    pub updated: u64,
    /// How many sections are no longer in the folder, and were retired.
    pub removed: u64,
    /// How many sections are as they were, even if at other lines.
    pub unchanged: u64,
    /// How many files and sections were left out. The warnings name them.
    pub skipped: u64,
    /// What was left out and why, and what was masked.
    pub warnings: Vec<Warning>,
}

/// One run.
struct Run<'a> {
    store: &'a Handle,
    config: &'a Config,
    project: String,
    name: String,
    /// The folder's path from the checkout's root. It is empty or ends in a slash.
    place: String,
    key_prefix: String,
    report: Mirrored,
}

/// A section as the folder has it now.
struct Current<'a> {
    path: &'a str,
    file: &'a DocumentFile,
    section: &'a Section,
    headings: String,
    content: String,
}

pub fn mirror(store: &Handle, folder: &Path, options: &Mirror) -> Result<Mirrored> {
    store.database().check_writable()?;
    let _span = tracing::debug_span!("mirror").entered();
    let folder = paths::expand_home(folder);
    paths::check_local(&folder)?;
    if folder.is_file() {
        return Err(Error::invalid(format!(
            "{} is a file; mirror its folder, or add its notes once with `import_file()`",
            folder.display()
        )));
    }
    let folder = folder
        .canonicalize()
        .ok()
        .filter(|real| real.is_dir())
        .ok_or_else(|| {
            Error::not_found(format!(
                "there is no folder {}, so nothing was changed; check the path",
                folder.display()
            ))
        })?;
    let config = store.current_config()?;
    let project = store.project_name(&config, None)?;
    let root = store
        .root_for(&config, &project)
        .filter(|root| folder.starts_with(root));
    let root = root
        .map(Path::to_owned)
        .or_else(|| crate::project::checkout_of(&folder));
    let inside = root.and_then(|root| Some(folder.strip_prefix(root).ok()?.to_owned()));
    let place: String = inside
        .iter()
        .flatten()
        .map(|part| format!("{}/", part.to_string_lossy()))
        .collect();
    let name = options.name.clone().unwrap_or_else(|| {
        match (&inside, store.root_for(&config, &project)) {
            (Some(_), Some(root)) if folder.starts_with(root) => format!("./{place}"),
            _ => folder.to_string_lossy().into_owned(),
        }
    });
    options
        .name
        .iter()
        .try_for_each(|name| check_identifier("name", name))?;
    let mut run = Run {
        store: &Handle {
            is_dry_run: options.dry_run,
            ..store.clone()
        },
        config: &config,
        key_prefix: format!("{MIRROR}/{}/", short_hash(&name)),
        project,
        name,
        place,
        report: Mirrored::default(),
    };
    let contents = read_folder(&folder, &run.place, &store.watch)?;
    let stored = run.stored(&contents)?;
    if contents
        .documents
        .values()
        .all(|file| file.document.sections.is_empty())
        && stored.iter().any(|record| is_mirrored(&record.fragment))
    {
        return Err(Error::invalid(format!(
            "{} had documents and now has none, so nothing was changed; check that it is mounted and not ignored. \
             To drop its memories, delete those that `list(key_prefix={})` gives",
            folder.display(),
            run.key_prefix
        )));
    }
    run.name_skipped_files(&contents);
    run.apply(&contents, &stored)?;
    Ok(run.report)
}

fn short_hash(text: &str) -> String {
    blake3::hash(text.as_bytes()).to_hex()[..12].to_owned()
}

fn field<'a>(fragment: &'a Fragment, name: &str) -> &'a str {
    fragment
        .metadata
        .get(name)
        .and_then(|value| value.as_str())
        .unwrap_or_default()
}

impl Run<'_> {
    /// This mirror's fragments, except those of what could not be read. The retired ones come last.
    fn stored(&self, contents: &Contents) -> Result<Vec<Record>> {
        let mut records =
            self.store
                .database()
                .read(|reader| match reader.project_id(&self.project)? {
                    Some(project) => reader.records_with_key_prefix(project, &self.key_prefix),
                    None => Ok(Vec::new()),
                })?;
        let is_unread = |path: &str| {
            contents
                .unread
                .iter()
                .any(|(unread, _)| Path::new(path).starts_with(unread))
        };
        records.retain(|record| {
            record.fragment.source.surface == MIRROR && !is_unread(field(&record.fragment, "path"))
        });
        records.sort_by_key(|record| {
            (
                !is_mirrored(&record.fragment),
                record
                    .fragment
                    .files
                    .first()
                    .and_then(|file| file.start_line),
            )
        });
        Ok(records)
    }

    fn skip(&mut self, what: &str, reason: &str) {
        self.report.skipped += 1;
        let message = match (self.report.skipped as usize).cmp(&(MAX_NAMED_FILES + 1)) {
            std::cmp::Ordering::Less => self
                .config
                .rules
                .redactor()
                .text(&format!("{what}: {reason}")),
            std::cmp::Ordering::Equal => {
                "more were left out than are named here; .gitignore can cover them".to_owned()
            }
            std::cmp::Ordering::Greater => return,
        };
        self.report
            .warnings
            .push(Warning::new("file_skipped", message));
    }

    fn name_skipped_files(&mut self, contents: &Contents) {
        for (path, reason) in &contents.unread {
            self.skip(path, &format!("{reason}. What came from it earlier stays"));
        }
        // A repository has many of these, on every run, so they share one warning.
        let (named, more) = contents
            .other_files
            .split_at(contents.other_files.len().min(MAX_NAMED_OTHERS));
        if !named.is_empty() {
            let rest = if more.is_empty() {
                String::new()
            } else {
                format!(" and {} more", more.len())
            };
            self.skip(&(named.join(", ") + &rest), "links, and files that are not Markdown, reStructuredText or plain text, are left out");
            self.report.skipped += contents.other_files.len() as u64 - 1;
        }
    }

    fn apply(&mut self, contents: &Contents, stored: &[Record]) -> Result<()> {
        let current = self.current_sections(contents, stored);
        let old: Vec<_> = stored
            .iter()
            .map(|Record { fragment, .. }| Text {
                path: field(fragment, "path"),
                headings: field(fragment, "headings"),
                content: &fragment.content,
            })
            .collect();
        let new: Vec<_> = current
            .iter()
            .map(|each| Text {
                path: each.path,
                headings: &each.headings,
                content: &each.content,
            })
            .collect();
        let continued = pair(&old, &new);
        let mut keys: HashSet<String> = stored
            .iter()
            .filter_map(|record| record.fragment.key.clone())
            .collect();
        let mut copies = HashMap::new();
        let mut kept = HashSet::new();
        let mut batch = Vec::new();
        for (done, (each, old)) in current.iter().zip(continued).enumerate() {
            let old = old.map(|index| &stored[index]);
            if !old.is_some_and(|old| self.is_as_stored(each, &old.fragment)) {
                let key = old
                    .and_then(|old| old.fragment.key.clone())
                    .unwrap_or_else(|| {
                        self.new_key(
                            each,
                            copies.entry((each.path, &each.content)).or_insert(0..),
                            &mut keys,
                        )
                    });
                let Some(draft) = self.draft(each, key)? else {
                    continue;
                };
                batch.push(draft);
            } else {
                self.report.unchanged += 1;
            }
            kept.extend(old.map(|old| old.row));
            if batch.len() == SECTIONS_PER_BATCH {
                self.store_sections(std::mem::take(&mut batch))?;
                self.store
                    .watch
                    .report(Stage::Write, done as u64, Some(current.len() as u64))?;
            }
        }
        self.store_sections(batch)?;
        self.retire(
            stored
                .iter()
                .filter(|record| is_mirrored(&record.fragment) && !kept.contains(&record.row)),
        )
    }

    /// Their texts are masked, unless they are stored as they are, which spares a rerun that work.
    fn current_sections<'c>(&self, contents: &'c Contents, stored: &[Record]) -> Vec<Current<'c>> {
        let known: HashSet<&str> = stored
            .iter()
            .map(|record| record.fragment.content.as_str())
            .collect();
        let mut current = Vec::new();
        for (path, file) in &contents.documents {
            for section in &file.document.sections {
                let mut texts = [section.headings.join(" > "), section.content()];
                if !known.contains(texts[1].as_str()) {
                    texts = texts.map(|text| self.config.rules.redactor().text(&text));
                }
                let [headings, content] = texts;
                current.push(Current {
                    path,
                    file,
                    section,
                    headings,
                    content,
                });
            }
        }
        current
    }

    /// The same on every machine, so that their mirrors merge in a sync. It stays through edits.
    /// `copies` has the numbers that are left for sections with this path and text.
    fn new_key(
        &self,
        each: &Current<'_>,
        copies: &mut RangeFrom<u32>,
        taken: &mut HashSet<String>,
    ) -> String {
        let keys = copies.map(|copy| {
            format!(
                "{}{}",
                self.key_prefix,
                short_hash(&format!("{}\n{copy}\n{}", each.path, each.content))
            )
        });
        keys.into_iter()
            .find(|key| taken.insert(key.clone()))
            .unwrap_or_default()
    }

    fn files(&self, each: &Current<'_>) -> Vec<FileRef> {
        let own = FileRef {
            start_line: Some(each.section.lines.0),
            end_line: Some(each.section.lines.1),
            ..FileRef::whole(&format!("{}{}", self.place, each.path))
        };
        [own]
            .into_iter()
            .chain(each.file.scope.iter().map(|glob| FileRef::whole(glob)))
            .collect()
    }

    fn is_as_stored(&self, each: &Current<'_>, stored: &Fragment) -> bool {
        is_mirrored(stored)
            && (&stored.content, stored.status, stored.kind.as_str())
                == (
                    &each.content,
                    each.section.status,
                    each.section.kind.unwrap_or(DEFAULT_TYPE),
                )
            && stored.files == self.files(each)
            && stored.tags == each.file.document.listed("tags")
    }

    /// `None` if the section is refused, which is reported.
    fn draft(&mut self, each: &Current<'_>, key: String) -> Result<Option<Draft>> {
        let metadata = [
            (MIRROR, self.name.as_str()),
            ("path", each.path),
            ("headings", &each.headings),
        ];
        let new = NewFragment {
            kind: each.section.kind.map(str::to_owned),
            files: self.files(each),
            metadata: Some(Metadata::from_iter(
                metadata.map(|(name, value)| (name.to_owned(), json!(value))),
            )),
            tags: each.file.document.listed("tags"),
            ..NewFragment::new(each.section.content())
                .key(key)
                .on_conflict(OnConflict::Update)
                .embed(!self.store.is_dry_run)
        };
        let place = format!("{}:{}", each.path, each.section.lines.0);
        let refusal = match Draft::new(new, &self.project, MIRROR, self.config, self.store.now()) {
            Ok(mut draft) if !draft.is_skipped => {
                draft.fragment.status = each.section.status;
                let warnings = draft.warnings.drain(..).map(|warning| {
                    Warning::new(&warning.code, format!("{place}: {}", warning.message))
                });
                self.report.warnings.extend(warnings);
                return Ok(Some(draft));
            }
            Ok(draft) => draft
                .warnings
                .into_iter()
                .map(|warning| warning.message)
                .collect(),
            Err(error) if error.is_about_one_item() => error.message().to_owned(),
            Err(error) => return Err(error),
        };
        self.skip(&place, &refusal);
        Ok(None)
    }

    fn store_sections(&mut self, mut drafts: Vec<Draft>) -> Result<()> {
        if drafts.is_empty() {
            return Ok(());
        }
        let store = self.store;
        let mut warnings = Vec::new();
        embed_drafts(
            store,
            self.config,
            &mut drafts.iter_mut().collect::<Vec<_>>(),
            &mut warnings,
        )?;
        warnings.retain(|warning| !self.report.warnings.contains(warning));
        self.report.warnings.extend(warnings);
        let wait = store
            .wait()
            .in_bulk()
            .within([&*self.project])
            .adding(drafts.len());
        store.database().write(&wait, |writer| {
            let project = writer.ensure_project(&self.project)?;
            look_ahead(writer, &drafts)?;
            drafts.into_iter().try_for_each(|draft| {
                match writer.find_duplicate(project, &draft.fragment)? {
                    Some(old) => self.update(writer, &old, draft),
                    None => {
                        self.report.created += 1;
                        put(writer, draft, WriteMode::Replay, store.now()).map(drop)
                    }
                }
            })
        })
    }

    /// What a person has set, such as the weight and the pin, stays.
    fn update(&mut self, writer: &mut Writer<'_>, old: &Record, draft: Draft) -> Result<()> {
        let Fragment {
            content,
            kind,
            status,
            tags,
            files,
            metadata,
            ..
        } = draft.fragment;
        let at_old_lines = Fragment {
            content,
            kind,
            status,
            tags,
            metadata,
            ..old.fragment.clone()
        };
        let is_same = at_old_lines == old.fragment && files.get(1..) == old.fragment.files.get(1..);
        let fragment = Fragment {
            files,
            ..at_old_lines
        };
        if !is_same {
            self.report.updated += 1;
            let record = revise(
                writer,
                old,
                fragment,
                TopicPolicy::Assertion,
                self.store.now(),
            )?;
            return store_embedding(writer, &record, draft.embedding.as_ref()).map(drop);
        }
        self.report.unchanged += 1;
        match fragment == old.fragment {
            true => Ok(()),
            false => writer.replace(
                old,
                &Record {
                    fragment,
                    ..old.clone()
                },
            ),
        }
    }

    /// They are superseded and not archived, since a sync does not pass archiving on.
    fn retire<'r>(&mut self, gone: impl Iterator<Item = &'r Record>) -> Result<()> {
        let store = self.store;
        store.write_in_slices(
            &store.wait().within([&*self.project]),
            gone,
            |writer, seen| {
                let Some(old) = writer
                    .record(seen.row)?
                    .filter(|old| is_mirrored(&old.fragment))
                else {
                    return Ok(());
                };
                let mut fragment = Fragment {
                    status: Status::Superseded,
                    ..old.fragment.clone()
                };
                fragment.metadata.insert(REMOVED.to_owned(), true.into());
                self.report.removed += 1;
                revise(writer, &old, fragment, TopicPolicy::Assertion, store.now()).map(drop)
            },
        )
    }
}
