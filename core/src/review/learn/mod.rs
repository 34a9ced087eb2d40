//! Turns review comments that recur across pull requests into candidate rules.

mod groups;
mod wording;

use serde::Serialize;

use self::groups::{Remark, groups};
use super::changes::thread_verdict;
use super::examples;
use super::requests::Verdict;
use super::threads::{Comment, Details, example_of, is_chatter, own_words};
use super::verdicts::is_verdict;
use crate::engine::{Handle, Purpose, permits};
use crate::llm::Llm;
use crate::model::{Filter, Fragment, LEARNED, Metadata, OUTSIDER_TAG, Status, id_of};
use crate::recall::{DuplicateSignature, Nominator};
use crate::settings::catalog;
use crate::storage::{Condition, Criteria, Reader, Record, Writer};
use crate::support::{ErrorKind, Result, Warning};
use crate::text::prose;
use crate::write::{self, NewFragment, OnConflict, TopicPolicy, WriteMode, put, revise};

/// The most threads that a rule cites.
const MAX_CITED: usize = 20;
/// A shorter question, such as "why is this needed?", holds no rule.
const MIN_QUESTION_LEN: usize = 30;

/// What `learn_rules` found.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct LearnedRules {
    /// The new rules, as candidates of the type `decision`. The metadata of each has the links of its
    /// threads under `threads`, and the ids of its comments under `comments`.
    pub rules: Vec<Fragment>,
    /// How many recurring comments already have a rule, or had one that was deleted.
    pub known: u64,
    /// How many comments were compared.
    pub comments: u64,
    /// Problems that did not fail the call, such as an LLM that failed.
    pub warnings: Vec<Warning>,
}

/// The key and the id of the rule that is worded after a comment. The id is fixed so that its
/// tombstone keeps a deleted rule from being learned again.
fn rule_names(comment: &Fragment) -> (String, String) {
    let name = comment.key.as_ref().unwrap_or(&comment.id);
    (format!("learned/{name}"), id_of(&["rule", &comment.id]))
}

pub fn learn_rules(store: &Handle) -> Result<LearnedRules> {
    store.database().check_writable()?;
    let config = store.current_config()?;
    let project = store.project_name(&config, None)?;
    let mut report = LearnedRules::default();
    let groups = store
        .database()
        .read(|reader| recurring_comments(store, reader, &mut report))?;
    let may_ask = config.of(&project).is(catalog::SYNTHESIS, "auto")
        && permits(&config, &project, Purpose::Context);
    let mut llm = Llm::configured()?.filter(|_| may_ask);
    for group in groups {
        store.watch.check()?;
        if store.database().write(&store.wait(), |writer| {
            extend_known_rule(store, writer, &group)
        })? {
            report.known += 1;
            continue;
        }
        let centre = &group[0].fragment;
        let texts = group
            .iter()
            .map(|comment| comment.fragment.content.as_str());
        let content = match llm
            .as_ref()
            .map(|llm| wording::ask(llm, texts, &store.watch))
        {
            Some(Err(error))
                if matches!(error.kind(), ErrorKind::Model | ErrorKind::InvalidInput) =>
            {
                let message =
                    format!("the rules are worded as their most central comments: {error}");
                report.warnings.push(Warning::new("llm_failed", message));
                llm = None;
                centre.content.clone()
            }
            worded => worded
                .transpose()?
                .unwrap_or_else(|| centre.content.clone()),
        };
        report
            .rules
            .extend(store_rule(store, content, &group, &mut report.warnings)?);
    }
    Ok(report)
}

/// The pull request that a comment is in, such as `acme/shop/7`.
fn pull_request_of(details: &Details) -> Option<String> {
    let link = details
        .reference
        .as_ref()
        .or(details.pull_request.as_ref())?;
    Some(
        match pattern!(r"([^/]+/[^/]+)/(?:pulls?|-/merge_requests)/([0-9]+)").captures(link) {
            Some(parts) => format!("{}/{}", &parts[1], &parts[2]),
            None => details.pull_request.as_ref().unwrap_or(link).clone(),
        },
    )
}

