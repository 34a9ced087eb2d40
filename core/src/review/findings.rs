//! Checking findings against the verdicts.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::judge;
use super::judge::JudgeQuestion;
use super::lookup::Verdicts;
use super::record::review_path;
use super::related::{CandidateFinder, embed_findings, rank_related};
use super::requests::{CheckedFinding, ReviewFinding, ReviewVerdict, Verdict};
use super::subject::Subject;
use crate::engine::{Handle, Purpose, permits};
use crate::llm::Llm;
use crate::model::{Filter, Row};
use crate::recall::Nominator;
use crate::settings::catalog;
use crate::support::{ErrorKind, Result, Warning};

const MAX_RELATED: usize = 3;

/// The stored verdicts that may apply to one finding.
struct FindingMatch {
    /// The current verdict that matches by rule or text, with no need for a judge.
    direct: Option<(Row, ReviewVerdict)>,
    /// Verdicts on similar findings. Each has the id of its judge question if its path matches.
    related: Vec<(Row, ReviewVerdict, Option<String>)>,
}

/// The findings of one call.
struct FindingBatch {
    matches: Vec<FindingMatch>,
    answers: BTreeMap<String, bool>,
    warnings: Vec<Warning>,
}

impl FindingBatch {
    /// The distinct unanswered questions about findings that have no direct match.
    fn open_questions(&self) -> Vec<JudgeQuestion> {
        let mut questions = Vec::new();
        let mut asked = HashSet::new();
        for (position, matched) in self
            .matches
            .iter()
            .enumerate()
            .filter(|(_, matched)| matched.direct.is_none())
        {
            for (_, earlier, id) in &matched.related {
                let id = id
                    .as_ref()
                    .filter(|id| !self.answers.contains_key(*id) && asked.insert(*id));
                questions.extend(id.cloned().map(|id| JudgeQuestion {
                    id,
                    position,
                    earlier: earlier.clone(),
                }));
            }
        }
        questions
    }
}

/// For each finding, in order: the current verdict on the same finding, and verdicts on related
/// ones.
pub fn check_findings(store: &Handle, findings: &[ReviewFinding]) -> Result<Vec<CheckedFinding>> {
    let _span = tracing::debug_span!("check_findings").entered();
    let config = store.current_config()?;
    let mut batch = match_findings(store, findings)?;
    let mut answers = BTreeMap::new();
    let project = store.project_name(&config, None)?;
    let may_ask = config.of(&project).is(catalog::REVIEW_JUDGE, "auto")
        && permits(&config, &project, Purpose::Context);
    if let Some(llm) = Llm::configured()?.filter(|_| may_ask) {
        for questions in batch.open_questions().chunks(judge::PAIRS_PER_REQUEST) {
            match judge::ask(&llm, questions, findings, &config.rules, &store.watch) {
                Err(error)
                    if matches!(error.kind(), ErrorKind::Model | ErrorKind::InvalidInput) =>
                {
                    batch.warnings.push(Warning::new(
                        "judge_failed",
                        format!("rewordings were not settled: {error}"),
                    ));
                    break;
                }
                given => answers.extend(given?),
            }
        }
    }
    decide_findings(store, batch, answers)
}

/// As `check_findings`, but `judge` decides whether a finding is the same as an earlier one.
pub fn check_findings_with(
    store: &Handle,
    findings: &[ReviewFinding],
    mut judge: impl FnMut(&ReviewFinding, &ReviewVerdict) -> Option<bool>,
) -> Result<Vec<CheckedFinding>> {
    let batch = match_findings(store, findings)?;
    let answer = |question: JudgeQuestion| {
        Some((
            question.id,
            judge(&findings[question.position], &question.earlier)?,
        ))
    };
    let answers = batch
        .open_questions()
        .into_iter()
        .filter_map(answer)
        .collect();
    decide_findings(store, batch, answers)
}

/// The first half of `check_findings_with`, for a host whose judge cannot be called from here.
pub fn judge_questions(store: &Handle, findings: &[ReviewFinding]) -> Result<Vec<JudgeQuestion>> {
    Ok(match_findings(store, findings)?.open_questions())
}

/// The second half of `check_findings_with`, given the answers to `judge_questions` by id.
pub fn check_answered(
    store: &Handle,
    findings: &[ReviewFinding],
    answers: BTreeMap<String, bool>,
) -> Result<Vec<CheckedFinding>> {
    decide_findings(store, match_findings(store, findings)?, answers)
}

