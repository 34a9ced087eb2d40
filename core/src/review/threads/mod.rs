//! Puts imported review comments together into threads, and learns from them.

pub(crate) mod answers;
mod comment;
mod outcome;

use std::collections::{BTreeSet, HashMap};

use serde_json::Value;

pub(crate) use self::answers::{is_chatter, own_words};
pub(crate) use self::comment::{Comment, Details};
use self::outcome::{ThreadOutcome, Trust, outcome};
use super::examples::{self, Example};
use super::verdicts::fragment_for;
use crate::engine::Handle;
use crate::model::{Fragment, GITHUB_THREAD, ProjectId, Status};
use crate::settings::catalog;
use crate::storage::{Reader, Writer};
use crate::support::Result;
use crate::write::{self, Draft, OnConflict, Outcome, TopicPolicy, WriteMode, put, revise};

/// How many threads are prepared and embedded at a time.
const THREADS_PER_BATCH: usize = 256;

/// The key of the verdict that the thread with this first comment ended in.
pub fn verdict_key(first: &str) -> String {
    format!("{first}/verdict")
}

pub fn reply_keys(first: &Fragment) -> impl Iterator<Item = &str> {
    let keys = first.metadata.get("replies").and_then(Value::as_array);
    keys.into_iter().flatten().filter_map(Value::as_str)
}

/// Whether the comment is a reply that its thread's first comment lists.
pub fn is_listed_reply(comment: &Fragment) -> bool {
    comment.metadata.contains_key("is_listed")
}

/// The comments of one import, each with a note of where it came from. Their order does not matter.
pub struct Comments<Place> {
    all: Vec<(Place, Comment)>,
    positions: HashMap<String, usize>,
}

impl<Place> Default for Comments<Place> {
    fn default() -> Self {
        Self {
            all: Vec::new(),
            positions: HashMap::new(),
        }
    }
}

fn stored_comment(
    reader: &Reader<'_>,
    project: Option<ProjectId>,
    id: &str,
) -> Result<Option<Comment>> {
    let record = project
        .map(|project| reader.record_by_key(project, id))
        .transpose()?;
    Ok(record
        .flatten()
        .and_then(|record| Comment::stored(&record.fragment)))
}

impl<Place: Clone> Comments<Place> {
    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    /// Adds a comment, or merges it with the copy that came before.
    pub fn add(&mut self, place: Place, comment: Comment) {
        match self.positions.get(&comment.id) {
            Some(position) => {
                let known = &mut self.all[*position].1;
                *known = comment.or(std::mem::take(known));
            }
            None => {
                self.positions.insert(comment.id.clone(), self.all.len());
                self.all.push((place, comment));
            }
        }
    }

    /// Completes the comments from what the project has stored, and lists each reply in its thread.
    /// A stored comment that gets a new reply is among those returned.
    pub fn into_threads(
        mut self,
        reader: &Reader<'_>,
        project: &str,
    ) -> Result<Vec<(Place, Comment)>> {
        let project = reader.project_id(project)?;
        for (_, comment) in &mut self.all {
            if let Some(stored) = stored_comment(reader, project, &comment.id)? {
                *comment = std::mem::take(comment).or(stored);
            }
        }
        for position in 0..self.all.len() {
            let (place, reply) = &self.all[position];
            let Some(first) = reply
                .details
                .in_reply_to
                .clone()
                .filter(|first| *first != reply.id)
            else {
                continue;
            };
            let (place, id) = (place.clone(), reply.id.clone());
            if !self.positions.contains_key(&first)
                && let Some(stored) = stored_comment(reader, project, &first)?
            {
                self.add(place, stored);
            }
            let Some(first) = self.positions.get(&first) else {
                continue;
            };
            let replies = self.all[*first].1.details.replies.get_or_insert_default();
            // Ids grow with time.
            let order = |id: &String| (id.len(), id.clone());
            if let Err(place) = replies.binary_search_by_key(&order(&id), order) {
                replies.insert(place, id);
            }
            let details = &mut self.all[position].1.details;
            details.is_listed = Some(true);
            (details.hunk, details.hunk_lines, details.outdated) = (None, None, None);
        }
        Ok(self.all)
    }
}

/// What one stored thread gives.
struct Lesson {
    first: Comment,
    verdict: Option<Draft>,
}

