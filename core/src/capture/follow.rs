//! Reads a transcript incrementally from a bookmark, while its host is still writing it.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::event::Event;
use super::finish::{Captured, ExtractionLimits, finish_ingest};
use super::ingest::{IngestState, check_read, store_events};
use super::requests::{Ingest, Message};
use super::transcript;
use super::turn_text::typed_words;
use crate::engine::{Handle, Purpose, permits};
use crate::model::{Role, id_of};
use crate::settings::Config;
use crate::storage::Bookmark;
use crate::support::{Error, ErrorKind, Result, Warning, paths};
use crate::{engine, privacy};

word_enum! {
    /// The point that a conversation has reached, which decides how much work capture does.
    Moment as "moment" {
        /// The conversation is starting, or the user has sent a prompt. The transcript is only
        /// registered, for a later catch-up.
        Prompt = "prompt",
        /// The agent has replied. Turns are stored, and extracted every `capture.interval`.
        Reply = "reply",
        /// The conversation is about to be compacted. Every pending turn is extracted.
        Compaction = "compaction",
        /// The conversation has ended, and the host will not wait for an LLM.
        End = "end",
    }
}

/// A request to capture what is new in a transcript that is still growing.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Follow {
    /// The path of the transcript. It must be valid UTF-8, and may start with `~`. It is empty if the host
    /// keeps none.
    pub transcript: PathBuf,
    /// The session in which to store the turns, whatever session the transcript's lines name.
    pub session: String,
    /// The point that the conversation has reached.
    pub moment: Moment,
    /// The agent's last reply, which the transcript may not have yet.
    pub last_reply: Option<String>,
    /// What the host itself reports of the conversation. These are stored if there is no transcript, and
    /// from then on no transcript of the session is read, since its turns would come twice.
    pub messages: Vec<Message>,
    /// A time limit, after which the remaining work is left for the next call. By default there is
    /// none.
    pub time: Option<Duration>,
}

impl Follow {
    /// A request with no last reply and no time limit.
    pub fn new(transcript: impl Into<PathBuf>, session: impl Into<String>, moment: Moment) -> Self {
        Self {
            transcript: transcript.into(),
            session: session.into(),
            moment,
            last_reply: None,
            messages: Vec::new(),
            time: None,
        }
    }

    setters! { some last_reply: String, each messages: Message, some time: Duration }
}

/// Ingests what was appended to a transcript since the last call.
pub fn follow(store: &Handle, request: Follow) -> Result<Captured> {
    let Follow {
        transcript,
        session,
        moment,
        last_reply,
        messages,
        time,
    } = request;
    privacy::check_identifier("session", &session)?;
    let deadline = time.and_then(|time| Instant::now().checked_add(time));
    let limits = ExtractionLimits {
        ongoing: (moment == Moment::Reply).then_some(session.as_str()),
        may_ask_llm: moment != Moment::End,
        deadline,
        is_in_background: moment == Moment::Reply,
    };
    // A host writes its transcript only after the first prompt.
    let is_missing = !messages.is_empty() && !paths::expand_home(&transcript).exists();
    let own_project = || store.project_name(&*store.current_config()?, None);
    if transcript.as_os_str().is_empty() || is_missing || is_told(store, &own_project()?, &session)?
    {
        return follow_messages(store, (&own_project()?, &session), messages, moment, limits);
    }
    let path = &bookmark_path(&transcript)?;
    let (config, known) = store
        .database()
        .read(|reader| Ok((reader.config.clone(), reader.bookmark(path)?)))?;
    let current_project = store.project_name(&config, None)?;
    let mut ingest_state = IngestState::default();
    let is_same_file = |known: &Bookmark| {
        known.offset == 0
            || transcript::checksum_before(Path::new(path), known.offset) == Some(known.checksum)
    };
    // A conversation stays with its project when the agent changes folder.
    let bookmark = match known {
        Some(known) if known.session == session && is_same_file(&known) => known,
        _ => {
            let new = Bookmark {
                path: path.to_owned(),
                project: current_project.clone(),
                session: session.clone(),
                offset: 0,
                checksum: 0,
            };
            store
                .database()
                .write(&store.wait(), |writer| writer.put_bookmark(&new))?;
            new
        }
    };
    let project = config.canonical(&bookmark.project).to_owned();
    // A conversation that ends without a prompt has no transcript.
    if moment == Moment::Prompt || (moment == Moment::End && !Path::new(path).exists()) {
        return Ok(ingest_state.report.into());
    }
    if let Some(warning) = [&project, &current_project]
        .iter()
        .find_map(|name| engine::refusal(&config, name, Purpose::Capture))
    {
        ingest_state.report.warn(warning);
        return skip_to_end(store, bookmark).map(|()| ingest_state.report.into());
    }
    let reached_end = ingest_from_bookmark(store, &project, bookmark, deadline, &mut ingest_state)?;
    let reply = last_reply
        .filter(|_| reached_end)
        .map(|text| Event::reply(&session, &text));
    store_events(
        store,
        &project,
        reply.into_iter().collect(),
        &mut ingest_state,
    )?;
    finish_ingest(store, ingest_state, limits)
}

