//! Reads GitHub's pull-request review comments, as `gh api` prints them for REST and for GraphQL.

use serde_json::{Map, Value};

use super::text;
use crate::model::FileRef;
use crate::review::threads::{Comment, Details};
use crate::support::{Error, Result};
use crate::transfer::rows::Fields;

/// A longer hunk keeps its end, where the commented line is.
const MAX_HUNK_BYTES: usize = 16 << 10;

/// Each reaction's name in GraphQL and in REST.
const REACTIONS: [(&str, &str); 8] = [
    ("THUMBS_UP", "+1"),
    ("THUMBS_DOWN", "-1"),
    ("LAUGH", "laugh"),
    ("CONFUSED", "confused"),
    ("HEART", "heart"),
    ("HOORAY", "hooray"),
    ("ROCKET", "rocket"),
    ("EYES", "eyes"),
];

/// The comments in a row, if it is GitHub's. A REST row is one comment. A GraphQL row is a response, or
/// any part of one down to a single thread.
pub fn read(row: &Value) -> Option<Result<Vec<Comment>>> {
    let has = |name: &str| row.get(name).is_some();
    let has_any = |names: &[&str]| names.iter().copied().any(has);
    if has("id")
        && has("body")
        && has("path")
        && has_any(&["diff_hunk", "pull_request_url", "pull_request_review_id"])
    {
        return Some(rest_comment(row).map(|comment| vec![comment]));
    }
    if has("content") {
        return None;
    }
    let refusal = row["errors"][0]["message"]
        .as_str()
        .or(row["message"].as_str().filter(|_| has("documentation_url")));
    if let Some(message) = refusal {
        let message = crate::support::quoted(message);
        return Some(Err(Error::invalid(format!(
            "GitHub answered with the error {message}; fetch it again"
        ))));
    }
    let mut threads = Vec::new();
    find_threads(row, &mut threads).then(|| {
        let each = threads.into_iter().enumerate().map(|(index, thread)| {
            graphql_thread(thread)
                .map_err(|error| error.about(format_args!("thread {}", index + 1)))
        });
        Ok(each.collect::<Result<Vec<_>>>()?.concat())
    })
}

/// The items of a GraphQL connection.
fn nodes(connection: &Value) -> Option<Vec<&Value>> {
    let listed = connection.as_array().or(connection["nodes"].as_array());
    let items: Vec<_> = match listed {
        Some(nodes) => nodes.iter().collect(),
        None => connection["edges"]
            .as_array()?
            .iter()
            .map(|edge| &edge["node"])
            .collect(),
    };
    Some(items.into_iter().filter(|item| !item.is_null()).collect())
}

/// Collects the threads. Returns whether the value is a list of threads, even an empty one.
fn find_threads<'a>(value: &'a Value, threads: &mut Vec<&'a Value>) -> bool {
    if value.get("comments").is_some()
        && ["isResolved", "isOutdated"]
            .iter()
            .any(|name| value.get(name).is_some())
    {
        threads.push(value);
        return true;
    }
    if let Some(connection) = value.get("reviewThreads") {
        threads.extend(nodes(connection).unwrap_or(vec![connection]));
        return true;
    }
    let inner: Vec<&Value> = match value {
        Value::Array(items) => items.iter().collect(),
        Value::Object(fields) => fields.values().collect(),
        _ => Vec::new(),
    };
    let has_no_pull_requests = nodes(&value["pullRequests"]).is_some_and(|all| all.is_empty());
    inner
        .into_iter()
        .fold(has_no_pull_requests, |found, inner| {
            find_threads(inner, threads) | found
        })
}

fn rest_comment(row: &Value) -> Result<Comment> {
    let (file, hunk_lines) = place(
        &row["path"],
        [&row["original_start_line"], &row["start_line"]],
        [&row["original_line"], &row["line"]],
    );
    let reactions = row["reactions"]
        .as_object()
        .map(|all| counted(|(_, name)| all.get(name).and_then(Value::as_u64).unwrap_or(0)));
    let author = text(&row["user"]["login"]);
    let is_on_lines = row["subject_type"] != "file";
    Ok(Comment {
        id: text(&row["id"]).ok_or_else(|| Error::invalid("the comment's id is not a number"))?,
        body: body(&row["body"])?,
        file,
        created_at: text(&row["created_at"]),
        details: Details {
            reference: text(&row["html_url"]),
            commit: text(&row["original_commit_id"]),
            in_reply_to: text(&row["in_reply_to_id"]),
            pull_request: text(&row["pull_request_url"]),
            association: text(&row["author_association"]).map(|word| word.to_uppercase()),
            is_bot: is_bot(&row["user"]["type"], author.as_deref()),
            reactions,
            hunk: hunk(&row["diff_hunk"]).filter(|_| is_on_lines),
            hunk_lines,
            // REST drops the current line of a comment whose code has changed.
            outdated: row.get("line").filter(|_| is_on_lines).map(Value::is_null),
            ..Details::default()
        },
        author,
    })
}

fn graphql_thread(thread: &Value) -> Result<Vec<Comment>> {
    let all = nodes(&thread["comments"]).ok_or_else(|| {
        Error::invalid("it has no list of comments; ask for `comments { nodes { … } }`")
    })?;
    let each = all.into_iter().enumerate().map(|(index, comment)| {
        graphql_comment(thread, comment)
            .map_err(|error| error.about(format_args!("comment {}", index + 1)))
    });
    let mut comments = each.collect::<Result<Vec<_>>>()?;
    if let [first, replies @ ..] = &mut comments[..] {
        let first_id = first.details.in_reply_to.as_ref().unwrap_or(&first.id);
        for reply in replies {
            reply.details.in_reply_to = Some(first_id.clone());
        }
        let details = &mut first.details;
        details.resolved = thread["isResolved"].as_bool();
        details.outdated = thread["isOutdated"].as_bool();
        details.resolved_by = text(&thread["resolvedBy"]["login"]);
        details.resolution = text(&thread["resolutionReason"]);
    }
    Ok(comments)
}

