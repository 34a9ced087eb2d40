//! Reads the results of a SARIF 2.1.0 log, and marks or removes them.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::flagged_code::{ColumnUnit, Region};
use super::items::{Items, Rewriter, error_at};
use super::matcher::{LintResult, Matcher, is_dismissal};
use crate::review::lookup::Shared;
use crate::review::requests::Verdict;
use crate::support::{Result, limits};

/// The property that marks what memcore added, so that a second pass can remove it.
const PROPERTY: &str = "memcore";
/// Bounds a chain of `uriBaseId` references, which may be cyclic.
const MAX_BASES: usize = 8;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RunParts<'a> {
    #[serde(borrow)]
    tool: Option<&'a RawValue>,
    artifacts: Option<&'a RawValue>,
    original_uri_base_ids: Option<&'a RawValue>,
    column_kind: Option<&'a RawValue>,
    results: Option<&'a RawValue>,
}

/// What a run's results refer to.
struct Run<'a> {
    rules: Vec<&'a str>,
    artifacts: Vec<&'a str>,
    bases: Value,
    unit: ColumnUnit,
}

impl<'a> Run<'a> {
    fn read(log: &'a str, parts: &RunParts<'a>) -> Result<Self> {
        #[derive(Deserialize)]
        struct Tool<'a> {
            #[serde(borrow)]
            driver: Driver<'a>,
        }
        #[derive(Deserialize)]
        struct Driver<'a> {
            #[serde(borrow)]
            rules: &'a RawValue,
        }
        let list = |list: Option<&'a RawValue>, name| -> Result<Vec<&'a str>> {
            let Some(list) = list else {
                return Ok(Vec::new());
            };
            let texts = Items::of(log, list, name)?
                .texts()
                .take(limits::LINE_VALUES);
            texts.map(|item| Ok(item?.1)).collect()
        };
        let tool = parts
            .tool
            .and_then(|tool| serde_json::from_str::<Tool<'a>>(tool.get()).ok());
        let is_utf16 = parts
            .column_kind
            .is_some_and(|kind| kind.get().contains("utf16"));
        Ok(Self {
            rules: list(tool.map(|tool| tool.driver.rules), "rules")?,
            artifacts: list(parts.artifacts, "artifacts")?,
            bases: parts
                .original_uri_base_ids
                .map_or(Value::Null, |bases| lenient(bases.get())),
            unit: if is_utf16 {
                ColumnUnit::Utf16
            } else {
                ColumnUnit::Characters
            },
        })
    }

    fn verdict_on(&self, result: &Value, matcher: &mut Matcher<'_>) -> Result<Option<Shared>> {
        let nth = |list: &[&str], index: &Value| {
            let item = index.as_u64().and_then(|index| list.get(index as usize));
            item.map_or(Value::Null, |item| lenient(item))
        };
        let named_rule = result["ruleId"].as_str().or(result["rule"]["id"].as_str());
        let indexed_rule = named_rule
            .is_none()
            .then(|| nth(&self.rules, &result["ruleIndex"]));
        let rule = named_rule.or(indexed_rule.as_ref().and_then(|rule| rule["id"].as_str()));
        let message = ["text", "markdown", "id"]
            .into_iter()
            .find_map(|field| result["message"][field].as_str());
        let physical = &result["locations"][0]["physicalLocation"];
        let location = &physical["artifactLocation"];
        let uri = self
            .resolve_uri(location)
            .or_else(|| self.resolve_uri(&nth(&self.artifacts, &location["index"])["location"]));
        let region = &physical["region"];
        matcher.verdict_on(&LintResult {
            message: message.or(rule).unwrap_or_default(),
            rule,
            path: uri.as_deref().map(path_of),
            region: region["startLine"].as_u64().map(|first| Region {
                lines: (first, region["endLine"].as_u64()),
                columns: (region["startColumn"].as_u64(), region["endColumn"].as_u64()),
                unit: self.unit,
            }),
            snippet: region["snippet"]["text"].as_str(),
        })
    }

    /// Resolves a location's URI against its chain of base URIs.
    fn resolve_uri(&self, location: &Value) -> Option<String> {
        location["uri"].as_str()?;
        let chain = std::iter::successors(Some(location), |location| {
            self.bases.get(location["uriBaseId"].as_str()?)
        });
        let parts: Vec<_> = chain
            .take(MAX_BASES)
            .filter_map(|location| location["uri"].as_str())
            .collect();
        let absolute = parts
            .iter()
            .position(|part| part.starts_with("file:"))
            .map_or(parts.len(), |index| index + 1);
        Some(parts[..absolute].iter().rev().copied().collect())
    }
}

