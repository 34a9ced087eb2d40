//! Reads claude-mem's database and its JSON export, which hold the same rows.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use serde_json::Value;

use super::{Item, Origin, Sink, text, texts, time, with_fields};
use crate::anchor;
use crate::capture::{Event, EventKind};
use crate::model::{FileRef, Role, id_of};
use crate::storage::ForeignDatabase;
use crate::support::{Error, Result, Warning, limits};
use crate::write::NewFragment;

pub const DATABASE_FILE: &str = "claude-mem.db";
const SOURCE: &str = "claude-mem";
const CREATED: [&str; 2] = ["created_at_epoch", "created_at"];
/// Each table, with the name of its list in an export.
const SESSIONS: (&str, &str) = ("sdk_sessions", "sessions");
const OBSERVATIONS: (&str, &str) = ("observations", "observations");
const SUMMARIES: (&str, &str) = ("session_summaries", "summaries");
const PROMPTS: (&str, &str) = ("user_prompts", "prompts");
type Visit<'a> = dyn FnMut(&Value) -> Result<()> + 'a;
/// Calls a visitor on each row of a table, in either a database or an export.
type EachRow<'a> = dyn Fn((&str, &str), &mut Visit<'_>) -> Result<()> + 'a;

pub fn read_database(path: &Path, sink: &mut Sink<'_>) -> Result<()> {
    let database = ForeignDatabase::open(path)?;
    if !database.has_table(OBSERVATIONS.0)? || !database.has_table(SESSIONS.0)? {
        let advice = "for a memcore store, run `export(all_projects=true)` on it, and import that";
        return Err(Error::invalid(format!(
            "this database is not claude-mem's; {advice}"
        )));
    }
    read(
        &|(table, _), visit| database.for_each_row(table, visit),
        sink,
    )
}

/// Returns `None` if the value is not a claude-mem export.
pub fn read_export(export: &Value, sink: &mut Sink<'_>) -> Option<Result<()>> {
    let is_export = export["observations"].is_array()
        && ["exportedAt", "sessions", "summaries"]
            .iter()
            .any(|field| !export[field].is_null());
    is_export.then(|| {
        read(
            &|(_, list), visit| {
                export[list]
                    .as_array()
                    .into_iter()
                    .flatten()
                    .try_for_each(visit)
            },
            sink,
        )
    })
}

/// Here and in `agent_session`, the second column name is that of older databases.
fn memory_session(row: &Value) -> Option<String> {
    text(&row["memory_session_id"]).or(text(&row["sdk_session_id"]))
}

fn agent_session(row: &Value) -> Option<String> {
    text(&row["content_session_id"]).or(text(&row["claude_session_id"]))
}

fn project(row: &Value) -> Option<String> {
    text(&row["merged_into_project"]).or(text(&row["project"]))
}

fn read(each_row: &EachRow<'_>, sink: &mut Sink<'_>) -> Result<()> {
    let mut agent_sessions = HashMap::new();
    let mut session_projects = HashMap::new();
    let mut projects = BTreeSet::new();
    each_row(SESSIONS, &mut |row| {
        let names = [
            memory_session(row),
            text(&row["id"]).map(|id| format!("row {id}")),
        ];
        agent_sessions.extend(
            names
                .into_iter()
                .filter_map(|name| name.zip(agent_session(row))),
        );
        session_projects.extend(agent_session(row).zip(project(row)));
        Ok(())
    })?;
    let session_of = |row: &Value| {
        let name =
            memory_session(row).or(text(&row["session_db_id"]).map(|id| format!("row {id}")));
        agent_session(row)
            .or(name.and_then(|name| agent_sessions.get(&name).cloned()))
            .or(memory_session(row))
    };
    let project_of =
        |row: &Value| project(row).or_else(|| session_projects.get(&session_of(row)?).cloned());
    for table in [OBSERVATIONS, SUMMARIES, PROMPTS] {
        each_row(table, &mut |row| {
            projects.extend(project_of(row));
            Ok(())
        })?;
    }
    type Convert = fn(&Value, Option<String>) -> Result<Item>;
    for (table, convert) in [
        (OBSERVATIONS, observation as Convert),
        (SUMMARIES, summary),
        (PROMPTS, prompt),
    ] {
        each_row(table, &mut |row| {
            let origin = Origin {
                project: project_of(row),
                directory: None,
                is_one_of_several: projects.len() > 1,
            };
            let about = |error: Error| error.about(format_args!("{} {}", table.1, row["id"]));
            sink(origin, convert(row, session_of(row)).map_err(about))
        })?;
    }
    Ok(())
}