fn graphql_id(comment: &Value) -> Option<String> {
    let in_url = || {
        Some(
            comment["url"]
                .as_str()?
                .rsplit_once("#discussion_r")?
                .1
                .to_owned(),
        )
    };
    text(&comment["fullDatabaseId"])
        .or_else(|| text(&comment["databaseId"]))
        .or_else(in_url)
}

fn graphql_comment(thread: &Value, comment: &Value) -> Result<Comment> {
    let field = |name: &str| {
        comment
            .get(name)
            .filter(|own| !own.is_null())
            .unwrap_or(&thread[name])
    };
    let (file, hunk_lines) = place(
        field("path"),
        [field("originalStartLine"), field("startLine")],
        [field("originalLine"), field("line")],
    );
    let is_bot = is_bot(
        &comment["author"]["__typename"],
        comment["author"]["login"].as_str(),
    );
    // REST spells a bot's login with this ending, and GraphQL without.
    let author = text(&comment["author"]["login"]).map(|login| match is_bot {
        Some(true) if !login.ends_with("[bot]") => login + "[bot]",
        _ => login,
    });
    let (reactions, thumbs_down_by) = graphql_reactions(comment).unzip();
    Ok(Comment {
        id: graphql_id(comment)
            .ok_or_else(|| Error::invalid("it has no id; ask for `fullDatabaseId`"))?,
        // A query that only adds to a REST import needs no text.
        body: comment
            .get("body")
            .map(body)
            .transpose()?
            .unwrap_or_default(),
        file,
        author,
        created_at: text(&comment["createdAt"]),
        details: Details {
            reference: text(&comment["url"]),
            in_reply_to: graphql_id(&comment["replyTo"]),
            association: text(&comment["authorAssociation"]),
            is_bot,
            reactions,
            thumbs_down_by: thumbs_down_by.filter(|logins| !logins.is_empty()),
            hunk: hunk(&comment["diffHunk"]).filter(|_| field("subjectType") != "FILE"),
            hunk_lines,
            ..Details::default()
        },
    })
}

/// The counts of a comment's reactions, and who is known to have given a thumbs-down.
fn graphql_reactions(comment: &Value) -> Option<(Map<String, Value>, Vec<String>)> {
    if let Some(all) = nodes(&comment["reactions"]) {
        let of = |kind: &'static str| all.iter().filter(move |one| one["content"] == kind);
        let logins = of("THUMBS_DOWN").filter_map(|one| text(&one["user"]["login"]));
        return Some((
            counted(|(kind, _)| of(kind).count() as u64),
            logins.collect(),
        ));
    }
    let groups = comment["reactionGroups"].as_array()?;
    let reactors = |kind: &str| {
        let group = groups.iter().find(|group| group["content"] == kind)?;
        group.get("reactors").or(group.get("users"))
    };
    let count = |people: &Value| {
        people["totalCount"]
            .as_u64()
            .or(nodes(people).map(|all| all.len() as u64))
    };
    let people = reactors("THUMBS_DOWN").and_then(nodes).unwrap_or_default();
    Some((
        counted(|(kind, _)| reactors(kind).and_then(count).unwrap_or(0)),
        people
            .into_iter()
            .filter_map(|one| text(&one["login"]))
            .collect(),
    ))
}

/// The reactions that occur, with their counts.
fn counted(count: impl Fn((&'static str, &'static str)) -> u64) -> Fields {
    let counts = REACTIONS.into_iter().map(|names| (names.1, count(names)));
    counts
        .filter(|(_, count)| *count > 0)
        .map(|(name, count)| (name.to_owned(), count.into()))
        .collect()
}

fn body(value: &Value) -> Result<String> {
    text(value).ok_or_else(|| Error::invalid("the comment's body is empty, or is not text"))
}

fn is_bot(kind: &Value, login: Option<&str>) -> Option<bool> {
    (kind == "Bot" || login.is_some_and(|login| login.ends_with("[bot]"))).then_some(true)
}

fn hunk(value: &Value) -> Option<String> {
    let whole = value.as_str().filter(|hunk| !hunk.trim().is_empty())?;
    let excess = whole.len().saturating_sub(MAX_HUNK_BYTES);
    let starts = [0]
        .into_iter()
        .chain(whole.match_indices('\n').map(|(at, _)| at + 1));
    Some(whole[starts.into_iter().find(|start| *start >= excess)?..].to_owned())
}

/// The commented lines, and how many they are if more than one. Each pair has the line at the time of
/// the comment first.
fn place(path: &Value, starts: [&Value; 2], ends: [&Value; 2]) -> (Option<FileRef>, Option<u32>) {
    let line = |values: [&Value; 2]| {
        let mut numbers = values
            .into_iter()
            .filter_map(|value| u32::try_from(value.as_u64()?).ok());
        numbers.next().filter(|line| *line > 0)
    };
    let end_line = line(ends);
    let start_line = end_line.map(|end| line(starts).map_or(end, |start| start.min(end)));
    let file = path.as_str().map(|path| FileRef {
        start_line,
        end_line,
        ..FileRef::whole(path)
    });
    let count = start_line.zip(end_line).map(|(start, end)| end - start + 1);
    (file, count.filter(|count| *count > 1))
}
