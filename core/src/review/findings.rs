//! Checking findings against the verdicts.

use std::collections::BTreeMap;

use super::judge;
use super::judge::JudgeQuestion;
use super::record::{read_verdicts, review_path};
use super::related::Relater;
use super::requests::{CheckedFinding, ReviewFinding, ReviewVerdict, Verdict};
use super::verdicts::Subject;
use crate::engine::{Handle, Purpose, permits};
use crate::llm::Llm;
use crate::model::{Filter, Row};
use crate::settings::catalog;
use crate::support::{ErrorKind, Result, Warning};

const MAX_RELATED: usize = 3;

/// A finding with the verdicts that may be on it, each with the name of that question if its path matches.
struct FindingMatch {
    direct: Option<(Row, ReviewVerdict)>,
    related: Vec<(Row, ReviewVerdict, Option<String>)>,
}

/// The findings of one call.
struct FindingBatch {
    matches: Vec<FindingMatch>,
    answers: BTreeMap<String, bool>,
    warnings: Vec<Warning>,
}

impl FindingBatch {
    fn open_questions(&self) -> Vec<JudgeQuestion> {
        let mut questions: Vec<JudgeQuestion> = Vec::new();
        for (position, matched) in self
            .matches
            .iter()
            .enumerate()
            .filter(|(_, matched)| matched.direct.is_none())
        {
            for (_, earlier, id) in &matched.related {
                let id = id.as_ref().filter(|id| {
                    !self.answers.contains_key(*id)
                        && questions.iter().all(|asked| asked.id != **id)
                });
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

/// For each finding, in order: the standing verdict on the same finding, and verdicts on related ones.
pub fn check_findings(store: &Handle, findings: &[ReviewFinding]) -> Result<Vec<CheckedFinding>> {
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

/// As `check_findings`, with your own judge of whether a finding is an earlier one.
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

pub fn check_answered(
    store: &Handle,
    findings: &[ReviewFinding],
    answers: BTreeMap<String, bool>,
) -> Result<Vec<CheckedFinding>> {
    decide_findings(store, match_findings(store, findings)?, answers)
}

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
    let rule = |FindingMatch { direct, related }| {
        let is_same =
            |id: &Option<String>| id.as_ref().and_then(|id| answers.get(id)) == Some(&true);
        let judged = related
            .iter()
            .filter(|(.., id)| is_same(id))
            .map(|(row, earlier, _)| (*row, earlier.clone()));
        let current_verdict =
            direct
                .into_iter()
                .chain(judged)
                .max_by_key(|(_, earlier): &(_, ReviewVerdict)| {
                    (
                        earlier.fragment.created_at,
                        earlier.verdict != Verdict::Dismissed,
                    )
                });
        let others = related
            .into_iter()
            .filter(|(row, ..)| current_verdict.as_ref().is_none_or(|(own, _)| own != row));
        let related = others
            .take(MAX_RELATED)
            .map(|(_, earlier, _)| earlier)
            .collect();
        store.note_use(current_verdict.iter().map(|(row, _)| *row));
        let is = |verdict| {
            current_verdict
                .as_ref()
                .is_some_and(|(_, earlier)| earlier.verdict == verdict)
        };
        CheckedFinding {
            suppress: is(Verdict::Dismissed),
            regression: is(Verdict::Fixed),
            related,
            warnings: warnings.clone(),
            verdict: current_verdict.map(|(_, earlier)| earlier),
        }
    };
    Ok(matches.into_iter().map(rule).collect())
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
    let verdict_set = store
        .database()
        .read(|reader| read_verdicts(store, reader))?;
    let mut relater = Relater::new(store, &config, &verdict_set);
    let mut matches = Vec::new();
    let mut answers = BTreeMap::new();
    for (finding, subject) in findings.iter().zip(&subjects) {
        store.watch.check()?;
        let direct = verdict_set.current_verdict(subject);
        let alike = relater.related(finding, subject)?;
        matches.push(store.database().read(|reader| {
            let project = store.scope(reader, &Filter::new(), false)?.ids().pop();
            let mut related = Vec::new();
            for stored in alike {
                let id = verdict_set
                    .covers(stored, subject.path.as_deref())
                    .then(|| subject.pair_with(&stored.subject));
                let known = id
                    .as_ref()
                    .zip(project)
                    .map(|(id, project)| reader.judgement(project, id))
                    .transpose()?
                    .flatten();
                answers.extend(id.clone().zip(known));
                // One that a judge has called the same counts, however many others have come to look more alike.
                if known == Some(true) || related.len() < MAX_RELATED {
                    related.push((stored.record.row, stored.to_public(), id));
                }
            }
            Ok(FindingMatch {
                direct: direct.map(|stored| (stored.record.row, stored.to_public())),
                related,
            })
        })?);
    }
    Ok(FindingBatch {
        matches,
        answers,
        warnings: relater.warnings,
    })
}
