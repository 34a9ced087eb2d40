//! Following a transcript while its host writes it, from a bookmark.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::event::Event;
use super::extract::{Captured, Effort, finish_ingest};
use super::ingest::{IngestState, check_read, take_in};
use super::transcript;
use crate::engine::{Handle, Purpose, permits};
use crate::settings::Config;
use crate::storage::Bookmark;
use crate::support::{Error, ErrorKind, Result, Warning, paths};
use crate::{engine, privacy};

word_enum! {
    /// Where a conversation stands, which decides what capture may spend on it.
    Moment as "moment" {
        /// It begins, or the user has sent a prompt. The transcript is only noted, for catching up.
        Prompt = "prompt",
        /// The agent has replied. Turns are stored, and extracted every `capture.interval`.
        Reply = "reply",
        /// It is about to be compacted. Everything is extracted.
        Compaction = "compaction",
        /// It has ended, and the host will not wait for an LLM.
        End = "end",
    }
}

/// A transcript that is still growing.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Follow {
    pub transcript: PathBuf,
    pub session: String,
    pub moment: Moment,
    /// The agent's last reply, which the transcript may not have yet.
    pub last_reply: Option<String>,
    /// After this long, what is left waits for the next call.
    pub time: Option<Duration>,
}

impl Follow {
    pub fn new(transcript: impl Into<PathBuf>, session: impl Into<String>, moment: Moment) -> Self {
        Self {
            transcript: transcript.into(),
            session: session.into(),
            moment,
            last_reply: None,
            time: None,
        }
    }

    setters! { some last_reply: String, some time: Duration }
}

/// Takes in what a transcript has gained since the last call, as `ingest` does.
pub fn follow(store: &Handle, request: Follow) -> Result<Captured> {
    let Follow {
        transcript,
        session,
        moment,
        last_reply,
        time,
    } = request;
    privacy::check_identifier("session", &session)?;
    let path = std::path::absolute(paths::expand_home(&transcript))
        .map_err(|error| Error::io("find", &transcript, error))?;
    let path = path.to_str().ok_or_else(|| {
        Error::invalid("the transcript's path is not UTF-8; use `ingest_files()` on it")
    })?;
    let (config, known) = store
        .database()
        .read(|reader| Ok((reader.config.clone(), reader.bookmark(path)?)))?;
    let here = store.project_name(&config, None)?;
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
                project: here.clone(),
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
    if let Some(warning) = [&project, &here]
        .iter()
        .find_map(|name| engine::refusal(&config, name, Purpose::Capture))
    {
        ingest_state.report.warn(warning);
        return pass_over(store, bookmark).map(|()| ingest_state.report.into());
    }
    let deadline = time.and_then(|time| Instant::now().checked_add(time));
    let is_read = read_on(store, &project, bookmark, deadline, &mut ingest_state)?;
    let reply = last_reply
        .filter(|_| is_read)
        .map(|text| Event::reply(&session, &text));
    take_in(
        store,
        &project,
        reply.into_iter().collect(),
        &mut ingest_state,
    )?;
    let ongoing = (moment == Moment::Reply).then_some(session.as_str());
    finish_ingest(
        store,
        ingest_state,
        Effort {
            ongoing,
            may_ask_llm: moment != Moment::End,
            deadline,
        },
    )
}

/// Takes in what the project's followed transcripts have gained, as after a crash, for at most about `time`.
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
            Ok(_) => match read_on(store, &project, bookmark, deadline, &mut ingest_state) {
                Err(error) if error.kind() != ErrorKind::Busy => ingest_state
                    .report
                    .warn(Warning::new(error.code(), error.message())),
                other => drop(other?),
            },
            // One that has never been read may be about to appear.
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
        Effort {
            ongoing: None,
            may_ask_llm: false,
            deadline,
        },
    )
}

/// For before a change of settings that may turn capture on again.
pub fn pass_over_refused(store: &Handle) -> Result<()> {
    pass_over_all(store, |config, project| {
        !permits(config, project, Purpose::Capture)
    })
}

/// Makes sure that nothing said so far in the handle's project is captured after a wipe.
pub fn skip_unread_transcripts(store: &Handle) -> Result<()> {
    pass_over_all(store, |config, project| {
        store
            .project_name(config, None)
            .is_ok_and(|own| own == project)
    })
}

/// Makes sure that nothing said so far is ever captured, in the followed transcripts of the projects that `is_meant`.
pub fn pass_over_all(store: &Handle, is_meant: impl Fn(&Config, &str) -> bool) -> Result<()> {
    let (config, bookmarks) = store
        .database()
        .read(|reader| Ok((reader.config.clone(), reader.bookmarks()?)))?;
    let mut meant = bookmarks
        .into_iter()
        .filter(|bookmark| is_meant(&config, config.canonical(&bookmark.project)));
    meant.try_for_each(|bookmark| pass_over(store, bookmark))
}

/// Events are noted as seen too, since a fork of the conversation copies them into another file.
fn pass_over(store: &Handle, mut bookmark: Bookmark) -> Result<()> {
    let Ok(mut transcript) = transcript::open_at(&bookmark) else {
        return Ok(());
    };
    while let Some(events) = transcript.next_batch()? {
        store.write_in_slices(&store.wait(), events, |writer, event| {
            let name = writer.config.canonical(&bookmark.project).to_owned();
            writer
                .ensure_project(&name)
                .and_then(|project| writer.see(project, &event.id))
                .map(drop)
        })?;
        move_bookmark(store, &mut bookmark, transcript.offset())?;
    }
    Ok(())
}

/// Returns whether it reached the end.
fn read_on(
    store: &Handle,
    project: &str,
    mut bookmark: Bookmark,
    deadline: Option<Instant>,
    ingest_state: &mut IngestState,
) -> Result<bool> {
    let mut transcript = transcript::open_at(&bookmark)?;
    let is_whole = transcript.offset() == 0;
    while let Some(events) = transcript.next_batch()? {
        take_in(store, project, events, ingest_state)?;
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

fn move_bookmark(store: &Handle, bookmark: &mut Bookmark, offset: u64) -> Result<()> {
    bookmark.offset = offset;
    bookmark.checksum = transcript::checksum_before(Path::new(&bookmark.path), offset).unwrap_or(0);
    store
        .database()
        .write(&store.wait(), |writer| writer.put_bookmark(bookmark))
}
