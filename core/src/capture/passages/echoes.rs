//! Tells when a reply only repeats what memcore injected. Such words must not be stored again, or
//! they would outlive their source and seem to confirm it.

use crate::model::{ProjectId, Row};
use crate::storage::Reader;
use crate::support::Result;
use crate::text::Words;

/// A sentence is an echo if one injected text has this share of its words, or if it has this share
/// of that text's words.
const ECHO_SHARE: f32 = 0.7;
const MIN_SHARED_WORDS: usize = 2;
/// Only a session's latest injections are compared.
const MAX_SOURCES: usize = 200;

/// What a sentence repeats.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Source {
    Fragment(Row),
    Quotation,
}

/// What one session was given.
pub struct Echoes(Vec<(Source, Words)>);

impl Echoes {
    pub fn in_session(reader: &Reader<'_>, project: ProjectId, session: &str) -> Result<Self> {
        let injections = reader.injections(project, session)?;
        let rows: Vec<Row> = injections
            .iter()
            .rev()
            .take(MAX_SOURCES)
            .map(|given| given.row)
            .collect();
        let mut sources: Vec<_> = reader
            .contents(&rows)?
            .into_iter()
            .map(|(row, text)| (Source::Fragment(row), Words::of(&text)))
            .collect();
        let quoted: Vec<Row> = reader
            .quotations(project, session)?
            .into_iter()
            .map(|(row, _)| row)
            .rev()
            .take(MAX_SOURCES)
            .collect();
        sources.extend(
            reader
                .passages(&quoted)?
                .iter()
                .map(|passage| (Source::Quotation, Words::of(&passage.text))),
        );
        Ok(Self(sources))
    }

    pub fn source_of(&self, sentence: &str) -> Option<Source> {
        if self.0.is_empty() {
            return None;
        }
        let words = Words::of(sentence);
        let echoed = self.0.iter().find(|(_, given)| {
            words.shared_with(given) >= MIN_SHARED_WORDS
                && words.share_in(given).max(given.share_in(&words)) >= ECHO_SHARE
        });
        echoed.map(|(source, _)| *source)
    }
}
