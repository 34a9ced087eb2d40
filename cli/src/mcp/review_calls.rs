//! The tools of review memory.

use memcore::call::from_json;
use memcore::{
    CheckedFinding, DiffOptions, Filter, MemoryStore, Result, ReviewFinding, ReviewVerdict,
    citation, defused,
};
use serde::Deserialize;
use serde_json::Value;

use super::calls::{LISTED_COLUMNS, MAX_HITS, MAX_TOKENS, NoArguments, listing, with_warnings};
use crate::render::cut;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Check {
    findings: Vec<ReviewFinding>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Diff {
    diff: String,
    budget: Option<usize>,
    limit: Option<usize>,
    #[serde(default)]
    types: Vec<String>,
}

pub fn run(store: &MemoryStore, tool: &str, arguments: Value) -> Result<String> {
    match tool {
        "review_record" => {
            let added = store.record_review(from_json(arguments)?)?;
            Ok(with_warnings(
                format!("{} {}", added.outcome, added.id.unwrap_or_default()),
                &added.warnings,
            ))
        }
        "review_check" => {
            let checked = store.check_findings(&from_json::<Check>(arguments)?.findings)?;
            let lines: Vec<_> = checked.iter().enumerate().map(describe).collect();
            Ok(with_warnings(
                lines.join("\n"),
                checked.first().map_or(&[], |first| &first.warnings),
            ))
        }
        "review_diff" => {
            let Diff {
                diff,
                budget,
                limit,
                types,
            } = from_json(arguments)?;
            let mut options = DiffOptions::new().filter(Filter::new().types(types));
            (options.budget, options.limit) = (budget.map(|budget| budget.min(MAX_TOKENS)), limit);
            let found = store.for_diff_with(&diff, options)?;
            let text = match found.omitted {
                0 if found.markdown.is_empty() => "No memory bears on this change.".to_owned(),
                more if found.markdown.is_empty() => format!("{more} did not fit the budget."),
                _ => found.markdown,
            };
            Ok(with_warnings(text, &found.warnings))
        }
        // `review_stale`.
        _ => {
            from_json::<NoArguments>(arguments)?;
            let stale: Vec<_> = store
                .stale()?
                .into_iter()
                .filter(|fragment| fragment.is_stale())
                .take(MAX_HITS)
                .collect();
            Ok(if stale.is_empty() {
                "Nothing is stale.".to_owned()
            } else {
                listing(store, &stale)
            })
        }
    }
}

fn describe((position, checked): (usize, &CheckedFinding)) -> String {
    let advice = match &checked.verdict {
        _ if checked.suppress => "dismissed before; do not raise it",
        _ if checked.regression => "a regression: it was fixed before",
        Some(_) => "accepted before, and still there",
        None => "no verdict",
    };
    let line = |label: &str, earlier: &ReviewVerdict| {
        format!(
            "\n  - {label} [{}] {}",
            citation(&earlier.fragment),
            defused(&cut(earlier.fragment.content.clone(), LISTED_COLUMNS))
        )
    };
    let related = checked
        .related
        .iter()
        .map(|earlier| line("similar, and maybe another problem", earlier));
    format!(
        "{}. {advice}{}",
        position + 1,
        checked
            .verdict
            .iter()
            .map(|current| line("the same", current))
            .chain(related)
            .collect::<String>()
    )
}