/// Groups of comments that say the same, each with its most central one first.
fn recurring_comments(
    store: &Handle,
    reader: &Reader<'_>,
    report: &mut LearnedRules,
) -> Result<Vec<Vec<Record>>> {
    let scope = store.scope(reader, &Filter::new(), false)?;
    let criteria = Criteria::live(true).and([Condition::Type(vec!["review".to_owned()])]);
    let mut remarks = Vec::new();
    for project in scope.ids() {
        let rows = reader.matching_rows(project, &criteria, store.now())?;
        for record in reader.known_records(&rows) {
            let record = record?;
            let comment = &record.fragment;
            let details = Details::of(comment);
            let words = own_words(&comment.content);
            let is_by_team =
                !details.is_by_bot() && !comment.tags.iter().any(|tag| tag == OUTSIDER_TAG);
            if let Some(pull_request) = pull_request_of(&details)
                && is_by_team
                && details.in_reply_to.is_none()
                && !is_verdict(comment)
                && !is_chatter(&words)
                && !(prose::is_question(&words) && prose::length(&words) < MIN_QUESTION_LEN)
                && thread_verdict(reader, &record)? != Some(Verdict::Dismissed)
            {
                let signature = DuplicateSignature::read(reader, record.row, &words)?;
                remarks.push(Remark {
                    row: record.row,
                    words,
                    pull_request,
                    signature,
                });
            }
        }
    }
    report.comments = remarks.len() as u64;
    let nominator = Nominator {
        index: store.database().search_index(),
        reader,
        scope: &scope,
        now: store.now(),
    };
    let records = |group: Vec<usize>| {
        let rows: Vec<_> = group.into_iter().map(|index| remarks[index].row).collect();
        reader.known_records(&rows).collect()
    };
    groups(&remarks, &nominator, &criteria, &store.watch)?
        .into_iter()
        .map(records)
        .collect()
}

/// Adds the group's threads and comments to those that the metadata cites.
fn cite(metadata: &mut Metadata, group: &[Record]) {
    for comment in group.iter().map(|record| &record.fragment) {
        let details = Details::of(comment);
        let cited = [
            ("threads", details.reference.or(details.pull_request)),
            ("comments", Some(comment.id.clone())),
        ];
        for (field, value) in cited {
            let list = metadata.entry(field).or_insert(Vec::<String>::new().into());
            if let Some((list, value)) = list.as_array_mut().zip(value)
                && list.len() < MAX_CITED
                && !list.iter().any(|known| *known == value)
            {
                list.push(value.into());
            }
        }
    }
}

/// Whether one of the comments has a rule, or had one. A rule that is still live cites the others too.
fn extend_known_rule(store: &Handle, writer: &mut Writer<'_>, group: &[Record]) -> Result<bool> {
    for comment in group {
        let (key, id) = rule_names(&comment.fragment);
        let Some(rule) = writer.record_by_key(comment.project, &key)? else {
            if writer.tombstone(&id)?.is_some() {
                return Ok(true);
            }
            continue;
        };
        let mut cited = rule.fragment.clone();
        cite(&mut cited.metadata, group);
        if cited != rule.fragment && cited.status.is_live() {
            revise(writer, &rule, cited, TopicPolicy::Assertion, store.now())?;
        }
        return Ok(true);
    }
    Ok(false)
}

/// Stores a candidate rule, with its comments' hunks as its examples.
fn store_rule(
    store: &Handle,
    content: String,
    group: &[Record],
    warnings: &mut Vec<Warning>,
) -> Result<Option<Fragment>> {
    let config = store.current_config()?;
    let (key, id) = rule_names(&group[0].fragment);
    let mut new = NewFragment::new(content)
        .kind("decision")
        .key(key)
        .source(LEARNED)
        .status(Status::Candidate)
        .on_conflict(OnConflict::Keep);
    cite(new.metadata.get_or_insert_default(), group);
    let mut draft = write::prepare_draft(store, new, &config)?;
    draft.fragment.id = id;
    write::embed_drafts(store, &config, &mut [&mut draft], warnings)?;
    store.database().write(&store.wait(), |writer| {
        let added = put(writer, draft, WriteMode::Replay, store.now())?;
        let Some(rule) = added
            .id
            .map(|id| writer.record_by_id(&id))
            .transpose()?
            .flatten()
        else {
            return Ok(None);
        };
        let comments = group
            .iter()
            .take(MAX_CITED)
            .filter_map(|record| Comment::stored(&record.fragment));
        for example in
            comments.filter_map(|comment| Some(example_of(&comment)?.comment(comment.body)))
        {
            if let Ok(example) = examples::prepare(&example, &config.rules) {
                examples::store_example(store, writer, &rule, example)?;
            }
        }
        Ok(Some(rule.fragment))
    })
}