/// Parses a part that results only refer to. One that is too large counts as absent.
fn lenient(json: &str) -> Value {
    let checked = limits::check_json(json.as_bytes()).ok();
    checked
        .and_then(|()| serde_json::from_str(json).ok())
        .unwrap_or_default()
}

fn path_of(uri: &str) -> String {
    let decoded = percent_encoding::percent_decode_str(uri).decode_utf8_lossy();
    let path = ["file://localhost", "file://", "file:"]
        .iter()
        .find_map(|scheme| decoded.strip_prefix(scheme))
        .unwrap_or(&decoded);
    path.strip_prefix('/')
        .filter(|drive| drive.get(1..3) == Some(":/"))
        .unwrap_or(path)
        .to_owned()
}

/// Marks each result with its verdict or, with `drop`, removes the dismissed ones.
pub fn filter<'a>(
    log: &'a str,
    runs: Items<'a>,
    drop: bool,
    matcher: &mut Matcher<'_>,
) -> Result<String> {
    let mut rewriter = Rewriter::new(log);
    for run in runs.texts() {
        let (_, text) = run?;
        let parts = serde_json::from_str::<RunParts<'_>>(text)
            .ok()
            .filter(|_| text.starts_with('{'));
        let parts =
            parts.ok_or_else(|| error_at(log, text, "a run is not a valid SARIF object"))?;
        let Some(results) = parts.results else {
            continue;
        };
        let results = Items::of(log, results, "results")?;
        let run = Run::read(log, &parts)?;

        let mut verdicts = Vec::new();
        // SARIF requires `suppressions` on all results of a run, or on none.
        let mut has_suppressions = false;
        for result in results.texts() {
            let result = results.parse(result?.1)?;
            let verdict = run.verdict_on(&result, matcher)?;
            has_suppressions |=
                result["suppressions"].is_array() || (!drop && is_dismissal(verdict.as_ref()));
            verdicts.push(verdict);
            limits::check_count("results in one run", verdicts.len(), limits::LINE_VALUES)?;
        }
        let mut verdicts = verdicts.into_iter();
        rewriter.rewrite(results, |text| {
            let verdict = verdicts.next().flatten();
            if drop && is_dismissal(verdict.as_ref()) {
                return Ok(None);
            }
            if verdict.is_none() && !has_suppressions && !text.contains(PROPERTY) {
                return Ok(Some(text.into()));
            }
            let old = results.parse(text)?;
            let mut new = old.clone();
            mark(&mut new, verdict.as_ref(), has_suppressions);
            Ok(Some(if new == old {
                Cow::from(text)
            } else {
                new.to_string().into()
            }))
        })?;
    }
    Ok(rewriter.finish())
}

fn mark(result: &mut Value, verdict: Option<&Shared>, has_suppressions: bool) {
    if let Some(all) = result.get_mut("suppressions").and_then(Value::as_array_mut) {
        all.retain(|one| one["properties"].get(PROPERTY).is_none());
    } else if has_suppressions {
        result["suppressions"] = json!([]);
    }
    if let Some(properties) = result.get_mut("properties").and_then(Value::as_object_mut) {
        properties.shift_remove(PROPERTY);
    }
    let Some(stored) = verdict else { return };
    let note = json!({
        "id": stored.record.fragment.id,
        "verdict": stored.verdict,
        "regression": stored.verdict == Verdict::Fixed,
    });
    if stored.verdict != Verdict::Dismissed {
        if result["properties"].is_null() || result["properties"].is_object() {
            result["properties"][PROPERTY] = note;
        }
    } else if let Some(all) = result.get_mut("suppressions").and_then(Value::as_array_mut) {
        all.push(json!({
            "kind": "external",
            "status": "accepted",
            "justification": stored.reason().unwrap_or("Dismissed in an earlier review"),
            "properties": {PROPERTY: note},
        }));
    }
}