fn told_marker(session: &str) -> String {
    id_of(&[session, "told by its host"])
}

/// Whether the session's turns come from what its host reports, and not from a transcript.
pub fn is_told(store: &Handle, project: &str, session: &str) -> Result<bool> {
    store.database().read(|reader| {
        reader.project_id(project)?.map_or(Ok(false), |project| {
            reader.has_seen(project, &told_marker(session))
        })
    })
}

fn follow_messages(
    store: &Handle,
    (project, session): (&str, &str),
    mut messages: Vec<Message>,
    moment: Moment,
    limits: ExtractionLimits<'_>,
) -> Result<Captured> {
    let mut state = IngestState::default();
    for message in messages
        .iter_mut()
        .filter(|message| message.role == Role::User.as_str())
    {
        message.content = typed_words(&message.content).into_owned();
    }
    let events = Event::from_messages(Ingest::new(messages).session(session), store.now())?;
    if !events.is_empty() && !is_told(store, project, session)? {
        store
            .database()
            .write(&store.wait().within([project]), |writer| {
                let project = writer.ensure_project(project)?;
                writer.mark_seen(project, &told_marker(session))
            })?;
    }
    // A host sends earlier messages again, and those from while capture was off must stay out.
    if !permits(&*store.current_config()?, project, Purpose::Capture) {
        mark_seen(store, project, events.clone())?;
    }
    store_events(store, project, events, &mut state)?;
    if moment == Moment::Prompt {
        Ok(state.report.into())
    } else {
        finish_ingest(store, state, limits)
    }
}

fn mark_seen(store: &Handle, project: &str, events: Vec<Event>) -> Result<()> {
    store.write_in_slices(&store.wait(), events, |writer, event| {
        let name = writer.config.canonical(project).to_owned();
        let project = writer.ensure_project(&name)?;
        writer.mark_seen(project, &event.id).map(drop)
    })
}

/// Ingests the unread parts of the project's followed transcripts, such as after a crash. Stops
/// after about `time`.
pub fn catch_up(store: &Handle, time: Duration) -> Result<Captured> {
    let deadline = Instant::now().checked_add(time);
    let mut ingest_state = IngestState::default();
    let config = store.current_config()?;
    let project = store.project_name(&config, None)?;
    if !permits(&config, &project, Purpose::Capture) {
        return Ok(ingest_state.report.into());
    }
    let mut bookmarks = store.database().read(|reader| reader.bookmarks())?;
    bookmarks.retain(|bookmark| config.canonical(&bookmark.project) == project);
    ingest_state.touched.entry(project.clone()).or_default();
    let mut gone = Vec::new();
    for bookmark in bookmarks {
        let path = Path::new(&bookmark.path);
        match path.metadata() {
            Ok(file) if file.len() == bookmark.offset => {}
            _ if is_told(store, &project, &bookmark.session)? => gone.push(bookmark.path),
            Ok(_) => {
                match ingest_from_bookmark(store, &project, bookmark, deadline, &mut ingest_state) {
                    Err(error) if error.kind() != ErrorKind::Busy => ingest_state
                        .report
                        .warn(Warning::new(error.code(), error.message())),
                    other => drop(other?),
                }
            }
            // Forget a missing transcript, unless it was never read and its folder exists: the host
            // may be about to create it.
            Err(_) if bookmark.offset > 0 || !path.parent().is_some_and(Path::exists) => {
                gone.push(bookmark.path)
            }
            Err(_) => {}
        }
    }
    store.write_in_slices(&store.wait(), gone, |writer, path| {
        writer.drop_bookmark(&path)
    })?;
    finish_ingest(
        store,
        ingest_state,
        ExtractionLimits {
            ongoing: None,
            may_ask_llm: false,
            deadline,
            is_in_background: false,
        },
    )
}

