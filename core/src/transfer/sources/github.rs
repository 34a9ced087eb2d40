//! Reads GitHub's pull-request review comments, as its REST API lists them.

use serde_json::Value;

use super::text;
use crate::model::{FileRef, GITHUB};
use crate::transfer::rows::Fields;
use crate::write::{NewFragment, OnConflict};

pub fn is_review_comment(row: &Fields) -> bool {
    let has = |name: &str| row.contains_key(name);
    has("id")
        && has("body")
        && has("path")
        && ["diff_hunk", "pull_request_url", "pull_request_review_id"]
            .into_iter()
            .any(has)
}

/// Converts a comment to a fragment that `for_diff` and search can find. It is not a verdict, so it
/// suppresses no finding.
pub fn review_comment(row: Fields, on_conflict: Option<OnConflict>) -> NewFragment {
    let row = Value::Object(row);
    let line = |names: [&str; 2]| {
        names
            .iter()
            .find_map(|name| u32::try_from(row[name].as_u64()?).ok())
            .filter(|line| *line > 0)
    };
    let end_line = line(["original_line", "line"]);
    let start_line = end_line
        .map(|end| line(["original_start_line", "start_line"]).map_or(end, |start| start.min(end)));
    let file = row["path"].as_str().map(|path| FileRef {
        start_line,
        end_line,
        ..FileRef::whole(path)
    });
    // Comments can be edited, so by default a second import updates the fragment.
    let mut new = NewFragment::new(text(&row["body"]).unwrap_or_default())
        .kind("review")
        .source(GITHUB)
        .files(file)
        .on_conflict(on_conflict.unwrap_or(OnConflict::Update));
    new.key = text(&row["id"]);
    new.peer = text(&row["user"]["login"]);
    new.created_at = text(&row["created_at"]).map(Into::into);
    let kept = [
        ("ref", "html_url"),
        ("commit", "original_commit_id"),
        ("in_reply_to", "in_reply_to_id"),
        ("pull_request", "pull_request_url"),
    ];
    kept.into_iter()
        .filter_map(|(name, field)| Some((name, text(&row[field])?)))
        .fold(new, |new, (name, value)| new.metadata(name, value))
}
