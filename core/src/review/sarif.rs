//! Reads the results of a SARIF 2.1.0 log as findings, and marks them.

use serde_json::{Value, json};

use super::requests::{ReviewVerdict, Verdict};
use crate::anchor::{Tree, within};
use crate::support::{Error, Result, limits};

/// The property that marks what memcore added, so that a second pass can remove it.
const PROPERTY: &str = "memcore";
/// The most lines that are read past a region to close its brackets.
const MAX_STATEMENT_LINES: usize = 40;
/// Bounds a chain of `uriBaseId` references, which may be cyclic.
const MAX_BASES: usize = 8;

pub struct SarifResult {
    pub message: String,
    pub rule: Option<String>,
    /// `Err` for a file outside the tree.
    pub path: Result<Option<String>, ()>,
    /// The forms in which a verdict may quote the flagged code: the whole statement, the region
    /// alone, the region's lines, its first line, and the log's snippet.
    pub code_variants: Vec<String>,
    /// Whether it names lines that could not be read.
    pub is_unread: bool,
}

pub fn parse(text: &str) -> Result<Value> {
    limits::check_bytes("the SARIF log", text.len(), limits::SARIF_BYTES)?;
    let log: Value = serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .map_err(|error| Error::invalid(format!("the SARIF log is not valid JSON: {error}")))?;
    let has_objects = |list: &Value| {
        list.as_array()
            .map_or(list.is_null(), |items| items.iter().all(Value::is_object))
    };
    if log["version"] != "2.1.0"
        || !has_objects(&log["runs"])
        || !log["runs"]
            .as_array()
            .into_iter()
            .flatten()
            .all(|run| has_objects(&run["results"]))
    {
        return Err(Error::invalid(
            "this is not a SARIF 2.1.0 log; ask the tool for that format, as with `ruff check \
             --output-format sarif`",
        ));
    }
    Ok(log)
}

pub fn read(run: &Value, result: &Value, tree: &Tree) -> SarifResult {
    let nth = |list: &Value, index: &Value| {
        index
            .as_u64()
            .and_then(|index| list.get(index as usize))
            .cloned()
            .unwrap_or_default()
    };
    let indexed_rule = nth(&run["tool"]["driver"]["rules"], &result["ruleIndex"]);
    let rule = [
        &result["ruleId"],
        &result["rule"]["id"],
        &indexed_rule["id"],
    ]
    .into_iter()
    .find_map(Value::as_str);
    let message = &result["message"];
    let physical = &result["locations"][0]["physicalLocation"];
    let indexed_file = nth(&run["artifacts"], &physical["artifactLocation"]["index"]);
    let uri = [&physical["artifactLocation"], &indexed_file["location"]]
        .into_iter()
        .find_map(|location| resolve_uri(run, location));
    let path = uri
        .map(|uri| within(&path_of(&uri), Some(tree.root())).ok_or(()))
        .transpose();
    let text = path
        .as_ref()
        .ok()
        .and_then(|path| tree.text(path.as_ref()?));
    let mut code_variants = text
        .and_then(|text| flagged_code(&text, &physical["region"]))
        .unwrap_or_default();
    code_variants.extend(
        physical["region"]["snippet"]["text"]
            .as_str()
            .map(str::to_owned),
    );
    code_variants.retain(|code| code.len() <= limits::QUERY_BYTES);
    let message = [&message["text"], &message["markdown"], &message["id"]]
        .into_iter()
        .find_map(Value::as_str)
        .or(rule);
    let is_unread = code_variants.is_empty() && physical["region"]["startLine"].is_u64();
    SarifResult {
        message: message.unwrap_or_default().to_owned(),
        rule: rule.map(str::to_owned),
        path,
        code_variants,
        is_unread,
    }
}

/// Resolves a location's URI against its chain of base URIs.
fn resolve_uri(run: &Value, location: &Value) -> Option<String> {
    location["uri"].as_str()?;
    let chain = std::iter::successors(Some(location), |location| {
        run["originalUriBaseIds"].get(location["uriBaseId"].as_str()?)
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

/// The code at a region: its whole statement, the region alone, its lines, and its first line.
fn flagged_code(text: &str, region: &Value) -> Option<Vec<String>> {
    let number = |name: &str| Some((region[name].as_u64()? as usize).saturating_sub(1));
    let first = number("startLine")?;
    let lines: Vec<&str> = text
        .lines()
        .skip(first)
        .take(
            number("endLine")
                .unwrap_or(first)
                .saturating_sub(first)
                .saturating_add(1),
        )
        .collect();
    let whole = lines.join("\n");
    let last = lines.last()?;
    let offset = |line: &str, column: usize| {
        line.char_indices()
            .nth(column)
            .map_or(line.len(), |(offset, _)| offset)
    };
    let start = offset(lines[0], number("startColumn").unwrap_or(0));
    let end = whole.len() - last.len() + offset(last, number("endColumn").unwrap_or(usize::MAX));
    let region = whole.get(start..end).unwrap_or_default().to_owned();
    let first_line = lines[0].to_owned();
    let mut statement = whole.clone();
    for line in text
        .lines()
        .skip(first + lines.len())
        .take(MAX_STATEMENT_LINES)
    {
        if statement.matches(['(', '[']).count() <= statement.matches([')', ']']).count() {
            break;
        }
        statement.extend(["\n", line]);
    }
    Some(vec![statement, region, whole, first_line])
}

/// Marks each of a run's results with its verdict.
pub fn mark(results: &mut [Value], verdicts: &[Option<ReviewVerdict>]) {
    for (result, current_verdict) in results.iter_mut().zip(verdicts) {
        result
            .get_mut("suppressions")
            .and_then(Value::as_array_mut)
            .into_iter()
            .for_each(|all| all.retain(|one| one["properties"].get(PROPERTY).is_none()));
        result
            .get_mut("properties")
            .and_then(Value::as_object_mut)
            .map(|properties| properties.shift_remove(PROPERTY));
        let Some(ReviewVerdict {
            fragment,
            verdict,
            reason,
            ..
        }) = current_verdict
        else {
            continue;
        };
        let note = json!({
            "id": fragment.id,
            "verdict": verdict,
            "regression": *verdict == Verdict::Fixed,
        });
        if *verdict == Verdict::Dismissed {
            let justification = reason
                .as_deref()
                .unwrap_or("Dismissed in an earlier review");
            let mut all = result["suppressions"]
                .as_array()
                .cloned()
                .unwrap_or_default();
            all.push(json!({
                "kind": "external",
                "status": "accepted",
                "justification": justification,
                "properties": {PROPERTY: note},
            }));
            result["suppressions"] = all.into();
        } else if result["properties"].is_null() || result["properties"].is_object() {
            result["properties"][PROPERTY] = note;
        }
    }
    // SARIF requires `suppressions` on all results of a run, or on none.
    if results
        .iter()
        .any(|result| result["suppressions"].is_array())
    {
        results
            .iter_mut()
            .filter(|result| result["suppressions"].is_null())
            .for_each(|result| result["suppressions"] = json!([]));
    }
}