/// Gives each of these stored comments that starts a thread its hunk as an example, and stores the
/// verdict that the thread ended in. Returns how many verdicts are new or changed.
pub fn learn_from_threads(
    store: &Handle,
    project: &str,
    comments: &[Comment],
    embeds: bool,
) -> Result<u64> {
    let config = store.current_config()?;
    let maintainers = comments
        .iter()
        .filter(|comment| comment.details.is_by_maintainer());
    let mut trust = Trust {
        maintainers: maintainers
            .filter_map(|comment| comment.author.clone())
            .collect(),
        has_trusted_reactions: config.of(project).flag(catalog::REVIEW_TRUST_REACTIONS),
    };
    let firsts = comments
        .iter()
        .filter(|comment| comment.details.in_reply_to.is_none());
    let firsts: Vec<&Comment> = firsts.collect();
    let mut changed = 0;
    for batch in firsts.chunks(THREADS_PER_BATCH) {
        store.watch.check()?;
        let threads = store.database().read(|reader| {
            let project = reader.project_id(project)?;
            let mut threads = Vec::new();
            for given in batch {
                // The stored text has been through the privacy rules, and may have been refused.
                let Some(mut first) = stored_comment(reader, project, &given.id)? else {
                    continue;
                };
                first.details.hunk.clone_from(&given.details.hunk);
                let replies = first.details.replies.iter().flatten();
                let replies =
                    replies.filter_map(|id| stored_comment(reader, project, id).transpose());
                let replies = replies.collect::<Result<Vec<_>>>()?;
                add_known_maintainers(reader, project, &first, &mut trust)?;
                threads.push((first, replies));
            }
            Ok(threads)
        })?;
        let lesson = |(first, replies): (Comment, Vec<Comment>)| {
            let draft = |ThreadOutcome { review, is_clear }| {
                let mut new = fragment_for(&review, &config.rules)
                    .project(project)
                    .source(GITHUB_THREAD)
                    .status(if is_clear {
                        Status::Active
                    } else {
                        Status::Candidate
                    })
                    .metadata("is_clear", is_clear)
                    .on_conflict(OnConflict::Update)
                    .embed(embeds);
                (new.created_at, new.is_unanchored) = (review.at, true);
                write::prepare_draft(store, new, &config)
            };
            let verdict = outcome(&first, &replies, &trust).map(draft).transpose()?;
            Ok(Lesson { first, verdict })
        };
        let mut lessons = threads
            .into_iter()
            .map(lesson)
            .collect::<Result<Vec<_>>>()?;
        let mut drafts: Vec<_> = lessons
            .iter_mut()
            .filter_map(|each| each.verdict.as_mut())
            .collect();
        // The import has already warned of a model that fails.
        write::embed_drafts(store, &config, &mut drafts, &mut Vec::new())?;
        store.write_in_slices(&store.wait(), lessons, |writer, lesson| {
            let project = writer.ensure_project(project)?;
            store_hunk(store, writer, project, &lesson.first)?;
            changed += u64::from(store_verdict(store, writer, project, lesson)?);
            Ok(())
        })?;
    }
    Ok(changed)
}

/// Trusts those who resolved or rejected a comment, if a stored comment shows them as maintainers.
fn add_known_maintainers(
    reader: &Reader<'_>,
    project: Option<ProjectId>,
    first: &Comment,
    trust: &mut Trust,
) -> Result<()> {
    let details = &first.details;
    let resolver = details
        .resolved_by
        .iter()
        .filter(|_| details.resolution.is_some());
    let logins: BTreeSet<&String> = resolver
        .chain(details.thumbs_down_by.iter().flatten())
        .collect();
    for (login, project) in logins
        .into_iter()
        .filter_map(|login| Some((login, project?)))
    {
        if !trust.maintainers.contains(login)
            && let Some(comment) = reader.last_comment_by(project, login)?
            && Details::of(&comment.fragment).is_by_maintainer()
        {
            trust.maintainers.insert(login.clone());
        }
    }
    Ok(())
}

/// The comment's hunk as an example, if it has one with code in it.
pub fn example_of(comment: &Comment) -> Option<Example> {
    let mut example = Example::new(comment.details.hunk.as_ref()?);
    example.path = comment.file.as_ref().map(|file| file.path.clone());
    example.reference.clone_from(&comment.details.reference);
    Some(example)
}

fn store_hunk(
    store: &Handle,
    writer: &mut Writer<'_>,
    project: ProjectId,
    first: &Comment,
) -> Result<()> {
    let example = example_of(first).filter(|_| !is_chatter(&first.body));
    let example =
        example.and_then(|example| examples::prepare(&example, &writer.config.rules).ok());
    match example.zip(writer.record_by_key(project, &first.id)?) {
        Some((example, owner)) => examples::store_example(store, writer, &owner, example).map(drop),
        None => Ok(()),
    }
}

/// Returns whether anything changed. While a thread says the same, its verdict keeps the status that
/// a person has given it.
fn store_verdict(
    store: &Handle,
    writer: &mut Writer<'_>,
    project: ProjectId,
    lesson: Lesson,
) -> Result<bool> {
    let key = verdict_key(&lesson.first.id);
    let old = writer.record_by_key(project, &key)?;
    if old
        .as_ref()
        .is_some_and(|old| old.fragment.source.surface != GITHUB_THREAD)
    {
        return Ok(false);
    }
    let status = match lesson.verdict {
        Some(draft) => {
            let status = draft.fragment.status;
            match put(writer, draft, WriteMode::Replay, store.now())?.outcome {
                Outcome::Updated => status,
                outcome => return Ok(outcome == Outcome::Created),
            }
        }
        // What the verdict rested on is gone, such as a thumbs-down that was taken back.
        None if old.is_some_and(|old| old.fragment.status == Status::Active) => Status::Candidate,
        None => return Ok(false),
    };
    if let Some(stored) = writer
        .record_by_key(project, &key)?
        .filter(|stored| stored.fragment.status != status)
    {
        let fragment = Fragment {
            status,
            ..stored.fragment.clone()
        };
        revise(
            writer,
            &stored,
            fragment,
            TopicPolicy::Assertion,
            store.now(),
        )?;
    }
    Ok(true)
}
