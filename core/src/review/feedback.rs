//! Feedback on whether a memory helped a review, and what becomes of one that people keep rejecting.

use serde::Serialize;
use serde_json::Value;

use super::attach::{attach, short_id};
use super::experience::read_experience;
use crate::engine::Handle;
use crate::model::{FEEDBACK, Filter, Fragment, Status, Target, owner_of};
use crate::storage::{Record, Writer};
use crate::support::{Result, Warning, limits};
use crate::write::{NewFragment, Outcome, TopicPolicy, revise};

const MAX_VOTES: usize = 200;
/// A memory is rejected once it has this many votes against it, and they are this share of all.
const MIN_REJECTIONS: u64 = 3;
const MIN_REJECTED_SHARE: f64 = 0.75;
/// Approval is computed as if there were this many more neutral votes.
const NEUTRAL_VOTES: f32 = 2.0;
/// The metadata field of the vote that took its memory out of use.
const HID_IT: &str = "hid_it";

/// Where a memory stands after some feedback.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct FeedbackTally {
    /// The memory's id.
    pub id: String,
    /// Whether this feedback was new, changed an earlier answer, or repeated one.
    pub outcome: Outcome,
    /// How many times it helped.
    pub helpful: u64,
    /// How many times it did not.
    pub unhelpful: u64,
    /// Whether it is no longer shown, until someone confirms it.
    pub hidden: bool,
    /// What the caller should know, such as that a secret was masked.
    pub warnings: Vec<Warning>,
}

struct Vote {
    is_helpful: bool,
    has_hidden: bool,
}

/// A memory's feedback, oldest first.
#[derive(Default)]
pub struct Votes(Vec<Vote>);

impl Votes {
    pub fn of(mut attachments: Vec<Record>) -> Self {
        attachments.retain(|record| record.fragment.kind == FEEDBACK);
        attachments.sort_by_key(|record| (record.fragment.updated_at, record.row));
        let votes = attachments.iter().map(|record| {
            let flag = |name: &str| record.fragment.metadata.get(name) == Some(&Value::Bool(true));
            Vote {
                is_helpful: flag("helpful"),
                has_hidden: flag(HID_IT),
            }
        });
        Self(votes.collect())
    }

    pub fn is_hidden(&self, memory: &Fragment) -> bool {
        memory.status == Status::Candidate && self.0.iter().any(|vote| vote.has_hidden)
    }

    /// The votes for and against. Those that a person overruled by confirming it no longer count.
    fn tally(&self, memory: &Fragment) -> (u64, u64) {
        let overruled = self
            .0
            .iter()
            .rposition(|vote| vote.has_hidden)
            .filter(|_| !self.is_hidden(memory));
        let votes = &self.0[overruled.map_or(0, |last| last + 1)..];
        let helpful = votes.iter().filter(|vote| vote.is_helpful).count();
        (helpful as u64, (votes.len() - helpful) as u64)
    }

    /// From -1 to 1, however many votes there are.
    pub fn approval(&self, memory: &Fragment) -> f32 {
        let (helpful, unhelpful) = self.tally(memory);
        (helpful as f32 - unhelpful as f32) / ((helpful + unhelpful) as f32 + NEUTRAL_VOTES)
    }

    fn is_rejected(&self, memory: &Fragment) -> bool {
        let (helpful, unhelpful) = self.tally(memory);
        unhelpful >= MIN_REJECTIONS
            && unhelpful as f64 >= MIN_REJECTED_SHARE * (helpful + unhelpful) as f64
    }
}

/// Records whether a memory helped. One reference counts once, with its latest answer.
pub fn feedback(
    store: &Handle,
    target: &Target,
    helpful: bool,
    reference: Option<&str>,
) -> Result<FeedbackTally> {
    let reference = reference.map(str::trim).filter(|text| !text.is_empty());
    limits::check_bytes("ref", reference.map_or(0, str::len), limits::NAME_BYTES)?;
    let name = format!("feedback/{}", short_id(&[reference.unwrap_or_default()]));
    let mut vote = NewFragment::new(if helpful { "Helpful" } else { "Not helpful" })
        .kind(FEEDBACK)
        .metadata("helpful", helpful);
    if let Some(reference) = reference {
        vote = vote.metadata("ref", reference);
    }
    store.database().write(&store.wait(), |writer| {
        let mut owner = store.find(writer, target)?;
        let earlier = writer
            .attachments(owner.row)?
            .into_iter()
            .map(|record| record.fragment);
        let earlier = earlier
            .into_iter()
            .find(|each| each.key.as_ref().is_some_and(|key| key.ends_with(&name)));
        if earlier.is_some_and(|earlier| earlier.metadata.contains_key(HID_IT)) {
            vote = vote.metadata(HID_IT, true);
        }
        let added = attach(store, writer, &owner, (&name, vote.clone()), MAX_VOTES)?;
        let read_votes = |writer: &Writer<'_>| writer.attachments(owner.row).map(Votes::of);
        let mut votes = read_votes(writer)?;
        let memory = &owner.fragment;
        if votes.is_rejected(memory)
            && !votes.is_hidden(memory)
            && memory.status.is_live()
            && !memory.pinned
        {
            attach(
                store,
                writer,
                &owner,
                (&name, vote.metadata(HID_IT, true)),
                MAX_VOTES,
            )?;
            votes = read_votes(writer)?;
            let hidden = Fragment {
                status: Status::Candidate,
                ..memory.clone()
            };
            owner = revise(writer, &owner, hidden, TopicPolicy::Assertion, store.now())?;
        }
        let (helpful, unhelpful) = votes.tally(&owner.fragment);
        Ok(FeedbackTally {
            outcome: added.outcome,
            helpful,
            unhelpful,
            hidden: votes.is_hidden(&owner.fragment),
            id: owner.fragment.id,
            warnings: added.warnings,
        })
    })
}

/// The memories that people keep rejecting, for a person to confirm, edit or delete.
pub fn rejected(store: &Handle) -> Result<Vec<Fragment>> {
    store.database().read(|reader| {
        let filter = Filter::new().types([FEEDBACK]).metadata("helpful", false);
        let scope = store.scope(reader, &filter, true)?;
        let criteria = scope.criteria(&reader.config, &filter, store.now())?;
        let mut owners = Vec::new();
        for project in scope.ids() {
            let rows = reader.matching_rows(project, &criteria, store.now())?;
            for vote in reader.known_records(&rows) {
                let owner = owner_of(&vote?.fragment)
                    .map(|id| reader.record_by_id(id))
                    .transpose()?;
                owners.extend(
                    owner
                        .flatten()
                        .filter(|owner| owner.project == project)
                        .map(|owner| owner.row),
                );
            }
        }
        owners.sort_unstable();
        owners.dedup();
        let experience = read_experience(reader, &owners)?;
        let is_listed = |Record { row, fragment, .. }: &Record| {
            let votes = experience.get(row).map(|own| &own.feedback);
            fragment.status.is_live()
                && votes
                    .is_some_and(|votes| votes.is_hidden(fragment) || votes.is_rejected(fragment))
        };
        let listed = reader.records(&owners)?.into_iter().filter(is_listed);
        Ok(listed.map(|record| record.fragment).collect())
    })
}