/// Stores the judge's new answers, and picks each finding's current verdict.
fn decide_findings(
    store: &Handle,
    batch: FindingBatch,
    new_answers: BTreeMap<String, bool>,
) -> Result<Vec<CheckedFinding>> {
    let FindingBatch {
        matches,
        mut answers,
        mut warnings,
    } = batch;
    if !new_answers.is_empty() {
        let kept = store.database().write(&store.wait(), |writer| {
            let project = store
                .project_name(&writer.config, None)
                .and_then(|name| writer.ensure_project(&name))?;
            new_answers
                .iter()
                .try_for_each(|(pair, is_same)| writer.put_judgement(project, pair, *is_same))
        });
        warnings.extend(kept.err().map(|error| {
            Warning::new(
                "not_recorded",
                format!("the judge's answers were not remembered: {error}"),
            )
        }));
    }
    answers.extend(new_answers);
    let decide = |FindingMatch { direct, related }| {
        let is_same =
            |id: &Option<String>| id.as_ref().and_then(|id| answers.get(id)) == Some(&true);
        let judged = related
            .iter()
            .filter(|(.., id)| is_same(id))
            .map(|(row, earlier, _)| (*row, earlier.clone()));
        let precedence = |(_, earlier): &(Row, ReviewVerdict)| {
            (
                earlier.fragment.created_at,
                earlier.verdict != Verdict::Dismissed,
            )
        };
        let current_verdict = direct.into_iter().chain(judged).max_by_key(precedence);
        let others = related.into_iter().filter(|(row, ..)| {
            current_verdict
                .as_ref()
                .is_none_or(|(current_row, _)| current_row != row)
        });
        let related = others
            .take(MAX_RELATED)
            .map(|(_, earlier, _)| earlier)
            .collect();
        store.note_use(current_verdict.iter().map(|(row, _)| *row));
        let has_verdict = |verdict| {
            current_verdict
                .as_ref()
                .is_some_and(|(_, earlier)| earlier.verdict == verdict)
        };
        CheckedFinding {
            suppress: has_verdict(Verdict::Dismissed),
            regression: has_verdict(Verdict::Fixed),
            related,
            warnings: warnings.clone(),
            verdict: current_verdict.map(|(_, earlier)| earlier),
        }
    };
    Ok(matches.into_iter().map(decide).collect())
}

fn match_findings(store: &Handle, findings: &[ReviewFinding]) -> Result<FindingBatch> {
    let config = store.current_config()?;
    let subject = |(position, finding): (usize, &ReviewFinding)| {
        let path = review_path(store, &config, finding.path.as_deref());
        path.and_then(|path| {
            Subject::of(
                &ReviewFinding {
                    path,
                    ..finding.clone()
                },
                &config.rules,
            )
        })
        .map_err(|error| error.about(format_args!("item {}", position + 1)))
    };
    let subjects = findings
        .iter()
        .enumerate()
        .map(subject)
        .collect::<Result<Vec<_>>>()?;
    let (scope, has_verdicts) = store.database().read(|reader| {
        let scope = store.scope(reader, &Filter::new(), true)?;
        let has_verdicts = reader.has_reviews(&scope.ids())?;
        Ok((scope, has_verdicts))
    })?;
    let mut warnings = Vec::new();
    let texts = findings.iter().map(|each| each.finding.as_str());
    let own_vectors = embed_findings(
        store,
        &config,
        texts.filter(|_| has_verdicts),
        &mut warnings,
    )?;
    let found = store.database().read(|reader| {
        let verdicts = Verdicts::indexed(reader, scope.ids(), store.now())?;
        let mut finder = CandidateFinder {
            nominator: Nominator {
                index: store.database().search_index(),
                reader,
                scope: &scope,
                now: store.now(),
            },
            verdicts: &verdicts,
            signatures: HashMap::new(),
        };
        let is_same_model = reader.config.model.id == config.model.id;
        let mut found = Vec::new();
        for (position, (finding, subject)) in findings.iter().zip(&subjects).enumerate() {
            store.watch.check()?;
            let vector = own_vectors.get(position).filter(|_| is_same_model);
            let shortlist = finder.shortlist(&finding.finding, subject, vector)?;
            found.push((verdicts.current(subject, false)?, shortlist));
        }
        Ok(found)
    })?;

    let shortlisted: BTreeMap<Row, &str> = found
        .iter()
        .flat_map(|(_, shortlist)| shortlist)
        .map(|each| (each.stored.record.row, each.stored.finding()))
        .collect();
    let embedded = embed_findings(store, &config, shortlisted.values().copied(), &mut warnings)?;
    let vectors = shortlisted.into_keys().zip(embedded).collect();
    let mut batch = FindingBatch {
        matches: Vec::new(),
        answers: BTreeMap::new(),
        warnings,
    };
    store.database().read(|reader| {
        let project = store.scope(reader, &Filter::new(), false)?.ids().pop();
        for (position, ((direct, shortlist), subject)) in
            found.into_iter().zip(&subjects).enumerate()
        {
            let mut related = Vec::new();
            for candidate in rank_related(shortlist, own_vectors.get(position), &vectors) {
                let earlier = &candidate.stored;
                let id = (candidate.is_on_path && !subject.is_other_instance_of(&earlier.subject))
                    .then(|| subject.pair_with(&earlier.subject));
                let known = match id.as_ref().zip(project) {
                    Some((id, project)) => reader.judgement(project, id)?,
                    None => None,
                };
                batch.answers.extend(id.clone().zip(known));
                // Always keep a verdict that a judge has matched, however many others rank above it.
                if known == Some(true) || related.len() < MAX_RELATED {
                    related.push((earlier.record.row, earlier.to_public(), id));
                }
            }
            batch.matches.push(FindingMatch {
                direct: direct.map(|stored| (stored.record.row, stored.to_public())),
                related,
            });
        }
        Ok(())
    })?;
    Ok(batch)
}
