//! Looks up many fragments in one round trip, for a batch that will then ask for them one by one.

use std::collections::{BTreeMap, HashMap};

use super::fragments::{RECORD, RECORD_COLUMNS, Record, read_record};
use crate::model::{Fragment, ProjectId, Status};
use crate::storage::transaction::Reader;
use crate::storage::value::SqlValue;
use crate::support::Result;

/// A question that at most one fragment answers.
#[derive(PartialEq, Eq, Hash)]
pub enum Lookup {
    Key(ProjectId, String),
    Identity(ProjectId, [u8; 16]),
    /// The active fragment on a topic, of a peer or of none.
    Topic(ProjectId, String, String),
    Id(String),
    /// Only the absence of a tombstone is recorded.
    Tombstone(String),
}

/// The answers that still hold in a transaction.
pub type Lookups = HashMap<Lookup, Option<Record>>;

impl Lookup {
    pub fn duplicate(project: ProjectId, fragment: &Fragment) -> Self {
        match &fragment.key {
            Some(key) => Self::Key(project, key.clone()),
            None => Self::Identity(project, fragment.identity()),
        }
    }

    pub fn topic(project: ProjectId, topic: &str, fragment: &Fragment) -> Self {
        Self::Topic(
            project,
            topic.to_owned(),
            fragment.peer.clone().unwrap_or_default(),
        )
    }

    fn all(project: ProjectId, fragment: &Fragment) -> impl Iterator<Item = Self> {
        let topic = fragment
            .topic
            .as_ref()
            .map(|topic| Self::topic(project, topic, fragment));
        [
            Self::duplicate(project, fragment),
            Self::Id(fragment.id.clone()),
        ]
        .into_iter()
        .chain(topic)
    }
}

/// What is looked up in one project.
#[derive(Default)]
struct Wanted {
    keys: Vec<String>,
    identities: Vec<Vec<u8>>,
    topics: Vec<String>,
}

impl Reader<'_> {
    /// On a server, fetches the stored fragments that these repeat or share a topic with. Each comes
    /// with whether its id may be stored too. A file is fast enough to be asked one at a time.
    pub fn look_ahead<'f>(
        &self,
        fragments: impl Iterator<Item = (&'f Fragment, bool)>,
    ) -> Result<()> {
        let Some(remote) = self.sql.remote() else {
            return Ok(());
        };
        let mut answers = Lookups::new();
        let mut wanted = BTreeMap::<ProjectId, Wanted>::new();
        let mut ids = Vec::new();
        for (fragment, has_old_id) in fragments {
            let Some(project) = self.project_id(&fragment.project)? else {
                continue;
            };
            let own = wanted.entry(project).or_default();
            for lookup in Lookup::all(project, fragment) {
                match &lookup {
                    Lookup::Key(_, key) => own.keys.push(key.clone()),
                    Lookup::Identity(_, identity) => own.identities.push(identity.to_vec()),
                    Lookup::Topic(_, topic, _) => own.topics.push(topic.clone()),
                    Lookup::Id(id) if has_old_id => ids.push(id.clone()),
                    Lookup::Id(_) | Lookup::Tombstone(_) => continue,
                }
                answers.insert(lookup, None);
            }
        }
        if answers.is_empty() {
            return Ok(());
        }

        let dialect = self.dialect();
        // The subquery makes the planner look up each item, and not walk through the project.
        let select = |condition: &str| {
            let list = dialect.list("?1");
            format!(
                "SELECT found.*, list.value FROM {list},
                 LATERAL (SELECT {RECORD} FROM fragments WHERE {condition} OFFSET 0) AS found"
            )
        };
        let mut queries = Vec::new();
        for (project, own) in &wanted {
            let on_topic = format!(
                "{} AND status = 'active'",
                dialect.is_name("topic", "list.value")
            );
            for (count, list, condition) in [
                (
                    own.keys.len(),
                    SqlValue::Texts(&own.keys),
                    dialect.is_name("key", "list.value"),
                ),
                (
                    own.identities.len(),
                    SqlValue::Blobs(&own.identities),
                    "identity = list.value".to_owned(),
                ),
                (own.topics.len(), SqlValue::Texts(&own.topics), on_topic),
            ] {
                queries.extend((count > 0).then(|| {
                    (
                        select(&format!("project = {project} AND {condition}")),
                        vec![list],
                    )
                }));
            }
        }
        let by_content = queries.len();
        if !ids.is_empty() {
            let conditions = [
                "row = (SELECT row FROM id_aliases WHERE alias = list.value)",
                "id = list.value",
            ];
            queries.extend(
                conditions.map(|condition| (select(condition), vec![SqlValue::Texts(&ids)])),
            );
            let never_deleted = format!(
                "SELECT list.value FROM {} WHERE (SELECT id FROM tombstones WHERE id = list.value) IS NULL",
                dialect.list("?1")
            );
            queries.push((never_deleted, vec![SqlValue::Texts(&ids)]));
        }

        let mut results = remote.query_all(&queries)?;
        if !ids.is_empty() {
            for unknown in results.pop().unwrap_or_default() {
                answers.insert(Lookup::Tombstone(unknown.get(0)?), None);
            }
        }
        for (index, rows) in results.iter().enumerate() {
            for row in rows {
                let record = read_record(&**row)?;
                let alias = (index == by_content)
                    .then(|| row.get(RECORD_COLUMNS).map(Lookup::Id))
                    .transpose()?;
                let is_active = record.fragment.status == Status::Active;
                let own = Lookup::all(record.project, &record.fragment).chain(alias);
                for lookup in own.filter(|lookup| is_active || !matches!(lookup, Lookup::Topic(..)))
                {
                    answers
                        .entry(lookup)
                        .and_modify(|answer| *answer = Some(record.clone()));
                }
            }
        }
        remote.lookups().replace(answers);
        Ok(())
    }

    /// The answer that `look_ahead` fetched, or else that of `ask`.
    pub(super) fn look_up(
        &self,
        lookup: impl FnOnce() -> Lookup,
        ask: impl FnOnce() -> Result<Option<Record>>,
    ) -> Result<Option<Record>> {
        let known = self
            .sql
            .remote()
            .and_then(|remote| remote.lookups().borrow().get(&lookup()).cloned());
        known.map_or_else(ask, Ok)
    }

    /// Whether `look_ahead` found that the id has no tombstone.
    pub(super) fn has_no_tombstone(&self, id: &str) -> bool {
        self.sql.remote().is_some_and(|remote| {
            remote
                .lookups()
                .borrow()
                .contains_key(&Lookup::Tombstone(id.to_owned()))
        })
    }

    /// Forgets the answers that are about to change with this record.
    pub(super) fn forget_lookups_of(&self, record: &Record) {
        if let Some(remote) = self.sql.remote() {
            let mut lookups = remote.lookups().borrow_mut();
            Lookup::all(record.project, &record.fragment)
                .for_each(|lookup| _ = lookups.remove(&lookup));
            // An answer may also be filed under an alias of its id.
            if record.row != 0 {
                lookups.retain(|_, answer| {
                    answer.as_ref().is_none_or(|known| known.row != record.row)
                });
            }
        }
    }

    /// Forgets every answer, before a change that may affect any.
    pub(super) fn forget_lookups(&self) {
        self.sql
            .remote()
            .inspect(|remote| remote.lookups().borrow_mut().clear());
    }
}
