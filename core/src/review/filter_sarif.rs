//! Applies the stored verdicts to a linter's SARIF log.

use serde::Serialize;
use serde_json::Value;

use super::record::read_verdicts;
use super::requests::{ReviewFinding, Verdict};
use super::sarif;
use super::sarif::SarifResult;
use super::verdicts::{StoredVerdict, Subject, VerdictSet};
use crate::anchor::Tree;
use crate::engine::Handle;
use crate::settings::Config;
use crate::support::{Error, Result, Warning};

/// A SARIF log whose results are marked with their verdicts. No result is removed.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct FilteredSarif {
    /// The log, as JSON text.
    pub sarif: String,
    /// How many results the log has, in all of its runs.
    pub results: u64,
    /// How many results have the verdict `dismissed`, and were marked as suppressed.
    pub suppressed: u64,
    /// How many results have the verdict `fixed`, and so have come back.
    pub regressions: u64,
    /// Problems that did not fail the call, such as flagged code that could not be read.
    pub warnings: Vec<Warning>,
}

/// Marks the dismissed results of a SARIF 2.1.0 log with `suppressions`, and removes nothing.
pub fn filter_sarif(store: &Handle, text: &str) -> Result<FilteredSarif> {
    let mut log = sarif::parse(text)?;
    let mut report = FilteredSarif::default();
    let mut unread = 0;
    let (config, verdict_set) = store
        .database()
        .read(|reader| Ok((reader.config.clone(), read_verdicts(store, reader)?)))?;
    let here = || {
        std::fs::canonicalize(".")
            .map(|here| Tree::new(&here, false))
            .map_err(|error| Error::io("open", ".".as_ref(), error))
    };
    let tree = store
        .tree_for(&config, &store.project_name(&config, None)?)
        .map_or_else(here, Ok)?;
    for run in log
        .get_mut("runs")
        .and_then(Value::as_array_mut)
        .into_iter()
        .flatten()
    {
        let mut verdicts = Vec::new();
        for result in run["results"].as_array().into_iter().flatten() {
            store.watch.check()?;
            let result = sarif::read(run, result, &tree);
            let current_verdict = current_verdict(&verdict_set, &result, &config);
            let count_if = |verdict| {
                u64::from(current_verdict.is_some_and(|stored| stored.verdict == verdict))
            };
            report.results += 1;
            unread += u64::from(result.path.is_err() || result.is_unread);
            report.suppressed += count_if(Verdict::Dismissed);
            report.regressions += count_if(Verdict::Fixed);
            store.note_use(current_verdict.map(|stored| stored.record.row));
            verdicts.push(current_verdict.map(StoredVerdict::to_public));
        }
        run.get_mut("results")
            .and_then(Value::as_array_mut)
            .into_iter()
            .for_each(|results| sarif::mark(results, &verdicts));
    }
    if unread > 0 {
        let message = format!(
            "the code of {unread} of the results is not in {}, so they were matched by rule and \
             text alone; give the root that the linter ran in",
            tree.root().display()
        );
        report.warnings.push(Warning::new("code_unread", message));
    }
    Ok(FilteredSarif {
        sarif: serde_json::to_string_pretty(&log).map_err(Error::internal)?,
        ..report
    })
}

/// The current verdict on a result. A linter uses one message for every instance of a rule, so the
/// same message on different code is a different finding.
fn current_verdict<'a>(
    verdict_set: &'a VerdictSet,
    result: &SarifResult,
    config: &Config,
) -> Option<&'a StoredVerdict> {
    let subject = |code: Option<&String>| {
        let finding = ReviewFinding {
            finding: result.message.clone(),
            path: result.path.clone().ok().flatten(),
            rule: result.rule.clone(),
            code: code.cloned(),
        };
        Subject::of(&finding, &config.rules).ok()
    };
    let subjects: Vec<_> = result
        .code_variants
        .iter()
        .map(Some)
        .chain([None])
        .filter_map(subject)
        .collect();
    let first = subjects.first()?;
    verdict_set
        .verdicts
        .iter()
        .filter(|stored| verdict_set.covers(stored, first.path.as_deref()))
        .find(|stored| {
            let is_on_this_code = match (&stored.subject.code, &first.code) {
                (Some(stored_code), Some(statement)) => {
                    let region = subjects
                        .get(1)
                        .and_then(|region| region.code.as_deref())
                        .unwrap_or_default();
                    stored_code == statement
                        || (stored_code.contains(region)
                            && is_complete_expression(stored_code, statement))
                }
                _ => true,
            };
            let has_both_codes = stored.subject.code.is_some() && first.code.is_some();
            let shares_rule =
                has_both_codes && first.rule.is_some() && stored.subject.rule == first.rule;
            subjects
                .iter()
                .any(|subject| stored.shares_rule_with(subject))
                || (is_on_this_code && (shares_rule || stored.shares_text_with(first)))
        })
}

/// Whether `part` is a complete expression in `statement`. `eval(a)` is one in `x = eval(a)`, but
/// `assert user` is not one in `assert user.is_admin`.
fn is_complete_expression(part: &str, statement: &str) -> bool {
    statement.match_indices(part).any(|(start, _)| {
        let rest = &statement[start + part.len()..];
        part.ends_with([')', ']'])
            || rest.is_empty()
            || rest.starts_with([',', ')', ':', '#', '{'])
            || rest.starts_with("//")
    })
}