/// The fields that observations and summaries share. The key includes the creation time, since
/// another machine's database reuses the same ids.
fn fragment(
    row: &Value,
    kind: &str,
    content: String,
    session: Option<String>,
    files: &str,
) -> Result<NewFragment> {
    let mut new = NewFragment::new(content).source(SOURCE);
    let created_at = time(row, &CREATED)?;
    let key = |id| {
        format!(
            "{SOURCE}/{kind}/{id}/{}",
            created_at.map_or(0, |at| at.as_micros() / 1000)
        )
    };
    new.key = text(&row["id"]).map(key);
    new.session = session;
    new.created_at = created_at.map(Into::into);
    let (inside, outside): (Vec<_>, Vec<_>) = texts(&row[files])
        .into_iter()
        .partition(|path| anchor::within(path, None).is_some() || Path::new(path).is_absolute());
    new.files = inside
        .iter()
        .take(limits::FILES)
        .map(|path| FileRef::whole(path))
        .collect();
    for (name, paths) in [("files_read", texts(&row["files_read"])), (files, outside)] {
        new = if paths.is_empty() {
            new
        } else {
            new.metadata(name, paths)
        };
    }
    Ok(new)
}

fn observation(row: &Value, session: Option<String>) -> Result<Item> {
    let own_type = text(&row["type"]).unwrap_or_default().to_lowercase();
    if own_type == "sensitive" {
        let message = format!(
            "observation {} is marked sensitive, so it was left out",
            row["id"]
        );
        return Ok(Item::Skipped(Some(Warning::new("sensitive", message))));
    }
    let mut lines: Vec<_> = ["title", "subtitle", "narrative", "text"]
        .iter()
        .filter_map(|field| text(&row[field]))
        .collect();
    lines.dedup();
    lines.extend(texts(&row["facts"]).iter().map(|fact| format!("- {fact}")));
    let kind = match own_type.as_str() {
        "decision" => "decision",
        "bugfix" | "feature" | "refactor" | "change" => "code",
        _ => "insight",
    };
    let tags = [own_type]
        .into_iter()
        .chain(texts(&row["concepts"]))
        .take(limits::TAGS);
    let new = fragment(
        row,
        "observation",
        lines.join("\n"),
        session,
        "files_modified",
    )?
    .kind(kind)
    .tags(tags);
    Ok(with_fields(new, row, &["agent_id", "metadata"]).into())
}

fn summary(row: &Value, session: Option<String>) -> Result<Item> {
    let parts = [
        "Request",
        "Investigated",
        "Learned",
        "Completed",
        "Next steps",
        "Notes",
    ];
    let line = |part: &&str| {
        Some(format!(
            "{part}: {}",
            text(&row[part.to_lowercase().replace(' ', "_")])?
        ))
    };
    let content = parts.iter().filter_map(line).collect::<Vec<_>>().join("\n");
    if content.is_empty() {
        return Ok(Item::Skipped(None));
    }
    Ok(fragment(row, "summary", content, session, "files_edited")?
        .kind("session_summary")
        .into())
}

fn prompt(row: &Value, session: Option<String>) -> Result<Item> {
    let session = session.unwrap_or_else(|| SOURCE.to_owned());
    let at = time(row, &CREATED)?;
    let id = id_of(&[
        SOURCE,
        &session,
        &text(&row["id"]).unwrap_or_default(),
        &at.map(|at| at.to_string()).unwrap_or_default(),
    ]);
    Ok(Item::Prompt(Event {
        id,
        session,
        at,
        what: EventKind::said(Role::User, text(&row["prompt_text"]).unwrap_or_default()),
        is_dialog: false,
    }))
}
