//! The search index on a server. A search reads only its own terms' postings, and the server scans the
//! signs of the vectors. `recall` then scores the candidates as it does for a file.

mod candidates;
mod keywords;
mod postings;
mod search;
mod signs;
mod update;

pub(super) use self::search::PostgresIndex;
pub(super) use self::update::PostingUpdate;
use crate::storage::corpus::Corpus;
use crate::storage::sql::{Query, Rows};
use crate::storage::transaction::Reader;

use crate::support::{Error, Result};
use crate::text::analyzer;

/// What the names of a corpus's index tables start with.
fn prefix(reader: &Reader<'_>) -> &'static str {
    match reader.corpus {
        Corpus::Fragments => "",
        Corpus::Passages => "passage_",
    }
}

/// Hosts may run different versions, so a server's index is never rebuilt without being asked.
fn check_analyzer(reader: &Reader<'_>) -> Result<()> {
    if reader.state.analyzer == analyzer::VERSION {
        return Ok(());
    }
    Err(Error::invalid(
        "another version of memcore built the server's index; bring every host to one version, and \
         run `upgrade()`",
    ))
}

/// Runs the queries in one round trip.
fn query_all(reader: &Reader<'_>, queries: &[Query<'_>]) -> Result<Vec<Rows>> {
    let remote = reader
        .sql
        .remote()
        .ok_or_else(|| Error::internal("the store is not on a server"))?;
    if queries.is_empty() {
        Ok(Vec::new())
    } else {
        remote.query_all(queries)
    }
}

/// As `query_all`. A query that is `None` is not sent, and has no rows.
fn query_each<const N: usize>(
    reader: &Reader<'_>,
    queries: [Option<Query<'_>>; N],
) -> Result<[Rows; N]> {
    let is_sent = queries.each_ref().map(Option::is_some);
    let sent: Vec<_> = queries.into_iter().flatten().collect();
    let mut results = query_all(reader, &sent)?.into_iter();
    Ok(is_sent.map(|is_sent| {
        is_sent
            .then(|| results.next())
            .flatten()
            .unwrap_or_default()
    }))
}
