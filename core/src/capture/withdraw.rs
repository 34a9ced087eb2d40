//! Obeys an opt-out: deletes what it takes back, and keeps what it covers from being stored.

use std::collections::HashSet;

use super::classify::could_opt_out;
use super::cues::is_small_talk;
use super::opt_out::OptOut;
use super::requests::Ingested;
use super::sessions::is_shared_session;
use crate::forget;
use crate::forget::Cause;
use crate::model::{ProjectId, Role, Row, Status, closed_in, id_of, proposal_of};
use crate::storage::{Reader, Record, StoredTurn, Writer};
use crate::support::{Result, Timestamp};
use crate::text::Words;
use crate::write::reinstate_superseded;

/// In a session that many conversations share, this many days of silence end a conversation.
const SILENCE_DAYS: f64 = 0.5;
/// A dropped turn leaves no time, so that silence is measured in this many slots.
const SLOTS_OF_SILENCE: i64 = 4;
/// How many of a user's turns are searched for the one that an opt-out describes: in the
/// session, and in the project.
const RECENT_TURNS: u32 = 50;
const TURNS_ELSEWHERE: u32 = 2000;
/// A turn in another conversation must share this many words with the request, and be this short.
const MIN_SHARED_WORDS: usize = 2;
const MAX_DESCRIBED_BYTES: usize = 600;
/// The most turns that one description deletes.
const MAX_DESCRIBED: usize = 3;
/// The words of an opt-out that do not describe what it is about.
const REQUEST_WORDS: &str = "forget said say told tell mention message memory remember erase wipe \
    delete remove scratch strike drop unsay earlier last previous keep note record save store want \
    thing part bit stuff ago really actually shouldnt dont 刚才说的 剛才說的 之前说的 前面提到的 \
    从记忆里删掉 忘掉 忘了 别记 不要记住 事情 那件事 방금 아까 말한 얘기한 기억에서 지워줘 잊어줘 \
    잊어 주세요 기억하지 내용";

/// The id that is noted as seen once the event has opted this session out, or with no session, any.
/// A fork of the conversation repeats the event in another session.
pub fn opt_out_marker(event: &str, session: &str) -> String {
    id_of(&[event, session, "opts out"])
}

/// One user's part in one session.
pub struct Speaker<'a> {
    pub project: (ProjectId, &'a str),
    pub session: &'a str,
    pub peer: Option<&'a String>,
    /// When the user spoke.
    pub at: Timestamp,
    pub now: Timestamp,
}

