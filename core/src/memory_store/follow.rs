//! Following a transcript while its host writes it, from a bookmark.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::MemoryStore;
use super::extract::Effort;
use super::ingest::{Haul, check_read, refusal_to_capture};
use crate::capture::{Event, transcript};
use crate::settings::Config;
use crate::store::Bookmark;
use crate::{Error, ErrorKind, Ingested, Result, Warning, paths, privacy};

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
        Self { transcript: transcript.into(), session: session.into(), moment, last_reply: None, time: None }
    }

    setters! { some last_reply: String, some time: Duration }
}

impl MemoryStore {
    /// Takes in what a transcript has gained since the last call, as [`ingest`](Self::ingest) does.
    ///
    /// While the project is excluded or capture is off, it only moves on, so that those turns are never captured.
    pub fn follow(&self, request: Follow) -> Result<Ingested> {
        let Follow { transcript, session, moment, last_reply, time } = request;
        privacy::check_identifier("session", &session)?;
        let path = std::path::absolute(paths::expand_home(&transcript))
            .map_err(|error| Error::io("find", &transcript, error))?;
        let path = path
            .to_str()
            .ok_or_else(|| Error::invalid("the transcript's path is not UTF-8; use `memcore store` on it"))?;
        let (config, known) = self.database().read(|reader| Ok((reader.config.clone(), reader.bookmark(path)?)))?;
        let (here, mut haul) = (self.project_name(&config, None)?, Haul::default());
        let is_same_file = |known: &Bookmark| {
            known.offset == 0 || transcript::checksum_before(Path::new(path), known.offset) == Some(known.checksum)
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
                self.database().write(&self.wait(), |writer| writer.put_bookmark(&new))?;
                new
            }
        };
        let project = config.canonical(&bookmark.project).to_owned();
        // A conversation that ends without a prompt has no transcript.
        if moment == Moment::Prompt || (moment == Moment::End && !Path::new(path).exists()) {
            return Ok(haul.report);
        }
        if let Some(warning) = [&project, &here].iter().find_map(|name| refusal_to_capture(&config, name)) {
            haul.report.warn(warning);
            return self.pass_over(bookmark).map(|()| haul.report);
        }
        let deadline = time.and_then(|time| Instant::now().checked_add(time));
        let is_read = self.read_on(&project, bookmark, deadline, &mut haul)?;
        let reply = last_reply.filter(|_| is_read).map(|text| Event::reply(&session, &text));
        self.take_in(&project, reply.into_iter().collect(), &mut haul)?;
        let ongoing = (moment == Moment::Reply).then_some(session.as_str());
        self.digest(haul, Effort { ongoing, may_ask_llm: moment != Moment::End, deadline })
    }

    /// Takes in what the project's followed transcripts have gained, as after a crash, for at most about `time`.
    ///
    /// It asks no LLM. If there is nothing new, it loads no model and takes no lock.
    pub fn catch_up(&self, time: Duration) -> Result<Ingested> {
        let (deadline, mut haul) = (Instant::now().checked_add(time), Haul::default());
        let config = self.current_config()?;
        let project = self.project_name(&config, None)?;
        if refusal_to_capture(&config, &project).is_some() {
            return Ok(haul.report);
        }
        let mut bookmarks = self.database().read(|reader| reader.bookmarks())?;
        bookmarks.retain(|bookmark| config.canonical(&bookmark.project) == project);
        haul.touched.entry(project.clone()).or_default();
        let mut gone = Vec::new();
        for bookmark in bookmarks {
            let path = Path::new(&bookmark.path);
            match path.metadata() {
                Ok(file) if file.len() == bookmark.offset => {}
                Ok(_) => match self.read_on(&project, bookmark, deadline, &mut haul) {
                    Err(error) if error.kind() != ErrorKind::Busy => {
                        haul.report.warn(Warning::new(error.code(), error.message()))
                    }
                    other => drop(other?),
                },
                // One that has never been read may be about to appear.
                Err(_) if bookmark.offset > 0 || !path.parent().is_some_and(Path::exists) => gone.push(bookmark.path),
                Err(_) => {}
            }
        }
        self.write_in_slices(&self.wait(), gone, |writer, path| writer.drop_bookmark(&path))?;
        self.digest(haul, Effort { ongoing: None, may_ask_llm: false, deadline })
    }

    /// For before a change of settings that may turn capture on again.
    pub(super) fn pass_over_refused(&self) -> Result<()> {
        self.pass_over_all(|config, project| refusal_to_capture(config, project).is_some())
    }

    /// Makes sure that nothing said so far is ever captured, in the followed transcripts of the projects that `is_meant`.
    pub(super) fn pass_over_all(&self, is_meant: impl Fn(&Config, &str) -> bool) -> Result<()> {
        let (config, bookmarks) = self.database().read(|reader| Ok((reader.config.clone(), reader.bookmarks()?)))?;
        let mut meant = bookmarks.into_iter().filter(|bookmark| is_meant(&config, config.canonical(&bookmark.project)));
        meant.try_for_each(|bookmark| self.pass_over(bookmark))
    }

    /// Events are noted as seen too, since a fork of the conversation copies them into another file.
    fn pass_over(&self, mut bookmark: Bookmark) -> Result<()> {
        let Ok(mut transcript) = transcript::open_at(&bookmark) else { return Ok(()) };
        while let Some(events) = transcript.next_batch()? {
            self.write_in_slices(&self.wait(), events, |writer, event| {
                let name = writer.config.canonical(&bookmark.project).to_owned();
                writer.ensure_project(&name).and_then(|project| writer.see(project, &event.id)).map(drop)
            })?;
            self.move_bookmark(&mut bookmark, transcript.offset())?;
        }
        Ok(())
    }

    /// Returns whether it reached the end.
    fn read_on(
        &self,
        project: &str,
        mut bookmark: Bookmark,
        deadline: Option<Instant>,
        haul: &mut Haul,
    ) -> Result<bool> {
        let mut transcript = transcript::open_at(&bookmark)?;
        let is_whole = transcript.offset() == 0;
        while let Some(events) = transcript.next_batch()? {
            self.take_in(project, events, haul)?;
            self.move_bookmark(&mut bookmark, transcript.offset())?;
            if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                return Ok(false);
            }
        }
        haul.report.files += 1;
        check_read(&transcript, Path::new(&bookmark.path), is_whole, &mut haul.report).map(|()| true)
    }

    fn move_bookmark(&self, bookmark: &mut Bookmark, offset: u64) -> Result<()> {
        (bookmark.offset, bookmark.checksum) =
            (offset, transcript::checksum_before(Path::new(&bookmark.path), offset).unwrap_or(0));
        self.database().write(&self.wait(), |writer| writer.put_bookmark(bookmark))
    }
}
