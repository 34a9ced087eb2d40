//! Checking findings against the verdicts.

use std::collections::BTreeMap;

use super::MemoryStore;
use super::embedder::tolerate;
use crate::index::QueryVector;
use crate::llm::Llm;
use crate::recall::{Bar, Likeness, Question, Strictness};
use crate::review::judge::{self, JudgeQuestion};
use crate::review::{Docket, Ruling, Subject};
use crate::settings::{Config, catalog};
use crate::store::{Criteria, Reader, Row};
use crate::text::query::query_terms;
use crate::{CheckedFinding, ErrorKind, Filter, Result, ReviewFinding, ReviewVerdict, Verdict, Warning};

const MOST_RELATED: usize = 3;
/// Verdicts on other files that are weighed for each finding.
const FROM_ELSEWHERE: usize = 12;
/// Likeness is the cosine plus the share of common terms. These add to it.
const SAME_PATH: f32 = 0.3;
const SAME_RULE: f32 = 0.2;
const SAME_CODE: f32 = 0.3;
const LEAST_RELATED: f32 = 0.6;
/// Stands for the cosine of a text that has no vector, by how many terms it shares.
const COSINE_PER_OVERLAP: f32 = 1.5;

/// A finding with the verdicts that may be on it, each with the name of that question if its path matches.
struct Case {
    direct: Option<(Row, ReviewVerdict)>,
    related: Vec<(Row, ReviewVerdict, Option<String>)>,
}

/// The findings of one call.
struct Hearing {
    cases: Vec<Case>,
    answers: BTreeMap<String, bool>,
    warnings: Vec<Warning>,
}

impl Hearing {
    fn open_questions(&self) -> Vec<JudgeQuestion> {
        let mut questions: Vec<JudgeQuestion> = Vec::new();
        for (position, case) in self.cases.iter().enumerate().filter(|(_, case)| case.direct.is_none()) {
            for (_, earlier, id) in &case.related {
                let id = id
                    .as_ref()
                    .filter(|id| !self.answers.contains_key(*id) && questions.iter().all(|asked| asked.id != **id));
                questions.extend(id.cloned().map(|id| JudgeQuestion { id, position, earlier: earlier.clone() }));
            }
        }
        questions
    }
}

impl MemoryStore {
    /// For each finding, in order: the standing verdict on the same finding, and verdicts on related ones.
    ///
    /// Similarity never suppresses. Whether a related finding is the same one reworded is for the configured LLM to
    /// say, if there is one; its answers are remembered.
    pub fn check_findings(&self, findings: &[ReviewFinding]) -> Result<Vec<CheckedFinding>> {
        let (config, mut hearing, mut answers) = (self.current_config()?, self.hear(findings)?, BTreeMap::new());
        let project = self.project_name(&config, None)?;
        let may_ask = config.of(&project).is(catalog::REVIEW_JUDGE, "auto") && !config.is_excluded(&project);
        if let Some(llm) = Llm::configured()?.filter(|_| may_ask) {
            for questions in hearing.open_questions().chunks(judge::PAIRS_PER_REQUEST) {
                match judge::ask(&llm, questions, findings, &config.rules, &self.watch) {
                    Err(error) if matches!(error.kind(), ErrorKind::Model | ErrorKind::InvalidInput) => {
                        hearing
                            .warnings
                            .push(Warning::new("judge_failed", format!("rewordings were not settled: {error}")));
                        break;
                    }
                    given => answers.extend(given?),
                }
            }
        }
        self.rule_on(hearing, answers)
    }

    /// As [`check_findings`](Self::check_findings), with your own judge of whether a finding is an earlier one.
    ///
    /// It is asked once for each pair, about related verdicts whose path matches. `None` leaves the question open.
    pub fn check_findings_with(
        &self,
        findings: &[ReviewFinding],
        mut judge: impl FnMut(&ReviewFinding, &ReviewVerdict) -> Option<bool>,
    ) -> Result<Vec<CheckedFinding>> {
        let hearing = self.hear(findings)?;
        let answer =
            |question: JudgeQuestion| Some((question.id, judge(&findings[question.position], &question.earlier)?));
        let answers = hearing.open_questions().into_iter().filter_map(answer).collect();
        self.rule_on(hearing, answers)
    }

    /// The first half of `check_findings_with`, for a host whose judge cannot be called from here.
    pub(crate) fn judge_questions(&self, findings: &[ReviewFinding]) -> Result<Vec<JudgeQuestion>> {
        Ok(self.hear(findings)?.open_questions())
    }

    pub(crate) fn check_answered(
        &self,
        findings: &[ReviewFinding],
        answers: BTreeMap<String, bool>,
    ) -> Result<Vec<CheckedFinding>> {
        self.rule_on(self.hear(findings)?, answers)
    }

    fn rule_on(&self, hearing: Hearing, new_answers: BTreeMap<String, bool>) -> Result<Vec<CheckedFinding>> {
        let Hearing { cases, mut answers, mut warnings } = hearing;
        if !new_answers.is_empty() {
            let kept = self.database().write(&self.wait(), |writer| {
                let project = self.project_name(&writer.config, None).and_then(|name| writer.ensure_project(&name))?;
                new_answers.iter().try_for_each(|(pair, is_same)| writer.put_judgement(project, pair, *is_same))
            });
            warnings.extend(kept.err().map(|error| {
                Warning::new("not_recorded", format!("the judge's answers were not remembered: {error}"))
            }));
        }
        answers.extend(new_answers);
        let rule = |Case { direct, related }| {
            let is_same = |id: &Option<String>| id.as_ref().and_then(|id| answers.get(id)) == Some(&true);
            let judged = related.iter().filter(|(.., id)| is_same(id)).map(|(row, earlier, _)| (*row, earlier.clone()));
            let standing = direct.into_iter().chain(judged).max_by_key(|(_, earlier): &(_, ReviewVerdict)| {
                (earlier.fragment.created_at, earlier.verdict != Verdict::Dismissed)
            });
            let others = related.into_iter().filter(|(row, ..)| standing.as_ref().is_none_or(|(own, _)| own != row));
            let related = others.take(MOST_RELATED).map(|(_, earlier, _)| earlier).collect();
            self.note_use(standing.iter().map(|(row, _)| *row));
            let is = |verdict| standing.as_ref().is_some_and(|(_, earlier)| earlier.verdict == verdict);
            CheckedFinding {
                suppress: is(Verdict::Dismissed),
                regression: is(Verdict::Fixed),
                related,
                warnings: warnings.clone(),
                verdict: standing.map(|(_, earlier)| earlier),
            }
        };
        Ok(cases.into_iter().map(rule).collect())
    }