impl Speaker<'_> {
    /// Names a state of this speaker. States are noted among the seen events, because those hold no
    /// text, and outlive the session and a wipe.
    fn marker(&self, state: &str) -> String {
        id_of(&[self.session, self.peer.map_or("", String::as_str), state])
    }

    /// Whether an earlier opt-out covers the turn that the user sends now.
    pub fn has_opted_out(&self, writer: &mut Writer<'_>) -> Result<bool> {
        let project = self.project.0;
        let [next, all] = ["next turn", "all turns"].map(|state| self.marker(state));
        if writer.has_seen(project, &next)? {
            return writer.unmark_seen(project, &next).map(|()| true);
        }
        if !writer.has_seen(project, &all)? {
            return Ok(false);
        }
        if is_shared_session(self.session) {
            let mut is_same_sitting = false;
            for earlier in 0..=SLOTS_OF_SILENCE {
                is_same_sitting |= writer.has_seen(project, &self.slot_marker(earlier))?;
            }
            if !is_same_sitting {
                return writer.unmark_seen(project, &all).map(|()| false);
            }
        }
        self.cover_all_turns(writer).map(|()| true)
    }

    /// Names the stretch of time in which the user spoke, or an earlier one.
    fn slot_marker(&self, earlier: i64) -> String {
        let days = self.at.days_since(Timestamp::from_micros(0));
        let slot = (days / SILENCE_DAYS * SLOTS_OF_SILENCE as f64) as i64;
        self.marker(&format!("spoke in slot {}", slot - earlier))
    }

    fn cover_all_turns(&self, writer: &mut Writer<'_>) -> Result<()> {
        if is_shared_session(self.session) {
            writer.mark_seen(self.project.0, &self.slot_marker(0))?;
        }
        writer
            .mark_seen(self.project.0, &self.marker("all turns"))
            .map(drop)
    }

    pub fn obey(
        &self,
        writer: &mut Writer<'_>,
        opt_out: &OptOut,
        report: &mut Ingested,
    ) -> Result<()> {
        let project = self.project.0;
        match opt_out {
            OptOut::ThisTurn | OptOut::RestOfTurn(_) => Ok(()),
            OptOut::NextTurn => writer
                .mark_seen(project, &self.marker("next turn"))
                .map(drop),
            OptOut::Earlier(words) => self.withdraw_earlier(writer, words, report),
            OptOut::FromNowOn => self.cover_all_turns(writer),
            OptOut::Conversation => {
                self.cover_all_turns(writer)?;
                self.withdraw_conversation(writer, report)
            }
            OptOut::Resume => writer.unmark_seen(project, &self.marker("all turns")),
        }
    }

    /// Deletes the turns that the words describe or, failing that, the last one.
    fn withdraw_earlier(
        &self,
        writer: &mut Writer<'_>,
        words: &str,
        report: &mut Ingested,
    ) -> Result<()> {
        let project = self.project.0;
        let mut recent = writer.last_turns(
            project,
            self.session,
            Some(Role::User),
            Row::MAX,
            RECENT_TURNS,
        )?;
        let is_last_own = recent
            .first()
            .is_none_or(|last| last.turn.peer.as_ref() == self.peer);
        recent.retain(|stored| stored.turn.peer.as_ref() == self.peer);
        let subject = Words::of(words).without(&Words::of(REQUEST_WORDS));
        let shared = |stored: &StoredTurn| subject.shared_with(&Words::of(&stored.turn.text));
        let most = recent.iter().map(shared).max().unwrap_or(0);
        let mut targets: Vec<_> = recent
            .iter()
            .filter(|stored| most > 0 && shared(stored) == most)
            .take(MAX_DESCRIBED)
            .collect();
        let names_last = pattern!(r"(?i)last|previous|just|above|刚|剛|上一|上面|방금|바로|위에")
            .is_match(words);
        let elsewhere = if most < MIN_SHARED_WORDS && !names_last {
            // One clause names the subject, and another may give the reason.
            let mut described = Vec::new();
            for clause in words.split([',', ';', '，', '；']) {
                let subject = Words::of(clause).without(&Words::of(REQUEST_WORDS));
                if described.is_empty() && could_opt_out(clause) {
                    described = self.described_elsewhere(writer, &subject)?;
                }
            }
            if described.is_empty() {
                described = self.described_elsewhere(writer, &subject)?;
            }
            described
        } else {
            Vec::new()
        };
        targets.extend(&elsewhere);
        // After a dropped turn, "the last one" is that turn.
        if (targets.is_empty() || names_last)
            && is_last_own
            && !writer.is_off_record(project, self.session)?
        {
            let last = writer.last_prompt(project, self.session)?;
            if let Some(id) = last.filter(|id| recent.iter().all(|stored| stored.turn.id != *id)) {
                // The turn has expired, but what came from it may not have.
                let mut records = writer.records_of_turn(project, &id)?;
                records.retain(|record| record.fragment.peer.as_ref() == self.peer);
                self.delete_records(writer, &records, report)?;
            } else {
                let chatter = recent
                    .iter()
                    .take_while(|stored| is_small_talk(&stored.turn.text))
                    .count();
                targets.extend(recent.iter().take(chatter + 1));
            }
        }
        targets.sort_by_key(|request| request.row);
        targets.dedup_by_key(|request| request.row);
        self.delete_exchanges(writer, targets, report)
    }

    /// The user's turns in other conversations that have most of the words that describe them.
    fn described_elsewhere(&self, reader: &Reader<'_>, subject: &Words) -> Result<Vec<StoredTurn>> {
        if subject.len() < MIN_SHARED_WORDS {
            return Ok(Vec::new());
        }
        let mut turns = reader.last_turns_of(
            self.project.0,
            self.peer.map(String::as_str),
            TURNS_ELSEWHERE,
        )?;
        turns.retain(|StoredTurn { turn, .. }| {
            let is_own = turn.role == Role::User
                && turn.peer.as_ref() == self.peer
                && turn.session != self.session;
            // A long text has any few words by chance.
            is_own && turn.text.len() <= MAX_DESCRIBED_BYTES && {
                let shared = subject.shared_with(&Words::of(&turn.text));
                shared >= MIN_SHARED_WORDS && shared * 3 >= subject.len() * 2
            }
        });
        // Words that many turns have describe none of them.
        turns.truncate(if turns.len() > MAX_DESCRIBED {
            0
        } else {
            MAX_DESCRIBED
        });
        Ok(turns)
    }

    fn withdraw_conversation(&self, writer: &mut Writer<'_>, report: &mut Ingested) -> Result<()> {
        let project = self.project.0;
        let requests =
            writer.last_turns(project, self.session, Some(Role::User), Row::MAX, u32::MAX)?;
        let is_shared = is_shared_session(self.session);
        let is_alone = requests
            .iter()
            .all(|stored| stored.turn.peer.as_ref() == self.peer);
        let mut later = self.at;
        let sitting = requests.iter().take_while(|request| {
            !is_shared
                || std::mem::replace(&mut later, request.turn.at).days_since(request.turn.at)
                    <= SILENCE_DAYS
        });
        self.delete_exchanges(
            writer,
            sitting
                .filter(|request| request.turn.peer.as_ref() == self.peer)
                .collect(),
            report,
        )?;
        if is_alone && !is_shared {
            let records = writer.records_of_session(project, self.session)?;
            self.delete_records(writer, &records, report)?;
            forget::delete_session_contents(writer, self.project, self.session, true, self.now)?;
        }
        Ok(())
    }

    /// Deletes requests with their replies, and every fragment made from them.
    fn delete_exchanges(
        &self,
        writer: &mut Writer<'_>,
        requests: Vec<&StoredTurn>,
        report: &mut Ingested,
    ) -> Result<()> {
        let project = self.project.0;
        let mut turns = Vec::new();
        let mut records = Vec::new();
        for request in requests {
            let (own, next_request) = writer.exchange(project, request)?;
            for stored in &own {
                records.extend(writer.records_of_turn(project, &stored.turn.id)?);
            }
            // A "yes" in the next turn makes a memory out of this exchange.
            if let Some(next) = next_request {
                let settled = writer.records_of_turn(project, &next.turn.id)?.into_iter();
                records.extend(settled.filter(|record| proposal_of(&record.fragment).is_some()));
            }
            turns.extend(own);
        }
        let just_stored = turns
            .iter()
            .filter(|stored| stored.stored_at == self.now)
            .count() as u64;
        let just_stored = just_stored.min(report.turns);
        report.turns -= just_stored;
        report.skipped += just_stored;
        reopen_closed_in(writer, project, &turns)?;
        forget::delete_exchanges(writer, project, &turns, self.now)?;
        self.delete_records(writer, &records, report)
    }

    fn delete_records(
        &self,
        writer: &mut Writer<'_>,
        records: &[Record],
        report: &mut Ingested,
    ) -> Result<()> {
        for record in records {
            report.unlist(&record.fragment.id);
            reinstate_superseded(writer, record)?;
        }
        forget::delete_fragments(writer, records, Cause::Deleted, self.now).map(drop)
    }
}

/// Reopens the todos that these turns closed, now that the user has taken them back.
pub fn reopen_closed_in(
    writer: &mut Writer<'_>,
    project: ProjectId,
    turns: &[StoredTurn],
) -> Result<()> {
    let Some(since) = turns
        .iter()
        .map(|stored| stored.turn.at.min(stored.stored_at))
        .min()
    else {
        return Ok(());
    };
    let ids: HashSet<&str> = turns.iter().map(|stored| stored.turn.id.as_str()).collect();
    for todo in writer.todos_closed_since(project, since)? {
        if closed_in(&todo.fragment).is_some_and(|turn| ids.contains(turn)) {
            let mut reopened = todo.clone();
            reopened.set_status(Status::Active);
            writer.replace(&todo, &reopened)?;
        }
    }
    Ok(())
}
