//! Erases all that is by or about one peer, in every project.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::engine::Handle;
use crate::forget::{
    Cause, DeletedTexts, delete_exchanges, delete_expired_of_peer, delete_fragments,
    delete_session_contents, purge_and_check,
};
use crate::model::{ProjectId, Role, Row};
use crate::privacy::check_identifier;
use crate::storage::{Reader, StoredTurn, Writer};
use crate::support::{Error, Result, Timestamp, Warning, quoted};

/// How many of the fragments that still name the peer a warning lists.
const MAX_MENTIONS: usize = 20;

/// What erasing a peer removed or, in a dry run, would remove.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ErasedPeer {
    /// The peer's own name, if an alias was given.
    pub peer: String,
    /// How many fragments were deleted.
    pub fragments: u64,
    /// How many turns were deleted: the peer's own, and the replies to them.
    pub turns: u64,
    /// Whether the text is gone from its projects, in every file of the store.
    pub purged: bool,
    /// The places that still hold the text, named as for a deleted fragment.
    pub remaining_in: Vec<String>,
    /// Says so if the peer is unknown, or if what others wrote still has the name.
    pub warnings: Vec<Warning>,
}

pub fn erase_peer(store: &Handle, name: &str, dry_run: bool) -> Result<ErasedPeer> {
    check_identifier("peer", name)?;
    if store.agent.is_some() {
        return Err(Error::invalid(
            "erasing a peer reaches every project, so only a person may do it",
        ));
    }
    let store = &Handle {
        is_dry_run: dry_run,
        ..store.clone()
    };
    let now = store.now();
    let mut texts = DeletedTexts::default();
    let mut report = store.database().write(&store.wait(), |writer| {
        let config = writer.config.clone();
        let peer = config.canonical_peer(name);
        let aliases = config
            .peer_aliases
            .iter()
            .filter(|(_, owner)| *owner == peer);
        let names: Vec<&str> = [peer]
            .into_iter()
            .chain(aliases.map(|(alias, _)| alias.as_str()))
            .collect();
        let mut report = ErasedPeer {
            peer: peer.to_owned(),
            ..ErasedPeer::default()
        };
        let projects = writer.projects()?;
        let count = |reader: &Reader<'_>| {
            projects
                .iter()
                .map(|(id, _)| reader.fragment_count(*id))
                .sum::<Result<u64>>()
        };
        let before = count(writer)?;
        let mut lines = 0;
        for name in &names {
            let records = writer.records(&writer.rows_of_peer(name)?)?;
            texts.append(delete_fragments(writer, &records, Cause::Deleted, now)?);
            for (project, project_name) in &projects {
                report.turns +=
                    erase_turns(writer, (*project, project_name), name, now, &mut texts)?;
                // A role on a server may only be able to read some projects, such as `global`.
                if writer.may_write(project_name) {
                    lines += delete_expired_of_peer(writer, (*project, project_name), name, now)?;
                }
            }
            writer.forget_reflection_marks(name)?;
        }
        names[1..]
            .iter()
            .try_for_each(|alias| writer.put_peer_alias(alias, None))?;
        report.fragments = before - count(writer)?;
        if (report.fragments, report.turns, lines, names.len()) == (0, 0, 0, 1) {
            let message = format!(
                "nothing is stored of {}; `peers(all_projects=true)` shows the names",
                quoted(name)
            );
            report.warnings.push(Warning::new("unknown_peer", message));
        }
        report.warnings.extend(mentions(writer, &projects, &names)?);
        Ok(report)
    })?;
    report.warnings.extend(store.partial_reach()?);
    if !dry_run {
        report.remaining_in = purge_and_check(store, &texts)?;
        report.purged = report.remaining_in.is_empty();
    }
    Ok(report)
}

/// Deletes a peer's turns in one project, the replies to them, and what was taken from either.
fn erase_turns(
    writer: &mut Writer<'_>,
    (project, name): (ProjectId, &str),
    peer: &str,
    now: Timestamp,
    texts: &mut DeletedTexts,
) -> Result<u64> {
    let mut count = 0;
    for session in writer.sessions_of_peer(project, peer)? {
        let all = writer.turns_from(project, &session, 0)?;
        let mut is_their_exchange = false;
        let is_theirs = |stored: &&StoredTurn| {
            let is_speaker = stored.turn.peer.as_deref() == Some(peer);
            if stored.turn.role == Role::User {
                is_their_exchange = is_speaker;
            }
            is_speaker || is_their_exchange
        };
        let theirs: Vec<StoredTurn> = all.iter().filter(is_theirs).cloned().collect();
        count += theirs.len() as u64;
        if theirs.len() == all.len() {
            texts.append(
                delete_session_contents(writer, (project, name), &session, true, now)?.texts,
            );
            continue;
        }
        let mut records = Vec::new();
        for stored in &theirs {
            records.extend(writer.records_of_turn(project, &stored.turn.id)?);
            if stored.turn.role == Role::User {
                texts.add_turn(project, &stored.turn.text);
            }
        }
        delete_exchanges(writer, project, &theirs, now)?;
        texts.append(delete_fragments(writer, &records, Cause::Deleted, now)?);
    }
    Ok(count)
}

/// A name may be a common word, so what merely has it is listed for a person, and not deleted.
fn mentions(
    reader: &Reader<'_>,
    projects: &[(ProjectId, String)],
    names: &[&str],
) -> Result<Option<Warning>> {
    let mut rows = BTreeSet::<Row>::new();
    for ((project, _), name) in projects
        .iter()
        .flat_map(|project| names.iter().map(move |name| (project, name)))
    {
        rows.extend(reader.rows_containing(*project, name)?);
    }
    let has_word = |text: &str, name: &str| {
        let (text, name) = (text.to_lowercase(), name.to_lowercase());
        let is_letter = |c: char| c.is_ascii_alphanumeric();
        text.match_indices(&name).any(|(at, _)| {
            !text[..at].ends_with(is_letter) && !text[at + name.len()..].starts_with(is_letter)
        })
    };
    let mut ids = Vec::new();
    for record in reader.known_records(&Vec::from_iter(rows)) {
        let fragment = record?.fragment;
        ids.extend(
            names
                .iter()
                .any(|name| has_word(&fragment.content, name))
                .then_some(fragment.id),
        );
    }
    let listed = ids[..ids.len().min(MAX_MENTIONS)].join(", ");
    let message = format!(
        "{} of the other fragments have the name in their text, and stay: {listed}; delete those that are about this peer",
        ids.len()
    );
    Ok((!ids.is_empty()).then(|| Warning::new("peer_mentioned", message)))
}