    fn hear(&self, findings: &[ReviewFinding]) -> Result<Hearing> {
        let (config, mut warnings) = (self.current_config()?, Vec::new());
        let subject = |(position, finding): (usize, &ReviewFinding)| {
            let path = self.review_path(&config, finding.path.as_deref());
            path.and_then(|path| Subject::of(&ReviewFinding { path, ..finding.clone() }, &config.rules))
                .map_err(|error| error.about(format_args!("item {}", position + 1)))
        };
        let subjects = findings.iter().enumerate().map(subject).collect::<Result<Vec<_>>>()?;
        let docket = self.database().read(|reader| self.docket(reader))?;
        let texts: Vec<&str> =
            findings.iter().map(|finding| finding.finding.as_str()).filter(|_| !docket.rulings.is_empty()).collect();
        let vectors =
            self.query_vectors(&config, &texts, "related verdicts were found by keywords alone", &mut warnings)?;
        let (mut cases, mut answers) = (Vec::new(), BTreeMap::new());
        for (place, (finding, subject)) in findings.iter().zip(&subjects).enumerate() {
            self.watch.check()?;
            cases.push(self.database().read(|reader| {
                let (direct, vector) = (
                    docket.standing(subject),
                    vectors.get(place).filter(|_| reader.config.model.id == config.model.id),
                );
                let project = self.scope(reader, &Filter::new(), false)?.ids().pop();
                let mut related = Vec::new();
                for ruling in self.related(reader, &docket, (finding, subject), vector)? {
                    let id = docket.covers(ruling, subject.path.as_deref()).then(|| subject.pair_with(&ruling.subject));
                    let known = id
                        .as_ref()
                        .zip(project)
                        .map(|(id, project)| reader.judgement(project, id))
                        .transpose()?
                        .flatten();
                    answers.extend(id.clone().zip(known));
                    // One that a judge has called the same counts, however many others have come to look more alike.
                    if known == Some(true) || related.len() < MOST_RELATED {
                        related.push((ruling.record.row, ruling.to_public(), id));
                    }
                }
                Ok(Case { direct: direct.map(|ruling| (ruling.record.row, ruling.to_public())), related })
            })?);
        }
        Ok(Hearing { cases, answers, warnings })
    }

    /// The verdicts on other findings that are like this one, best first.
    fn related<'a>(
        &self,
        reader: &Reader<'_>,
        docket: &'a Docket,
        (finding, subject): (&ReviewFinding, &Subject),
        vector: Option<&QueryVector>,
    ) -> Result<Vec<&'a Ruling>> {
        let filter = Filter::new().types(["review"]);
        let question = Question {
            terms: query_terms(&finding.finding),
            vector: vector.cloned(),
            limit: FROM_ELSEWHERE,
            bar: Bar::of(Strictness::Any),
            period: None,
        };
        let hits =
            self.ask(reader, &self.scope(reader, &filter, true)?, &Criteria::new(&filter, self.now())?, &question)?;
        let (likeness, mut scored) = (Likeness::of(&finding.finding, vector.cloned()), Vec::new());
        for ruling in &docket.rulings {
            let (own, is_on_path) = (&ruling.subject, docket.covers(ruling, subject.path.as_deref()));
            let is_same = is_on_path && (ruling.shares_rule_with(subject) || ruling.shares_text_with(subject));
            if is_same || !(is_on_path || hits.iter().any(|hit| hit.row == ruling.record.row)) {
                continue;
            }
            let (overlap, cosine) = likeness.compare(&Likeness::read(reader, ruling.record.row, ruling.finding())?);
            let shares = |a: &Option<String>, b: &Option<String>| f32::from(a.is_some() && a == b);
            let bonus = SAME_PATH * f32::from(is_on_path)
                + SAME_RULE * shares(&own.rule, &subject.rule)
                + SAME_CODE * shares(&own.code, &subject.code);
            scored.push((overlap + cosine.unwrap_or(COSINE_PER_OVERLAP * overlap) + bonus, ruling));
        }
        scored.sort_by(|a, b| b.0.total_cmp(&a.0));
        Ok(scored.into_iter().take_while(|(score, _)| *score >= LEAST_RELATED).map(|(_, ruling)| ruling).collect())
    }

    /// One for each text, or none if there is no model to be had.
    pub(super) fn query_vectors(
        &self,
        config: &Config,
        texts: &[&str],
        cost: &str,
        warnings: &mut Vec<Warning>,
    ) -> Result<Vec<QueryVector>> {
        if texts.is_empty() || !config.model.spec.embeds() {
            return Ok(Vec::new());
        }
        let embedded = self.load_model(&config.model, false).and_then(|model| model.embed_whole(texts, &self.watch));
        Ok(tolerate(embedded, cost, warnings)?.iter().flatten().map(|vector| QueryVector::new(vector)).collect())
    }
}