/// Skips the unread transcripts of the projects where capture is off. Call it before a change of
/// settings that may turn capture back on.
pub fn skip_uncaptured_transcripts(store: &Handle) -> Result<()> {
    skip_transcripts_where(store, |config, project| {
        !permits(config, project, Purpose::Capture)
    })
}

/// Makes sure that nothing said so far in the handle's project is captured after a wipe.
pub fn skip_unread_transcripts(store: &Handle) -> Result<()> {
    skip_transcripts_where(store, |config, project| {
        store
            .project_name(config, None)
            .is_ok_and(|own| own == project)
    })
}

/// Skips to the end of the followed transcripts of the projects that pass `is_selected`, so that
/// nothing said so far is ever captured.
pub fn skip_transcripts_where(
    store: &Handle,
    is_selected: impl Fn(&Config, &str) -> bool,
) -> Result<()> {
    let (config, bookmarks) = store
        .database()
        .read(|reader| Ok((reader.config.clone(), reader.bookmarks()?)))?;
    let mut selected = bookmarks
        .into_iter()
        .filter(|bookmark| is_selected(&config, config.canonical(&bookmark.project)));
    selected.try_for_each(|bookmark| skip_to_end(store, bookmark))
}

/// Moves a bookmark to the end without capturing. Also marks the events as seen, since a fork of
/// the conversation copies them into another file.
fn skip_to_end(store: &Handle, mut bookmark: Bookmark) -> Result<()> {
    let Ok(mut transcript) = transcript::open_at(&bookmark) else {
        return Ok(());
    };
    while let Some(events) = transcript.next_batch()? {
        mark_seen(store, &bookmark.project, events)?;
        move_bookmark(store, &mut bookmark, transcript.offset())?;
    }
    Ok(())
}

/// Ingests from the bookmark until the end or the deadline. Returns whether it reached the end.
fn ingest_from_bookmark(
    store: &Handle,
    project: &str,
    mut bookmark: Bookmark,
    deadline: Option<Instant>,
    ingest_state: &mut IngestState,
) -> Result<bool> {
    let mut transcript = transcript::open_at(&bookmark)?;
    let is_whole = transcript.offset() == 0;
    while let Some(events) = transcript.next_batch()? {
        store_events(store, project, events, ingest_state)?;
        move_bookmark(store, &mut bookmark, transcript.offset())?;
        if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            return Ok(false);
        }
    }
    ingest_state.report.files += 1;
    check_read(
        &transcript,
        Path::new(&bookmark.path),
        is_whole,
        &mut ingest_state.report,
    )
    .map(|()| true)
}

/// The project that a followed conversation belongs to. It stays the same when the agent changes
/// folder.
pub fn followed_project(
    store: &Handle,
    transcript: &Path,
    session: &str,
) -> Result<Option<String>> {
    let path = bookmark_path(transcript)?;
    let bookmark = store.database().read(|reader| reader.bookmark(&path))?;
    Ok(bookmark
        .filter(|known| known.session == session)
        .map(|known| known.project))
}

fn bookmark_path(transcript: &Path) -> Result<String> {
    std::path::absolute(paths::expand_home(transcript))
        .map_err(|error| Error::io("find", transcript, error))?
        .into_os_string()
        .into_string()
        .map_err(|_| {
            Error::invalid("the transcript's path is not UTF-8; use `ingest_files()` on it")
        })
}

fn move_bookmark(store: &Handle, bookmark: &mut Bookmark, offset: u64) -> Result<()> {
    bookmark.offset = offset;
    bookmark.checksum = transcript::checksum_before(Path::new(&bookmark.path), offset).unwrap_or(0);
    store
        .database()
        .write(&store.wait(), |writer| writer.put_bookmark(bookmark))
}
