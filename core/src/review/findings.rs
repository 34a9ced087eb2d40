//! Checking findings against the verdicts.

use std::collections::BTreeMap;

use super::judge;
use super::judge::JudgeQuestion;
use super::record::{read_verdicts, review_path};
use super::related::RelatedFinder;
use super::requests::{CheckedFinding, ReviewFinding, ReviewVerdict, Verdict};
use super::verdicts::Subject;
use crate::engine::{Handle, Purpose, permits};
use crate::llm::Llm;
use crate::model::{Filter, Row};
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

/// For each finding, in order: the current verdict on the same finding, and verdicts on related
/// ones.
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
    let verdict_set = store
        .database()
        .read(|reader| read_verdicts(store, reader))?;
    let mut finder = RelatedFinder::new(store, &config, &verdict_set);
    let mut matches = Vec::new();
    let mut answers = BTreeMap::new();
    for (finding, subject) in findings.iter().zip(&subjects) {
        store.watch.check()?;
        let direct = verdict_set.current_verdict(subject);
        let similar = finder.related(finding, subject)?;
        matches.push(store.database().read(|reader| {
            let project = store.scope(reader, &Filter::new(), false)?.ids().pop();
            let mut related = Vec::new();
            for stored in similar {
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
                // Always keep a verdict that a judge has matched, however many others rank above
                // it.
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
        warnings: finder.warnings,
    })
}
