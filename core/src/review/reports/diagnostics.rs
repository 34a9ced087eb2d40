//! Reads reviewdog's diagnostics and GitLab's code quality issues. Neither format can mark a result
//! as suppressed, so dismissed ones are removed.

use serde_json::Value;

use super::flagged_code::{ColumnUnit, Region};
use super::items::{Items, Rewriter, error_at};
use super::matcher::{LintResult, Matcher, is_dismissal};
use crate::support::Result;

/// Reads one item, or says what it lacks.
pub type ReadItem = fn(&Value) -> Result<LintResult<'_>, &'static str>;

pub fn reviewdog(diagnostic: &Value) -> Result<LintResult<'_>, &'static str> {
    let location = &diagnostic["location"];
    let range = &location["range"];
    Ok(LintResult {
        message: diagnostic["message"]
            .as_str()
            .ok_or("the diagnostic has no message, which rdjson requires")?,
        rule: diagnostic["code"]["value"].as_str(),
        path: location["path"].as_str().map(str::to_owned),
        region: region(&range["start"], &range["end"], ColumnUnit::Utf8),
        snippet: None,
    })
}

pub fn gitlab(issue: &Value) -> Result<LintResult<'_>, &'static str> {
    let location = &issue["location"];
    let positions = &location["positions"];
    let lines = location["lines"]["begin"].as_u64().map(|first| Region {
        lines: (first, location["lines"]["end"].as_u64()),
        columns: (None, None),
        unit: ColumnUnit::Characters,
    });
    Ok(LintResult {
        message: issue["description"]
            .as_str()
            .ok_or("the issue has no description, which GitLab's code quality format requires")?,
        rule: issue["check_name"].as_str(),
        path: location["path"].as_str().map(str::to_owned),
        region: region(
            &positions["begin"],
            &positions["end"],
            ColumnUnit::Characters,
        )
        .or(lines),
        snippet: None,
    })
}

fn region(start: &Value, end: &Value, unit: ColumnUnit) -> Option<Region> {
    // Zero stands for a position that is not known.
    let number = |value: &Value| value.as_u64().filter(|number| *number > 0);
    Some(Region {
        lines: (number(&start["line"])?, number(&end["line"])),
        columns: (number(&start["column"]), number(&end["column"])),
        unit,
    })
}

pub fn filter<'a>(
    log: &'a str,
    items: Items<'a>,
    read: ReadItem,
    matcher: &mut Matcher<'_>,
) -> Result<String> {
    let mut rewriter = Rewriter::new(log);
    rewriter.rewrite(items, |text| {
        let item = items.parse(text)?;
        let result = read(&item).map_err(|cause| error_at(log, text, cause))?;
        let verdict = matcher.verdict_on(&result)?;
        Ok((!is_dismissal(verdict.as_ref())).then_some(text.into()))
    })?;
    Ok(rewriter.finish())
}
